// Where a user's DVMs are found: TMPDIR/muster-dvms-UID, with NAME.socket and NAME.log for each. A DVM's processes
// hold a lock on its log, so one whose log is not locked is stale.
#pragma once

#include <muster/descriptor.hpp>
#include <muster/environment.hpp>
#include <string>
#include <vector>

namespace muster::cli {

class DvmDirectory {
 public:
  /// Throws if the directory exists and is not this user's alone.
  explicit DvmDirectory(const Environment& environment);

  struct Connected {
    std::string name;
    Descriptor socket;
  };
  /// An empty name means the only one. Clears stale DVMs, and throws a usage error that lists the running ones.
  Connected connect(const std::string& name);

  struct Claim {
    Descriptor lock;
    Descriptor listener;
  };
  /// Takes the name for a new DVM, or throws a usage error.
  Claim claim(const std::string& name);
  /// Removes the DVM's files, and the directory with the last of them. The caller holds the lock.
  void release(const std::string& name) const;
  /// Clears the DVM if it is stale.
  bool is_running(const std::string& name) const;
  std::vector<std::string> running() const;
  /// Whether any process of the DVM whose log this is or was still runs.
  static bool is_locked(const Descriptor& log);
  std::string log_path(const std::string& name) const { return concat(path_, '/', name, ".log"); }

 private:
  void open();
  std::string socket_path(const std::string& name) const;
  Descriptor try_to_lock(const std::string& name);

  std::string path_;
  /// Empty while the directory does not exist.
  Descriptor directory_;
};

}  // namespace muster::cli
