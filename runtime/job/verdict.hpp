// What a rank's end means for its job, in the words that the user gets.
#pragma once

#include <muster/error.hpp>
#include <muster/process.hpp>
#include <optional>

namespace muster::verdict {

inline int status_of(const Exit& exit) { return exit.signal != 0 ? status::signalled + exit.signal : exit.code; }

inline Error with_status(const Error& why, int exit_status) {
  return Error(why.cause(), why.remedy(), exit_status).at(why.place());
}

/// What shows that a rank has died for memory.
struct MemoryKill {
  enum class Kind : std::uint8_t {
    over_limit,  ///< the rank has passed --mem-per-rank
    in_cgroup,   ///< the kernel has counted a kill in a cgroup that the rank is in
    on_host,     ///< the kernel has counted a kill somewhere on the host
  };
  Kind kind = Kind::over_limit;
  /// What the rank was found to hold, if it was measured.
  std::uint64_t bytes = 0;
};

Error on_memory_kill(const std::string& program, const Exit& exit, MemoryKill kill, std::uint64_t limit);
/// Nothing if all is well.
std::optional<Error> on_exit(const std::string& program, const Exit& exit, bool must_finalize);
Error on_abort(const std::string& program, int code, const std::string& message);
/// The rank has exited, and others wait for it in a fence.
Error on_missed_fence(const std::string& program, bool had_initialized);
/// The rank has initialized with one pmi component, and others wait for it in another's fence.
Error on_other_wire_up(const std::string& program, const std::string& its_component, const std::string& awaited_in);
/// Nothing if the limit is enough for that many ranks.
std::optional<Error> on_descriptor_limit(std::uint64_t limit, std::uint32_t ranks, bool all_have_input);

}  // namespace muster::verdict
