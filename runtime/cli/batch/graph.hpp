// The names of a batch's jobs, and which job comes after which. Jobs that have neither cost nothing here.
#pragma once

#include <functional>
#include <muster/id_set.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace muster::cli {

class Graph {
 public:
  using Job = std::uint32_t;
  using PlaceOf = std::function<std::string(Job)>;

  explicit Graph(PlaceOf place_of) : place_of_(std::move(place_of)) {}

  /// These two throw a usage error: for a name that comes twice, and for an unknown one or a circle.
  void add(Job job, const std::string& name, std::vector<std::string> after);
  void link();

  bool has_name(const std::string& name) const { return jobs_by_name_.contains(name); }

  /// Clears `done` for each job whose success is older than that of a job that it comes after. `times` orders the
  /// successes.
  void withdraw_outdated(std::vector<bool>& done, const std::vector<std::uint32_t>& times) const;
  /// Takes an earlier run's successes, and withdraws those that came after a job that is to run again.
  void resume(std::vector<bool>& done);
  bool is_ready(Job job) const;
  /// Returns the jobs that have become ready.
  std::vector<Job> succeed(Job job);
  /// Returns the jobs that can now never become ready, except those that an earlier failure has returned.
  std::vector<Job> fail(Job job);

 private:
  struct Vertex {
    std::vector<std::string> after;
    std::vector<Job> dependants;
    std::size_t awaited = 0;
    bool is_skipped = false;
  };

  void sort();
  [[noreturn]] void refuse_circle() const;

  PlaceOf place_of_;
  std::unordered_map<std::string, Job> jobs_by_name_;
  std::unordered_map<Job, Vertex> vertices_;
  /// The jobs that have a vertex. After link(), each stands behind the jobs that it waits for.
  std::vector<Job> order_;
};

}  // namespace muster::cli
