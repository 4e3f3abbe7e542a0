// Which job of a batch comes next: in the order of the lines, as far as the graph allows.
#pragma once

#include <optional>
#include <set>

#include "runtime/cli/batch/graph.hpp"

namespace muster::cli {

class ReadyQueue {
 public:
  using Job = Graph::Job;

  /// The jobs that are `done` are passed over.
  ReadyQueue(Graph& graph, std::vector<bool> done) : graph_(graph), done_(std::move(done)) { graph_.resume(done_); }

  bool is_done_before(Job job) const { return done_[job]; }
  std::size_t count_done_before() const { return static_cast<std::size_t>(std::ranges::count(done_, true)); }

  /// Nothing if no job is ready now.
  std::optional<Job> take() {
    if (!ready_late_.empty()) return ready_late_.extract(ready_late_.begin()).value();
    while (next_ < done_.size()) {
      if (const Job job = next_++; !done_[job] && graph_.is_ready(job)) return job;
    }
    return std::nullopt;
  }

  void succeed(Job job) {
    for (const Job ready : graph_.succeed(job)) {
      if (ready < next_) ready_late_.insert(ready);
    }
  }

  /// Returns the jobs that are skipped because this one has failed.
  std::vector<Job> fail(Job job) { return graph_.fail(job); }

 private:
  Graph& graph_;
  std::vector<bool> done_;
  Job next_ = 0;
  /// Jobs before `next_` that were not ready when their turn came, and have become ready since.
  std::set<Job> ready_late_;
};

}  // namespace muster::cli
