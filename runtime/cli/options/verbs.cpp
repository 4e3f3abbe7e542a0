#include <algorithm>
#include <array>
#include <limits>

#include "runtime/cli/options/declarations.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

constexpr std::array all_verbs{
    VerbInfo{Verb::run, "run", "PROGRAM [ARGS] [: [options] PROGRAM ...]", 0, 0, "Run a job and wait for it",
             "Starts the job's daemons and stops them again, or uses standing ones with --dvm. With no hosts named and "
             "no allocation, the job runs on this host. mpiexec.muster is another name for this command."},
    VerbInfo{Verb::start, "start", "", 0, 0, "Start standing daemons (a DVM)",
             "Returns once the daemons are ready. With --key-file, further hosts can come in by `muster join`.",
             "--dvm %"},
    VerbInfo{Verb::stop, "stop", "", 0, 0, "End a DVM and its jobs", "Returns once all its processes are gone.",
             "--dvm %"},
    VerbInfo{Verb::ps, "ps", "[JOB]", 0, 1, "List the jobs of a DVM or a run, and their ranks",
             "Shows each batch's progress, why each queued job waits, and each rank's host, state, process id, time, "
             "CPU time and peak memory."},
    VerbInfo{Verb::stacks, "stacks", "[JOB]", 0, 1, "Show where a job's ranks are, and which one differs",
             "Samples all ranks at once, and groups those that have the same stack, with the odd ones last. The ranks "
             "run on. Python's frames need py-spy on the PATH."},
    VerbInfo{Verb::hosts, "hosts", "", 0, 0, "List a DVM's hosts",
             "Shows each host's state, slots, busy slots, cores and daemon.", "--dvm %"},
    VerbInfo{Verb::signal, "signal", "JOB[.RANK] SIGNAL", 2, 2, "Send a signal to a job or to one rank",
             "SIGNAL is a number or a name, such as USR1 or SIGTERM."},
    VerbInfo{Verb::kill, "kill", "JOB ...", 1, any_number, "End jobs or batches",
             "Sends SIGTERM, and SIGKILL after the grace period. Returns once all have ended."},
    VerbInfo{Verb::wait, "wait", "JOB ...", 1, any_number, "Wait for jobs or batches",
             "Returns once all have ended, with the status of the first in the list that has failed."},
    VerbInfo{Verb::logs, "logs", "JOB", 1, 1, "Show the output of a detached job or batch",
             "Prints its file, whichever folder it was started in."},
    VerbInfo{Verb::batch, "batch", "FILE | PROGRAM [ARGS] ::: VALUES ...", 1, 1,
             "Run many jobs, packed onto free slots",
             "A line holds the words that would follow `muster run`, but for options such as --stdin and --events that "
             "concern the whole command. It is quoted as in a shell but not run through one. A "
             "line that gives no size runs one rank. FILE may be - for standard input. With ::: or :::: FILE, PROGRAM "
             "runs for each combination of values, which {}, {1}, {.} and {/} stand for. Every line is checked before "
             "any runs. The status is 0 if all jobs succeeded, and 1 if some failed."},
    VerbInfo{Verb::grow, "grow", "", 0, 0, "Add hosts to a DVM, or take lost ones back",
             "Returns once their daemons are ready. If some fail, the others stay, and the status is 125.", "--host %"},
    VerbInfo{Verb::drain, "drain", "", 0, 0, "Let the jobs on some hosts finish, and release the hosts",
             "No further job starts there. Returns once their daemons have left; Ctrl-C ends only this wait.",
             "--host %"},
    VerbInfo{Verb::join, "join", "", 0, 0, "Make this host a worker of a DVM, without ssh",
             "Needs the DVM's key file, and either --head or --multicast. Waits for the head if that has not started, "
             "and serves it until the DVM stops."},
    VerbInfo{Verb::check, "check", "", 0, 0, "Try every step of a launch on every host",
             "Tries the name, the login, the daemon's version, the connection back, the working directory, the "
             "limits and the components on all hosts at once, and groups the hosts that have the same result.",
             "--host %"},
    VerbInfo{Verb::info, "info", "", 0, 0, "Show frameworks, components and parameters",
             "Says which components would be chosen and why, and where each parameter's value comes from.",
             "--param % all"},
    VerbInfo{Verb::new_plugin, "new", "FRAMEWORK NAME", 2, 2, "Write a working plugin project into ./NAME",
             "`make` there builds muster_mca_FRAMEWORK_NAME.so, and `make check` runs the framework's contract suite."},
};

}  // namespace

std::span<const VerbInfo> verbs() { return all_verbs; }

const VerbInfo& info_of(Verb verb) { return *std::ranges::find(all_verbs, verb, &VerbInfo::verb); }

const VerbInfo* find_verb(std::string_view name) {
  const auto* found = std::ranges::find(all_verbs, name, &VerbInfo::name);
  return found == all_verbs.end() ? nullptr : found;
}

}  // namespace muster::cli
