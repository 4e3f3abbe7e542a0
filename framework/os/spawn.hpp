// Starts a child by vfork, with nothing of the parent's but what the command names.
#pragma once

#include <sys/resource.h>

#include <muster/error.hpp>
#include <muster/process.hpp>
#include <vector>

namespace muster {

/// The state that this process has changed or inherited, and that a child must not get.
struct Inheritance {
  std::vector<int> ignored_signals;
  rlimit descriptor_limit{};

  static Inheritance of_this_process();
};

/// What to say of a working directory that a child cannot have.
Error directory_error(const std::string& path, int number);

/// Returns once the program runs. Throws with the cause if it cannot.
pid_t spawn_child(const Command& command, const Inheritance& inheritance);

}  // namespace muster
