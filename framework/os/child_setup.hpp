// What a new process does before its program, beyond what a Command can say. It rides in Command::additions.
#pragma once

#include <sys/resource.h>

#include <muster/process.hpp>
#include <optional>

namespace muster {

/// Something that a child is to inherit, and that must last until its program runs.
struct StartHold {
  Handle handle;
  /// The start was slow, so the handle was dropped before that.
  bool was_cut_short = false;
};

struct ChildSettings {
  struct Limit {
    int resource;
    rlimit value;
  };

  /// Any code at all, so the child that runs it is a true fork. It fails the start by throwing an Error.
  struct Action {
    /// The place of its errors, should it crash or hang.
    std::string place;
    std::function<void(const Command&)> run;
  };

  std::vector<Limit> limits;
  std::optional<mode_t> umask;
  /// It is left ignored, as it is in a daemon.
  bool ignores_sigpipe = false;
  /// Its standard input becomes its controlling terminal.
  bool takes_terminal = false;
  /// It stops before its program's first instruction, as by SIGSTOP, and any process of its user may trace it.
  bool stops_for_debugger = false;
  /// The cgroup.procs of the cgroup that it joins, or empty.
  std::string cgroup;
  std::vector<Action> actions;
  /// For each action.
  Duration patience{};
  /// With it the parent goes on at once, and the start counts as late until it is found over.
  std::shared_ptr<StartHold> hold;
  /// Stays false if an odls component has started the process in some other way. Amended copies share it.
  std::shared_ptr<bool> was_applied = std::make_shared<bool>();
};

struct ChildSetup final : Interface, ChildSettings {
  static constexpr const char* extension_name = "muster.child_setup.1";

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }

  /// Null if the command has none.
  static const ChildSetup* of(const Command& command) {
    return command.additions ? command.additions->extension<ChildSetup>() : nullptr;
  }

  /// Gives the command a setup that may be changed, with all that its earlier one had.
  static ChildSetup& amend(Command& command) {
    const auto setup = std::make_shared<ChildSetup>();
    if (const ChildSetup* given = of(command))
      static_cast<ChildSettings&>(*setup) = static_cast<const ChildSettings&>(*given);  // NOLINT(*-slicing)
    command.additions = setup;
    return *setup;
  }
};

}  // namespace muster
