// Names the folders of --results.
#pragma once

#include <set>
#include <string>

#include "runtime/cli/batch/graph.hpp"

namespace muster::cli {

class ResultFolders {
 public:
  /// `taken` are the names of folders that hold other jobs' finished results.
  ResultFolders(std::string root, const Graph& graph, std::set<std::string> taken)
      : root_(std::move(root)), graph_(graph), taken_(std::move(taken)) {}

  /// Empty without --results. `name` may be empty.
  std::string of(const std::string& name, std::size_t line) const;

 private:
  std::string root_;
  const Graph& graph_;
  std::set<std::string> taken_;
};

}  // namespace muster::cli
