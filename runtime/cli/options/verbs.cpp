#include <algorithm>
#include <array>

#include "runtime/cli/options/declarations.hpp"

namespace muster::cli {

namespace {

constexpr std::array all_verbs{
    VerbInfo{Verb::run, "run", "PROGRAM [ARGS] [: [options] PROGRAM ...]", 0, 0, "Run a job and wait for it",
             "Starts the job's daemons and stops them again, or uses standing ones with --dvm. With no hosts named and "
             "no allocation, the job runs on this host. mpiexec.muster is another name for this command."},
    VerbInfo{Verb::start, "start", "", 0, 0, "Start standing daemons (a DVM)",
             "Returns once the daemons are ready. With --key-file, further hosts can come in by `muster join`."},
    VerbInfo{Verb::stop, "stop", "", 0, 0, "End a DVM and its jobs", "Returns once all its processes are gone."},
    VerbInfo{
        Verb::ps, "ps", "[JOB]", 0, 1, "List a DVM's jobs and their ranks",
        "Shows why each queued job waits, and each rank's host, state, process id, time, CPU time and peak memory."},
    VerbInfo{Verb::hosts, "hosts", "", 0, 0, "List a DVM's hosts",
             "Shows each host's state, slots, busy slots, cores and daemon."},
    VerbInfo{Verb::signal, "signal", "JOB[.RANK] SIGNAL", 2, 2, "Send a signal to a job or to one rank",
             "SIGNAL is a number or a name, such as USR1 or SIGTERM."},
    VerbInfo{Verb::kill, "kill", "JOB", 1, 1, "End a job",
             "Sends SIGTERM, and SIGKILL after the grace period. Returns once the job has ended."},
    VerbInfo{Verb::wait, "wait", "JOB", 1, 1, "Wait for a job", "Exits with the job's own status."},
    VerbInfo{Verb::batch, "batch", "FILE", 1, 1, "Run many jobs, one a line, packed onto free slots",
             "A line holds the words that would follow `muster run`, quoted as in a shell but not run through one. A "
             "line that gives no size runs one rank. FILE may be - for standard input. Every line is checked before "
             "any runs. The status is 0 if all jobs succeeded, and 1 if some failed."},
    VerbInfo{Verb::join, "join", "", 0, 0, "Make this host a worker of a DVM, without ssh",
             "Needs the DVM's key file, and either --head or --multicast. Waits for the head if that has not started, "
             "and serves it until the DVM stops."},
    VerbInfo{Verb::check, "check", "", 0, 0, "Try every step of a launch on every host",
             "Tries the name, the login, the daemon's version, the connection back, the working directory and the "
             "limits on all hosts at once, and groups the hosts that have the same result."},
    VerbInfo{Verb::info, "info", "", 0, 0, "Show frameworks, components and parameters",
             "Says which components would be chosen and why, and where each parameter's value comes from."},
    VerbInfo{Verb::new_plugin, "new", "FRAMEWORK NAME", 2, 2, "Write a working plugin project into ./NAME",
             "`make` there builds muster_mca_FRAMEWORK_NAME.so, and `make check` runs the framework's contract suite."},
};

constexpr std::array all_lacking{
    LackingOption{"debug debugger tv tvsu gdb ddd xterm stop-on-exec stop-in-init stop-in-app output-proctable",
                  "start the ranks under the debugger (muster run -n 2 xterm -e gdb ./a.out), or attach to a process "
                  "id from `muster ps`"},
    LackingOption{"preload-binary preload-files s",
                  "put the files on a file system that all hosts share; for standard "
                  "input, use --stdin"},
    LackingOption{"hnp ompi-server dvm-uri report-uri report-pid pid namespace system-server system-server-first "
                  "system-server-only nameserver daemonize",
                  "start standing daemons with `muster start`, and run jobs on them with --dvm NAME"},
    LackingOption{"add-host add-hostfile", "a host comes into a DVM by `muster join`"},
    LackingOption{"enable-recovery max-restarts continuous disable-recovery with-ft recoverable",
                  "--keep-going lets the other ranks run on after a failure"},
    LackingOption{"debug-daemons debug-daemons-file debug-devel d leave-session-attached show-progress",
                  "use --timing, `muster check`, or --mca FRAMEWORK_base_verbose 10"},
    LackingOption{"display-devel-map display-devel-allocation display-diffable-map display-topo",
                  "use --display-map or --dry-run"},
    LackingOption{"xml xml-file report-events", "--events FILE writes the job's events as JSON lines"},
    LackingOption{"outfile outfile-pattern errfile errfile-pattern prepend-pattern output-directory ordered-output",
                  "use --output-filename DIR or --tag-output"},
    LackingOption{"launch-agent", "`muster` is started by the same path on every host; --launcher-exec replaces ssh"},
    LackingOption{"get-stack-traces report-state-on-timeout print-all-exitcodes",
                  "--timeout names the ranks that still ran, and --keep-going reports every failure"},
    LackingOption{"binding membind ppr slot-list hetero-nodes topolib", "use --map-by and --bind-to"},
    LackingOption{"am amca", "use --tune FILE"},
    LackingOption{"tmpdir", "set TMPDIR"},
    LackingOption{"arch soft file usize rmk demux pmi-port localhost enable-x disable-x gpus-per-proc personality "
                  "runtime-options rtos set-cwd-to-session-dir index-argv-by-rank report-child-jobs-separately novm "
                  "max-vm-size forward-signals exec-agent pset app-prefix no-app-prefix pmix-prefix unset-env "
                  "prepend-env append-env initial-errhandler memory-alloc-kinds ckpointlib ckpoint-interval "
                  "ckpoint-prefix ckpoint-num cf cartofile",
                  "leave it out; `muster run --help` lists what there is"},
};

}  // namespace

std::span<const VerbInfo> verbs() { return all_verbs; }

const VerbInfo& info_of(Verb verb) { return *std::ranges::find(all_verbs, verb, &VerbInfo::verb); }

const VerbInfo* find_verb(std::string_view name) {
  const auto* found = std::ranges::find(all_verbs, name, &VerbInfo::name);
  return found == all_verbs.end() ? nullptr : found;
}

std::span<const LackingOption> lacking_options() { return all_lacking; }

}  // namespace muster::cli
