// Which files a command's first word may name.
#pragma once

#include <muster/process.hpp>

namespace muster {

class ProgramSearch {
 public:
  explicit ProgramSearch(const Command& command);

  /// In the order in which a child tries them.
  std::vector<std::string> candidates() const;
  /// Equal searches are those of one job, and find the same file.
  bool operator==(const ProgramSearch&) const = default;

 private:
  JobId job_;
  std::string program_;
  std::string path_;
  std::string directory_;
};

}  // namespace muster
