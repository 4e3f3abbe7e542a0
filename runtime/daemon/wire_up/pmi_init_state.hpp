// Which pmi components a job's local ranks have initialized with, and in whose fences others wait for them.
#pragma once

#include <map>
#include <muster/job.hpp>
#include <optional>
#include <set>
#include <string>

namespace muster::daemon {

class PmiInitState {
 public:
  /// A rank that speaks one protocol, and is awaited in another.
  struct Mismatch {
    std::string its_component;
    std::string awaited_in;
  };

  void initialized(Rank rank, const std::string& component);
  void finalized(Rank rank);
  /// Ranks that know only `component` wait for these.
  void await(const std::string& component, const IdSet& ranks) { awaited_[component].insert(ranks); }

  bool has_initialized(Rank rank) const { return records_.contains(rank); }
  bool must_finalize(Rank rank) const { return has_initialized(rank) && records_.at(rank).open_sessions > 0; }
  /// The ranks that have initialized with this component, and never with another.
  IdSet only_in(const std::string& component) const;
  std::optional<Mismatch> mismatch(Rank rank) const;

 private:
  struct Record {
    std::set<std::string> components;
    /// How often it has initialized and not finalized; a process may use two protocols.
    unsigned open_sessions = 0;
  };

  std::map<Rank, Record> records_;
  std::map<std::string, IdSet> awaited_;
};

}  // namespace muster::daemon
