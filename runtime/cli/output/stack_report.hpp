// The ranks' stacks as people and programs get them.
#pragma once

#include <string>
#include <vector>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

struct ShownGroup {
  JobId job = 0;
  IdSet ranks;
  HostList hosts;
  /// The pid of the lowest rank; 0 for none.
  std::int32_t pid = 0;
  /// Null if the ranks' stacks are not known.
  const stacks::Stack* stack = nullptr;
  /// The ranks' hosts have not answered.
  bool is_silent = false;
  /// Another group of its job is at least twice as large.
  bool is_odd = false;

  const char* state() const;
};

/// Job by job, with the largest group first. The groups point into the report.
std::vector<ShownGroup> groups_in(const protocol::client::Stacks& report);

/// A line for each group, which starts with `prefix`; and in a full report its threads below.
std::string stack_report(const protocol::client::Stacks& report, const std::string& prefix = {});

}  // namespace muster::cli
