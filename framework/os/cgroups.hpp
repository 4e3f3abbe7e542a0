// Control groups of version 2, where one is delegated to this user.
#pragma once

#include <cstdint>
#include <memory>
#include <muster/descriptor.hpp>
#include <string>

namespace muster {

/// The folder of this process's cgroup; empty where version 2 is not in charge.
std::string own_cgroup();
/// The folder of this process's memory cgroup of version 1; empty unless it is in one below the root.
std::string own_memory_cgroup_v1();

/// A rank's cgroup. It is removed with this object, unless processes are still in it.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  /// A process joins by writing 0 to this file.
  std::string members_file() const { return path_ + "/cgroup.procs"; }
  /// Past the limit the kernel kills all members. Returns false without the memory controller.
  bool limit_memory(std::uint64_t bytes) const;
  /// A counter of memory.events, such as "oom_kill".
  std::uint64_t count_of(std::string_view event) const;
  /// Returns whether the cgroup had any members.
  bool kill_members() const;

 private:
  std::string path_;
};

/// The cgroup that this process was started in. Ranks' cgroups are made inside it, so that its limits hold for them.
class DelegatedCgroup {
 public:
  /// Null if the cgroup is not delegated to this user.
  static std::unique_ptr<DelegatedCgroup> open();

  DelegatedCgroup(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  DelegatedCgroup(const DelegatedCgroup&) = delete;
  DelegatedCgroup& operator=(const DelegatedCgroup&) = delete;
  /// The last daemon that uses the cgroup puts it back as it was.
  ~DelegatedCgroup();

  /// A cgroup that has processes cannot hand a controller down. So this first moves them, the user's shell too, into
  /// a child that has no limits of its own.
  void hand_down_memory() const;
  /// Makes a rank's cgroup. Null if that fails.
  std::unique_ptr<Cgroup> add(const std::string& name) const;

 private:
  std::string path_;
  /// Each daemon that uses the cgroup holds a shared flock on its folder.
  Descriptor lock_;
};

}  // namespace muster
