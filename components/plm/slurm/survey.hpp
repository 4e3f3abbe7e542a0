// What srun must be told so that a daemon's step has all that the job has on its node.
#pragma once

#include <map>
#include <muster/component.hpp>

namespace muster::slurm {

struct Findings {
  /// From Slurm 23.11 on. Such a step gets all of the job's resources, and takes none from other steps.
  bool has_external_launcher = false;
  /// Before that, a step must ask again for GPUs that the job did not ask for by node.
  std::map<std::string, std::uint32_t> gpus_by_node;
};

class Survey {
 public:
  /// Calls back from the loop. What cannot be found out is left for srun to complain of.
  Survey(Context& context, std::string srun, std::function<void(const Findings&)> on_done);

 private:
  void ask(std::vector<std::string> words, std::function<void(const std::optional<std::string>& answer)> then);
  void count_gpus();

  Context& context_;
  std::string srun_;
  std::function<void(const Findings&)> on_done_;
  Descriptor output_;
  std::unique_ptr<Process> process_;
  Handle failing_;
};

/// A file in memory, which another process can read at its own pace.
Descriptor file_holding(BytesView bytes);

}  // namespace muster::slurm
