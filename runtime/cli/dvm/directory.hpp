// Where a user's DVMs are found: TMPDIR/muster-dvms-UID, with NAME.socket, NAME.control and NAME.log for each. A DVM's
// processes hold a lock on its log, and remove all three when they stop in good order. So a log that is not locked
// belongs to a DVM that has died. It stays until the user removes it, unless it is empty. A DVM whose files somebody
// else has removed is found by its fallback sockets.
#pragma once

#include <muster/descriptor.hpp>
#include <muster/environment.hpp>
#include <string>
#include <vector>

#include "framework/mca/registry.hpp"
#include "runtime/cli/dvm/fallback_sockets.hpp"
#include "runtime/cli/session/dvm_head.hpp"

namespace muster::cli {

class DvmDirectory {
 public:
  /// Throws if the directory exists and is not this user's alone.
  explicit DvmDirectory(mca::Registry& registry);

  /// The name of a DVM that is started as `typed`. Inside a scheduler's job, the default is that job's own.
  std::string name_for(const std::string& typed) const;
  /// The inverse of name_for().
  std::string as_typed(const std::string& name) const;

  /// How long a client may stay, which decides its socket: see ClientListener.
  enum class Stay : std::uint8_t { brief, long_term };
  /// An empty name means the default DVM of this scheduler's job, or else the only DVM that is no other job's default.
  /// Clears the files of dead DVMs. If no DVM fits, throws a usage error that lists the running ones.
  DvmConnection connect(const std::string& typed, Stay stay);
  /// Whether connect() would find any DVM, or several, for an empty name.
  bool has_any() const { return !candidates().empty(); }
  bool has_any_died() const { return !names_in(State::died).empty(); }
  DvmHead::Files files_of(const std::string& name) const;

  struct Claim {
    Descriptor lock;
    Descriptor listener;
    Descriptor control_listener;
    /// Where the log of a predecessor that died has been put, if there was one.
    std::string earlier_log;
  };
  /// Takes the name for a new DVM, or throws a usage error.
  Claim claim(const std::string& name);
  /// Removes the DVM's files, and the directory with the last of them. The caller holds the lock.
  void release(const std::string& name) const;
  /// The same, but the log stays, and so does the directory.
  void remove_sockets(const std::string& name) const;
  std::vector<std::string> running() const;
  const std::string& path() const { return path_; }
  std::string log_path(const std::string& name) const { return concat(path_, '/', name, ".log"); }

 private:
  enum class State : std::uint8_t { absent, cleared, died, running };

  void open();
  std::string short_path(const std::string& name, std::string_view suffix) const;
  /// Also removes the sockets of a DVM that has died, and its log if that is empty.
  State state_of(const std::string& name) const;
  std::vector<std::string> names_in(State state) const;
  std::vector<FallbackSockets> fallbacks() const;
  std::optional<DvmConnection> connect_by_fallback(const std::string& name, Stay stay) const;
  std::vector<std::string> candidates() const;
  std::string name_meant(const std::string& typed) const;
  Error not_running(const std::string& name, State state) const;
  Descriptor try_to_lock(const std::string& name);
  std::string put_log_aside(const std::string& name) const;

  std::string path_;
  std::string default_name_;
  std::string inherited_name_;
  /// Empty while the directory does not exist.
  Descriptor directory_;
};

}  // namespace muster::cli
