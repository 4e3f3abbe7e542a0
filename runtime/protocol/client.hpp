// What a client and the head say to each other. A message is encode(variant), and after an Output come its bytes.
#pragma once

#include <muster/jobhook.h>

#include <algorithm>
#include <cstdint>
#include <muster/codec.hpp>
#include <muster/process.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/hardware/devices.hpp"
#include "framework/hosts/host_list.hpp"
#include "framework/job/rank_map.hpp"
#include "runtime/protocol/diagnosis.hpp"
#include "runtime/protocol/job_spec.hpp"
#include "runtime/protocol/output.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::protocol::client {

/// The client's own number for a request; the answers repeat it.
using Ticket = std::uint32_t;

// ---- From the client

/// The first message. `version` stays the first field of Request's first alternative, so that any mismatch can be
/// named.
struct Hello {
  std::string version;
  /// The environment of this client's jobs.
  Environment environment;
};

/// Follows the Hello. It is a message of its own so that the Hello of any release can be read.
struct Submitter {
  std::uint32_t umask = 0;
  /// By their RLIMIT_ numbers.
  std::vector<muster_limit> limits;
};

/// Answered by Accepted, any Queued, a Plan if asked for, Started, Timing if asked for, and last Finished. A job that
/// is refused gets Finished at any point. A restart is a Restarting, and then the same again from Started on.
struct Submit {
  Ticket ticket = 0;
  JobSpec spec;
  PlacementRequest placement;
  /// 0 for none.
  Duration timeout{};
  bool wants_plan = false;
  /// Finish after the plan.
  bool dry_run = false;
  bool timing = false;
  /// The client will answer Finished with a Written.
  bool confirms_output = false;
  /// The job starts when these jobs or batches have succeeded, and fails as soon as one of them fails.
  IdSet after;
  /// For a detached job: the path of its output file, up to where the job's id follows.
  std::string output_stem;
};

struct Written {
  Ticket ticket = 0;
  /// Why some of the job's output is lost.
  std::optional<Error> failure;
};

/// Ends those of this client's jobs that have yet to start.
struct Withdraw {};

/// Standard input, once the job has Started. No more than `input_window` bytes may await their InputTaken.
struct Input {
  Ticket ticket = 0;
  /// Empty for the end of the input.
  Bytes bytes;
};
inline constexpr std::size_t input_window = std::size_t{1} << 20;

/// Ends all of this client's jobs. Their failure is `why`, unless they have failed already.
struct Interrupt {
  Error why;
  /// With no grace period, and dropping the output that waits.
  bool at_once = false;
};

/// Signals all ranks of this client's jobs. SIGSTOP and SIGCONT serve Ctrl-Z.
struct Forward {
  int signal = 0;
};

/// The terminal that this client's jobs write to has a new size.
struct Resize {
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

/// These three act on any client's job, and are answered by Finished: Signal at once, the others when the job has
/// ended. Kill is answered with success and Wait with the job's own status, and both take a batch too. If `job` is not
/// given, the head's only job is meant.
struct Signal {
  Ticket ticket = 0;
  std::optional<JobId> job;
  std::optional<Rank> rank;
  int signal = 0;
};
struct Kill {
  Ticket ticket = 0;
  std::optional<JobId> job;
};
struct Wait {
  Ticket ticket = 0;
  JobId job = 0;
};

/// Answered by OutputFile, or by Finished if the job has none.
struct FindOutput {
  JobId job = 0;
};

/// This client's further jobs are a batch, which has an id among the jobs'. Answered by BatchAccepted.
struct BeginBatch {
  std::string command;
  /// As in Submit.
  std::string output_stem;
};

/// Counts of jobs. `succeeded` includes the jobs that an earlier run of the batch has done.
struct BatchProgress {
  std::uint64_t total = 0;
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
};

/// The batch is over, and all its output is written.
struct EndBatch {
  std::optional<Error> failure;
};

/// Answered by Finished once every listed host is up, or the launch has failed, and at least `joined` workers have
/// joined.
struct AwaitHosts {
  Ticket ticket = 0;
  std::uint32_t joined = 0;
  /// If not 0: having fewer hosts is a failure, and otherwise a Notice names any that are missing.
  std::uint32_t min_hosts = 0;
};

/// Answered by Finished when each of these hosts is up, or has failed.
struct Grow {
  Ticket ticket = 0;
  std::vector<Host> hosts;
};

/// Answered by Finished when the hosts' jobs have ended and their daemons have left. The drain goes on if the client
/// leaves.
struct Drain {
  Ticket ticket = 0;
  std::vector<Host> hosts;
};

/// Answered by Stacks, or by Finished if there is no such job.
struct ListStacks {
  /// That job and those that it has spawned. If it is not given, all jobs.
  std::optional<JobId> job;
  bool full = false;
  Duration patience{};
};

/// Answered by a ProcessTable once the ranks of the client's job have started, and not at all if the job has ended.
struct ListProcesses {
  Ticket ticket = 0;
};

struct ListJobs {
  bool with_finished = false;
};
struct ListHosts {
  enum class Ask : std::uint8_t {
    nothing,  ///< the head answers from its records, without pids and GPUs
    status,
    gpus,  ///< hosts that have yet to look for their GPUs do so
  };

  Ask ask = Ask::status;
};

/// Answered by CheckReport.
struct Check {
  std::string directory;
};

/// Ends all jobs and daemons. The head closes the connection when they are gone, after a Lingering if some are not.
struct Stop {};

using Request = std::variant<Hello, Submit, Input, Credit, Interrupt, Forward, Signal, Kill, Wait, AwaitHosts, ListJobs,
                             ListHosts, Check, Stop, Resize, Submitter, ListStacks, ListProcesses, Written, Withdraw,
                             FindOutput, BeginBatch, BatchProgress, EndBatch, Grow, Drain>;

// ---- From the head

/// The head has failed, or will not talk to this client, and closes the connection. It stays Event's first alternative,
/// so that a client of any release can read it.
struct Fatal {
  Error why;
};

struct Accepted {
  Ticket ticket = 0;
  JobId job = 0;
};

struct BatchAccepted {
  JobId batch = 0;
  /// The daemons were started with --min-hosts.
  bool tolerates_losses = false;
};

/// A Kill has ended the jobs of this client's batch, and further ones are refused.
struct BatchCancelled {
  Error why;
};

struct Queued {
  Ticket ticket = 0;
  std::string obstacle;
};

/// Where a job's ranks go. Hosts are numbered as in `map`. For a regular job on like hosts, its size does not grow with
/// the number of ranks or hosts.
struct Plan {
  struct HostTopology {
    IdSet hosts;
    Topology topology;
  };
  struct HostDevices {
    IdSet hosts;
    Devices devices;
    /// By local rank.
    std::vector<RankDevices> of_ranks;
  };

  Ticket ticket = 0;
  RankMap map;
  HostList hosts;
  /// The hosts' numbers in the order in which the hosts were listed, as runs.
  std::vector<IdSet::Range> listed_order;
  /// A host is in none of these if it has not reported its topology.
  std::vector<HostTopology> topologies;
  /// A host is in none of these if its ranks have no devices.
  std::vector<HostDevices> devices;
  std::uint64_t launch_message_bytes = 0;
};

/// The job has been placed and sent to its hosts. This comes before the job's output. A job that one of the client's
/// jobs has spawned has its ancestor's ticket, and no Finished of its own.
struct Started {
  Ticket ticket = 0;
  JobId job = 0;
  std::uint32_t size = 0;
  /// The job's hosts, in the order of their daemons.
  IdSet daemons;
  HostList hosts;
  /// The id to show. It differs from `job` after a restart.
  JobId number = 0;
  std::uint32_t restart_count = 0;
  /// The ranks' standard error comes as their standard output.
  bool merges_error = false;
  bool is_spawned = false;
};

/// The rank of --interactive has started, or has ended.
struct TerminalUse {
  Ticket ticket = 0;
  bool is_in_use = false;
};

struct Replacement {
  std::string host;
  std::string spare;
  /// If false, the host is replaced because the job has failed there twice.
  bool was_lost = false;
};

/// An attempt has failed and ended, with all its output, and the next one starts.
struct Restarting {
  Ticket ticket = 0;
  Error why;
  /// The restarts so far, this one included, and the most that there may be.
  std::uint32_t count = 0;
  std::uint32_t most = 0;
  std::vector<Replacement> replaced;
  std::optional<Evidence> evidence;
};

struct InputTaken {
  Ticket ticket = 0;
  std::uint64_t bytes = 0;
};

/// A failure that the job survives, under --keep-going.
struct RankFailed {
  Ticket ticket = 0;
  Error why;
  /// The ranks that the job goes on without; none for a later failure, which ends it after all.
  JobId job = 0;
  IdSet ranks;
  std::optional<Evidence> evidence;
};

/// Comes after all output of the job and of those that it spawned.
struct Finished {
  Ticket ticket = 0;
  /// Its status is the exit status.
  std::optional<Error> failure;
  /// The failure has been shown as a RankFailed.
  bool already_reported = false;
  std::optional<Evidence> evidence;
  /// The job was ended by Kill or Withdraw, or it can never fit.
  bool forbids_retry = false;
  /// One of the job's hosts is lost, so the failure may not be the job's fault.
  bool has_lost_host = false;
};

/// The job's client makes the file when there is something to write.
struct OutputFile {
  std::string stem;
};

/// Answers ListStacks. Also sent unasked, before a job is ended for its time limit or for a stall.
struct Stacks {
  Ticket ticket = 0;
  std::vector<JobStacks> jobs;
};

/// At the end of a job, and of each attempt and spawned job.
struct JobUsage {
  Ticket ticket = 0;
  JobId job = 0;
  /// How many ranks have run and were reported by their hosts.
  std::uint32_t ranks = 0;
  Spread cpu_microseconds;
  Spread peak_bytes;
  Duration all_cpu_time{};
};

struct ProcessTable {
  struct Host {
    std::string name;
    std::vector<RankProcess> ranks;
  };
  std::uint32_t size = 0;
  std::vector<Host> hosts;
};

/// A line of some daemon's log.
struct Notice {
  std::string line;

  static Notice warning(std::string_view words) { return {concat("muster: warning: ", words)}; }
};

/// Sent twice a second while a launch has taken over two seconds, and once with no hosts when it is over.
struct LaunchProgress {
  std::uint32_t total = 0;
  HostList awaited;
};

/// The times count from the head's start.
struct Period {
  Duration start{};
  Duration end{};

  /// The hosts' clocks are set by a message, so a short period may seem to end before it starts.
  Duration length() const { return std::max(end - start, Duration()); }
};

struct Stage {
  std::string name;
  /// From when the first host began it until the last had ended it.
  Period whole;
  /// The host that took longest, or that was the last to enter a fence, and that host's own period.
  std::string slowest_host;
  Period slowest;
};

struct Timing {
  Ticket ticket = 0;
  std::vector<Stage> stages;
};

struct RankRow {
  enum class State : std::uint8_t { starting, running, fencing, exited };

  Rank rank = 0;
  std::string host;
  State state = State::starting;
  std::int32_t pid = 0;
  Duration elapsed{};
  Usage usage;
  std::optional<int> status;
  /// The path whose file system keeps the rank from starting.
  std::string awaited_path;
  /// The hook that is still preparing its host.
  std::string awaited_hook;
  /// See Device::label().
  std::vector<std::string> gpus;

  bool has_exited() const { return status.has_value(); }
  bool is_fencing() const { return state == State::fencing; }
};

struct JobRow {
  enum class State : std::uint8_t { queued, running, ending, succeeded, failed };

  JobId job = 0;
  State state = State::queued;
  std::string command;
  /// Why a queued job waits.
  std::string obstacle;
  Duration elapsed{};
  std::vector<RankRow> ranks;
  std::uint32_t restart_count = 0;
  /// The batch that it belongs to, or 0.
  JobId batch = 0;
  /// Set only in the row of a batch itself.
  std::optional<BatchProgress> progress;
  /// Set once the job has finished.
  std::optional<int> status;
};

struct JobTable {
  std::vector<JobRow> jobs;
};

struct HostRow {
  enum class State : std::uint8_t { starting, up, reattaching, draining, lost };

  std::string name;
  State state = State::starting;
  std::uint32_t slots = 0;
  std::uint32_t busy_slots = 0;
  std::uint32_t cores = 0;
  /// The daemon's process.
  std::int32_t pid = 0;
  /// Why the host was lost.
  std::string note;
  std::uint32_t gpus = 0;
  std::uint32_t busy_gpus = 0;
};

struct HostTable {
  std::vector<HostRow> hosts;
  /// Those that are past their start, were asked, and gave no answer in time.
  HostList silent;
};

/// Hosts with the same result.
struct CheckRow {
  HostList hosts;
  /// The first step that failed: "name", "login", "daemon", "connection", "directory", "limits" or "components".
  /// Empty if none.
  std::string failed_step;
  std::string detail;
  std::string remedy;
};

struct CheckReport {
  std::vector<CheckRow> rows;
  /// Warnings of components that a job would do without.
  std::vector<std::string> warnings;
};

/// A Stop has ended the DVM, but some daemons may remain.
struct Lingering {
  Error why;
};

using Event = std::variant<Fatal, Accepted, Queued, Plan, Started, Output, InputTaken, RankFailed, Finished, Notice,
                           LaunchProgress, Timing, JobTable, HostTable, CheckReport, Lingering, Restarting, Stacks,
                           JobUsage, ProcessTable, TerminalUse, BatchAccepted, BatchCancelled, OutputFile>;

}  // namespace muster::protocol::client
