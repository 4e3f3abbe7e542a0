// What a new process does before its program, beyond what a Command can say. It travels in Command::additions.
#pragma once

#include <sys/resource.h>

#include <muster/process.hpp>
#include <optional>

namespace muster {

/// Keeps a state of the parent in force until the child's program runs, so that the child inherits it although the
/// parent does not wait. The daemon holds its raised OOM score so.
struct StartHold {
  Handle handle;
  /// The start was late, so the handle was dropped before the program ran.
  bool was_cut_short = false;
};

struct ChildSettings {
  struct Limit {
    int resource;
    rlimit value;
  };

  /// Arbitrary code, so the child that runs it is a true fork. It fails the start by throwing an Error.
  struct Action {
    /// Names the action in the error if it crashes or hangs.
    std::string place;
    std::function<void(const Command&)> run;
  };

  std::vector<Limit> limits;
  std::optional<mode_t> umask;
  /// SIGPIPE stays ignored, as it is in a daemon.
  bool ignores_sigpipe = false;
  /// The child's standard input becomes its controlling terminal.
  bool takes_terminal = false;
  /// The child stops before its program's first instruction, as by SIGSTOP, and any process of its user may trace it.
  bool stops_for_debugger = false;
  /// The cgroup.procs of the cgroup that the child joins, or empty.
  std::string cgroup;
  std::vector<Action> actions;
  /// The time that each action may take.
  Duration patience{};
  /// Makes the start an overlapped one: see children.hpp.
  std::shared_ptr<StartHold> hold;
  /// Set when a ChildStart takes this setup, so it stays false if an odls component starts the process in some other
  /// way. Amended copies share it.
  std::shared_ptr<bool> was_applied = std::make_shared<bool>();
};

struct ChildSetup final : Interface, ChildSettings {
  static constexpr const char* extension_name = "muster.child_setup.1";

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }

  /// Null if the command has none.
  static const ChildSetup* of(const Command& command) {
    return command.additions ? command.additions->extension<ChildSetup>() : nullptr;
  }

  /// Gives the command a new setup, copied from any that it had, and returns it to be changed.
  static ChildSetup& amend(Command& command) {
    const auto setup = std::make_shared<ChildSetup>();
    if (const ChildSetup* given = of(command))
      static_cast<ChildSettings&>(*setup) = static_cast<const ChildSettings&>(*given);  // NOLINT(*-slicing)
    command.additions = setup;
    return *setup;
  }
};

}  // namespace muster
