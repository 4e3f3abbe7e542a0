#include "runtime/job/verdict.hpp"

#include <csignal>

#include "runtime/protocol/wording.hpp"

namespace muster::verdict {

std::optional<Error> on_exit(const std::string& program, const Exit& exit, bool must_finalize) {
  if (exit.signal != 0) {
    return Error(concat(program, " was killed by ", wording::signal(exit.signal)),
                 exit.signal == SIGKILL
                     ? "look for who sent it: a person, a script, or a scheduler at one of its limits"
                     : "see its output, or run it under a debugger",
                 status_of(exit))
        .of_kind(Error::Kind::rank_failed);
  }
  if (exit.code != 0) {
    return Error(concat(program, " exited with status ", exit.code), "see its output for the reason", exit.code)
        .of_kind(Error::Kind::rank_failed);
  }
  if (!must_finalize) return std::nullopt;
  return Error(concat(program, " exited without finalizing"),
               "call MPI_Finalize on every path before exiting; with MPICH 5, leave by exit() and not by _exit()",
               status::left_early);
}

Error on_memory_kill(const std::string& program, const Exit& exit, MemoryKill kill, std::uint64_t limit) {
  constexpr int killed = status::signalled + SIGKILL;
  if (kill.kind == MemoryKill::Kind::over_limit) {
    return Error(concat(program, " was killed for passing its memory limit of ", wording::size(limit),
                        kill.bytes > 0 ? ": it held " + wording::size(kill.bytes) : ""),
                 "raise --mem-per-rank, or give each rank less to hold", killed)
        .of_kind(Error::Kind::rank_failed);
  }
  return Error(concat(on_exit(program, exit, false).value_or(Error()).cause(),
                      kill.kind == MemoryKill::Kind::in_cgroup
                          ? ": out of memory, as the kernel has counted in its cgroup"
                          : ": probably out of memory, as the kernel has just counted such a kill on this host"),
               "put fewer ranks on a host, or ask the scheduler for more memory", killed)
      .of_kind(Error::Kind::rank_failed);
}

Error on_abort(const std::string& program, int code, const std::string& message) {
  const int low_byte = code & 0xff;
  const bool says_something = !message.empty() && message != "N/A";
  // The head remembers the failures of many jobs.
  constexpr std::size_t longest_message = 4096;
  const auto words = concat(": ", message.substr(0, longest_message), message.size() > longest_message ? "..." : "");
  return Error(concat(program, " aborted the job with code ", code, says_something ? words : ""),
               "see its output for the reason", low_byte != 0 ? low_byte : 1)
      .of_kind(Error::Kind::rank_failed);
}

Error on_missed_fence(const std::string& program, bool had_initialized) {
  if (had_initialized) {
    return Error(concat(program, " exited without joining a fence that other ranks wait in"),
                 "make all ranks take part in the same fences and barriers", status::left_early);
  }
  return Error(concat(program, " exited without joining the wire-up that other ranks wait in"),
               "call MPI_Init in every rank, or in none", status::left_early);
}

Error on_other_wire_up(const std::string& program, const std::string& its_component, const std::string& awaited_in) {
  return Error(
      concat(program, " wires up through pmi/", its_component, ", but other ranks wait for it in pmi/", awaited_in),
      "build all programs of a job with the same MPI: Open MPI speaks PMIx, and MPICH PMI", status::left_early);
}

std::optional<Error> on_descriptor_limit(std::uint64_t limit, std::uint32_t ranks, bool all_have_input) {
  // Output, error and wire-up; the rest is for the daemon's own links. PMIx takes two more for each rank that uses it,
  // which nobody knows yet: counting them would refuse jobs that can run, and pmi/pmix reports its own shortage.
  const std::uint64_t needed = std::uint64_t{ranks} * (all_have_input ? 4 : 3) + 24;
  if (needed <= limit) return std::nullopt;
  return Error(concat(ranks, ranks == 1 ? " rank needs " : " ranks need ", needed,
                      " open descriptors, and the hard limit is ", limit),
               "raise `ulimit -Hn`, or put fewer ranks on this host");
}

}  // namespace muster::verdict
