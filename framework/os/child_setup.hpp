// What a new process does before its program, beyond what a Command can say. It rides in Command::additions.
#pragma once

#include <sys/resource.h>

#include <muster/process.hpp>
#include <optional>

namespace muster {

struct ChildSetup final : Interface {
  static constexpr const char* extension_name = "muster.child_setup.1";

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
  std::vector<Action> actions;
  /// For each action.
  Duration patience{};
  /// Stays false if an odls component has started the process in some other way.
  mutable bool was_followed = false;

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

}  // namespace muster
