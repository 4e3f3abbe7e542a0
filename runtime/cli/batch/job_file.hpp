// A batch's jobs. They are kept as text, and parsed again when their turn comes, so that a million take little room.
#pragma once

#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"
#include "runtime/cli/options/command_line.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::cli {

class JobFile {
 public:
  /// Reads and checks every line, or throws a usage error at the first bad one.
  JobFile(mca::Registry& registry, const CommandLine& batch);

  const std::vector<TextLine>& jobs() const { return jobs_; }
  /// The first job of each different placement. Only the head can tell whether those fit.
  const std::vector<std::size_t>& examples() const { return examples_; }
  /// Those that the batch names, or else every host that some job would run on by itself.
  std::vector<Host> hosts() const;
  /// The most jobs that one GPU can keep running; 0 if none asks for devices.
  std::uint32_t jobs_per_gpu() const { return jobs_per_gpu_; }
  /// "FILE:LINE".
  std::string place_of(std::size_t job) const;

  struct Parsed {
    protocol::client::Submit submit;
    OutputStyle style;
  };
  Parsed parse(std::size_t job) const;

 private:
  Parsed parse_text(const std::string& text) const;

  mca::Registry& registry_;
  const CommandLine& batch_;
  std::string name_;
  std::vector<TextLine> jobs_;
  std::vector<std::size_t> examples_;
  std::uint32_t jobs_per_gpu_ = 0;
};

}  // namespace muster::cli
