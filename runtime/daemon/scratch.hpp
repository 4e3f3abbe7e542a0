// A daemon's private folders. They are named before the daemon is forked, so that its keeper can remove them too.
#pragma once

#include <muster/environment.hpp>
#include <string>

namespace muster::daemon {

struct Scratch {
  std::string files;
  std::string shared_memory;

  /// Random names under TMPDIR and /dev/shm, or under /tmp where those are not writable or not local. Creates nothing.
  static Scratch choose(const Environment& environment);

  /// The folders of one job.
  Scratch inside(const std::string& name) const;
  /// Creates them, and their parents, for this user alone.
  void create() const;
  bool exists() const;
  void remove() const;
};

}  // namespace muster::daemon
