#include "framework/os/program_search.hpp"

#include <muster/error.hpp>

namespace muster {

ProgramSearch::ProgramSearch(const Command& command)
    : job_(command.job),
      path_(command.environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin")),
      directory_(command.directory) {
  if (command.arguments.empty()) throw Error("cannot start a command that has no words");
  program_ = command.arguments[0];
  // `mpirun a.out` finds a rank's program in the working directory too.
  if (job_ != 0) path_ += ":.";
}

std::vector<std::string> ProgramSearch::candidates() const {
  if (program_.empty() || program_.find('/') != std::string::npos) return {program_};
  std::vector<std::string> candidates;
  for (std::size_t start = 0; start <= path_.size();) {
    const auto end = std::min(path_.find(':', start), path_.size());
    candidates.push_back(concat(end == start ? "." : path_.substr(start, end - start), '/', program_));
    start = end + 1;
  }
  return candidates;
}

}  // namespace muster
