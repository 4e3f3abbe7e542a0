#include "runtime/cli/batch/graph.hpp"

#include <muster/error.hpp>
#include <unordered_set>

#include "framework/toolbox/words.hpp"

namespace muster::cli {

void Graph::add(Job job, const std::string& name, std::vector<std::string> after) {
  if (name.empty() && after.empty()) return;
  vertices_[job].after = std::move(after);
  order_.push_back(job);
  if (name.empty()) return;
  if (const auto [known, is_new] = jobs_by_name_.emplace(name, job); !is_new) {
    throw usage_error(concat(place_of_(known->second), " has the name ", in_quotes(name), " too"),
                      "give each job its own")
        .at(place_of_(job));
  }
}

void Graph::link() {
  for (const Job job : order_) {
    Vertex& vertex = vertices_.at(job);
    vertex.awaited = vertex.after.size();
    for (const std::string& name : vertex.after) {
      const auto earlier = jobs_by_name_.find(name);
      if (earlier == jobs_by_name_.end())
        throw usage_error("--after: no job has the name " + in_quotes(name), "name that job with --name")
            .at(place_of_(job));
      vertices_.at(earlier->second).dependants.push_back(job);
    }
  }
  sort();
}

void Graph::sort() {
  std::vector<Job> sorted;
  std::ranges::copy_if(order_, std::back_inserter(sorted), [this](Job job) { return is_ready(job); });
  for (std::size_t next = 0; next < sorted.size(); ++next)
    std::ranges::copy(succeed(sorted[next]), std::back_inserter(sorted));
  if (sorted.size() < order_.size()) refuse_circle();
  order_ = std::move(sorted);
  for (auto& [job, vertex] : vertices_) vertex.awaited = std::exchange(vertex.after, {}).size();
}

/// Each job that the sort has left out waits for another such job, so following them leads into a circle.
void Graph::refuse_circle() const {
  const auto awaited_by = [this](Job job) -> const std::string& {
    return *std::ranges::find_if(vertices_.at(job).after,
                                 [this](const auto& name) { return !is_ready(jobs_by_name_.at(name)); });
  };
  Job job = *std::ranges::find_if(order_, [this](Job one) { return !is_ready(one); });
  for (std::unordered_set<Job> seen; seen.insert(job).second;) job = jobs_by_name_.at(awaited_by(job));
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (Job next = job; names.size() < most_named && (names.empty() || next != job);
       next = jobs_by_name_.at(awaited_by(next)))
    names.push_back(in_quotes(awaited_by(next)));
  throw usage_error(
      concat("it comes after itself, by way of ", join(names, ", "), names.size() == most_named ? ", ..." : ""),
      "take one --after out of that circle")
      .at(place_of_(job));
}

void Graph::withdraw_outdated(std::vector<bool>& done, const std::vector<std::uint32_t>& times) const {
  for (const auto& [job, vertex] : vertices_) {
    for (const Job dependant : vertex.dependants) done[dependant] = done[dependant] && times[dependant] > times[job];
  }
}

void Graph::resume(std::vector<bool>& done) {
  for (const Job job : order_) {
    if (!is_ready(job)) done[job] = false;
    if (done[job]) succeed(job);
  }
}

bool Graph::is_ready(Job job) const {
  const auto vertex = vertices_.find(job);
  return vertex == vertices_.end() || vertex->second.awaited == 0;
}

std::vector<Graph::Job> Graph::succeed(Job job) {
  std::vector<Job> ready;
  const auto vertex = vertices_.find(job);
  if (vertex == vertices_.end()) return ready;
  for (const Job dependant : vertex->second.dependants) {
    if (--vertices_.at(dependant).awaited == 0) ready.push_back(dependant);
  }
  return ready;
}

std::vector<Graph::Job> Graph::fail(Job job) {
  if (!vertices_.contains(job)) return {};
  std::vector<Job> skipped{job};
  for (std::size_t next = 0; next < skipped.size(); ++next) {
    for (const Job dependant : vertices_.at(skipped[next]).dependants) {
      if (!std::exchange(vertices_.at(dependant).is_skipped, true)) skipped.push_back(dependant);
    }
  }
  return {skipped.begin() + 1, skipped.end()};
}

}  // namespace muster::cli
