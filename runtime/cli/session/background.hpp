// --detach: a client in the background keeps a job or a batch attached to the DVM, and writes its output to a file.
#pragma once

#include "runtime/cli/options/command_line.hpp"
#include "runtime/cli/output/presenter.hpp"
#include "runtime/daemon/system/system.hpp"

namespace muster::cli {

class Background {
 public:
  using Client = std::function<int(daemon::System&, Background&)>;

  /// Runs the client in a process of its own. Returns 0 once the client has detached, or its status if it ends before.
  static int start(const mca::Settings& settings, const CommandLine& line, const Client& client);

  /// The output file's path, up to the id.
  const std::string& stem_for(const std::string& dvm_name, const Environment& environment);
  /// Prints the id, sends all later output to the file, and lets the command return. Only the first call counts.
  void detach(JobId id, Presenter& presenter);

 private:
  explicit Background(Descriptor to_parent);

  void release(int status);

  Descriptor to_parent_;
  std::vector<int> inherited_;
  std::string stem_;
  bool has_detached_ = false;
};

inline std::string output_path(const std::string& stem, JobId id) { return concat(stem, id, ".out"); }

}  // namespace muster::cli
