// Tells whose descendant an orphan is, once it has come to this process as its subreaper.
//
// Each child that Muster starts is marked, and its descendants inherit the mark; together they are a "line". The mark
// is the soft RLIMIT_LOCKS, which Linux ignores. Unlike a session, a process group or a variable, it survives setsid,
// `env -i` and setproctitle, and it needs no privilege.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <muster/process.hpp>
#include <optional>
#include <vector>

namespace muster::lineage {

struct Mark {
  Command::Strays strays = Command::Strays::end_with_daemon;
  /// The daemon that started the line's first process. For a spared line it is that first process itself, and for one
  /// that has broken away it is 0.
  pid_t origin = 0;
  std::uint32_t job = 0;
};

/// Marks the calling process and its descendants. Safe in a child that shares its parent's memory.
void mark_self(Mark mark);

/// False where the hard limit is too low for a mark.
bool can_mark();

/// Makes the caller the first of a new, spared line, so that the daemon that started the caller does not kill it.
void break_away();
bool has_broken_away(pid_t process);

/// Nothing if `process` has no mark, or has the same mark as the caller, from which it has then just inherited it.
std::optional<Mark> mark_of(pid_t process);

/// This process's children, zombies included.
std::vector<pid_t> children();

/// Kills and reaps all descendants but the spared lines and `except`. Blocks, for two seconds at most.
void end_descendants(const std::vector<pid_t>& except = {});

}  // namespace muster::lineage
