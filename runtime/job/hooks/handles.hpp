// What is behind the opaque handles of <muster/jobhook.h>.
#pragma once

#include <muster/jobhook.h>

#include "framework/os/child_setup.hpp"

namespace muster::hooks {
class Hook;
extern const muster_calls calls;
}  // namespace muster::hooks

// NOLINTBEGIN(readability-identifier-naming): the names are C's
struct muster_job {
  const muster_calls* calls = &muster::hooks::calls;
};
struct muster_rank {
  const muster_calls* calls = &muster::hooks::calls;
};
struct muster_command {
  const muster_calls* calls = &muster::hooks::calls;
};
// NOLINTEND(readability-identifier-naming)

namespace muster::hooks {

struct CommandHandle : muster_command {
  Hook& hook;
  std::vector<std::string>& arguments;
  std::string& directory;
  /// A rank's whole environment, or what a program adds to the job's.
  Environment& variables;
  /// A program's whole environment.
  std::optional<Environment> combined;
  std::vector<const char*> argument_list;
  std::vector<const char*> environment_list;

  Environment& environment() { return combined ? *combined : variables; }
};

struct RankHandle : muster_rank {
  Hook& hook;
  const muster_rank_facts& facts;
  CommandHandle command;
  ChildSetup* setup = nullptr;

  static RankHandle of(Hook& hook, const muster_rank_facts& facts, Command& command, ChildSetup* setup = nullptr) {
    return {{}, hook, facts, {{}, hook, command.arguments, command.directory, command.environment}, setup};
  }
};

}  // namespace muster::hooks
