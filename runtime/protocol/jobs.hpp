// What the head and the daemons say about jobs: orders go to many daemons at once, and notes to one.
#pragma once

#include <cstdint>
#include <map>
#include <muster/codec.hpp>
#include <muster/pmi_extensions.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/hardware/devices.hpp"
#include "framework/hosts/host_list.hpp"
#include "framework/job/rank_map.hpp"
#include "framework/mca/wanted.hpp"
#include "framework/stacks/sampler.hpp"
#include "runtime/protocol/client.hpp"
#include "runtime/protocol/hooks.hpp"
#include "runtime/protocol/job_spec.hpp"
#include "runtime/protocol/output.hpp"

namespace muster::protocol {

/// Which rank of a job is where.
struct JobLayout {
  JobId job = 0;
  /// The map's host h has the h-th of these daemons, and the h-th name.
  IdSet daemons;
  HostList hosts;
  RankMap map;
  std::vector<std::uint32_t> program_sizes;
  std::uint32_t universe_size = 0;
  std::optional<RankName> parent;
  /// These three are as in JobDetails. The map lists only the hosts that other jobs use too; on the rest the first node
  /// rank is 0.
  JobId first_job = 0;
  std::uint32_t rank_offset = 0;
  std::map<std::uint32_t, IdSet> hosts_by_first_node_rank;
};

/// What placed a program's ranks, in the words of the options. The binding is empty if it is left to the daemon.
struct Policies {
  std::string map_by = "slot";
  std::string rank_by = "slot";
  std::string bind_to;
  bool operator==(const Policies&) const = default;
};

/// The devices of the ranks on some of a job's hosts, by local rank.
struct DevicePattern {
  IdSet hosts;
  std::vector<RankDevices> ranks;
};

// ---- Orders. An answer is an encoded Result<Bytes>, which holds the error if the order has failed.

/// Answered when the job has ended on that host and all its output is on its way: with a RanksEnded.
struct Launch {
  JobLayout layout;
  JobSpec spec;
  Environment environment;
  /// For each program: the N of PE=N, or 0.
  std::vector<std::uint32_t> cpus_per_rank;
  std::vector<NamedValue> inheritance;
  /// The head's odls component and its block, if it added one.
  std::optional<NamedValue> launch_data;
  HookPlan hooks;
  /// By program. Programs that have the default policies are left out.
  std::map<std::uint32_t, Policies> policies;
  std::vector<DevicePattern> devices;
  /// The ids of the job and of its parent as users know them: after a restart, those of the first attempt.
  JobId number = 0;
  JobId parents_number = 0;
  std::uint32_t restart_count = 0;
};
struct RanksEnded {
  bool any_started = false;
  /// The host wants EndHooks.
  bool has_hooks_to_end = false;
  /// The ranks that have failed, by their exit statuses. Left out are those that the job went on without, and those
  /// that Muster's own signals have killed.
  std::map<int, IdSet> failed;
  /// Only if the job asks for it.
  std::vector<RankUsage> usage;
};

/// Answered when the host has started all its ranks of the job, or has given up.
struct AwaitStart {
  JobId job = 0;
};

/// Answered when that rank does not run any more.
struct AwaitExit {
  JobId job = 0;
  Rank rank = 0;
};

struct Terminate {
  JobId job = 0;
  /// With no grace period, and dropping the output that waits.
  bool at_once = false;
};

struct SignalRanks {
  JobId job = 0;
  std::optional<Rank> rank;
  int signal = 0;
};

/// Answered when the ranks have taken the bytes.
struct WriteInput {
  JobId job = 0;
  /// Empty for the end of the input.
  Bytes bytes;
};

/// The client's terminal has a new size.
struct Resize {
  JobId job = 0;
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

/// The job has ended everywhere.
struct ForgetJob {
  JobId job = 0;
};

/// These ranks are gone, and the job goes on. The order goes to the hosts of the whole submission, whose jobs fence
/// together.
struct RanksLost {
  JobId job = 0;
  IdSet ranks;
  /// The other jobs whose sessions are to hear of it.
  IdSet relatives;
};

/// A signal that a rank has asked for; see pmi_call::Signal.
struct SignalOnRequest {
  JobId job = 0;
  IdSet ranks;
  int signal = 0;
  bool dismisses = false;
};

/// A pmi_call::Notify on its way to the sessions of one pmi component.
struct Notification {
  IdSet jobs;
  std::string component;
  Bytes event;
};

/// Some rank has been waiting for a while in a fence. Daemons check whether a participant can never join it.
struct Stalled {
  std::vector<Participants> who;
  /// Counts the fences among these participants, from 1.
  std::uint64_t fence = 0;
  /// The pmi component that serves the fence, and whether a rank that waits has never used another.
  std::string component;
  bool is_waiters_only_component = false;
  std::string series;
};

/// Sent when all hosts are up. Collectives use only the components that every host has.
struct Roster {
  struct Gap {
    std::string component;
    std::string host;
  };
  std::vector<Gap> missing;
};

/// These daemons will answer nothing any more.
struct HostsLost {
  IdSet daemons;
};

/// The daemon has no job, and is to leave the DVM. The daemons below it turn to the head.
struct LeaveDvm {};

/// Answered with a HostResources.
struct TellResources {
  bool with_memory = false;
};
struct HostResources {
  std::uint32_t cores = 0;
  std::vector<std::string> grpcomm_components;
  /// In bytes; 0 if it was not asked for.
  std::uint64_t memory = 0;
  /// Its link runs through its launch agent, so it cannot outlive its parent.
  bool is_tunnelled = false;
};

/// Answered with Hardware::topology().
struct TellTopology {};

/// Answered with a Devices.
struct TellDevices {
  /// See Hardware::devices().
  Environment lists;
};

/// Answered with a HostStatus.
struct TellStatus {
  /// If this is empty, the host counts its GPUs only if it has looked for them before.
  std::optional<TellDevices> devices;
};
struct HostStatus {
  std::int32_t pid = 0;
  std::uint32_t gpus = 0;
};

/// Answered with a vector of JobRanks.
struct TellRanks {
  IdSet jobs;
};
struct JobRanks {
  JobId job = 0;
  std::vector<client::RankRow> ranks;
};

/// Answered with tallies, each of an encoded stacks::Stack.
struct TellStacks {
  IdSet jobs;
  stacks::SampleOptions question;
};

/// Answered with whether any of their ranks has written since the last such order, or computes.
struct TellProgress {
  IdSet jobs;
  Duration patience{};
};

/// Answered as AwaitStart is, with a vector of RankProcess.
struct TellProcesses {
  JobId job = 0;
};

/// Answered with a vector of HostStage.
struct TellTimes {
  JobId job = 0;
};
struct HostStage {
  std::string name;
  client::Period period;
  bool is_fence = false;
};

/// Answered with a client::CheckRow that names no hosts.
struct Preflight {
  std::string directory;
  std::uint32_t slots = 0;
  std::vector<std::string> required_hooks;
};

/// Answered with a vector of strings: what mca::why_unused says of each component.
struct TellUnused {
  std::vector<mca::Wanted> components;
  /// The job's own settings, since its Launch comes only after this order.
  std::vector<mca::Setting> settings;
};

/// Answered with the same bytes.
struct Echo {
  Bytes bytes;
};

using Order = std::variant<Launch, AwaitStart, Terminate, SignalRanks, WriteInput, Resize, ForgetJob, RanksLost,
                           Stalled, Roster, HostsLost, TellResources, TellTopology, TellStatus, TellRanks, TellTimes,
                           Preflight, Echo, AwaitPrepared, StartRanks, EndHooks, AbandonHooks, TellUnused,
                           SignalOnRequest, Notification, TellDevices, OfferCoordinator, TryCoordinator, AwaitExit,
                           TellStacks, TellProgress, TellProcesses, LeaveDvm>;

// ---- Notes

struct Failure {
  JobId job = 0;
  /// The rank that is gone, if --keep-going can do without it.
  std::optional<Rank> survivable;
  Error why;
  /// The host found a mistake of the user's. The status in `why` is 125 all the same, since ranks may run elsewhere.
  bool is_refusal = false;
  /// The rank had finalized, so it was not lost: it has failed, also under --with-ft.
  bool had_finalized = false;
  /// A restart would fail in the same way, as after a refusal or a missing program.
  bool is_lasting = false;
  std::optional<Evidence> evidence;
};

struct LogLine {
  /// 0 if it is about no job.
  JobId job = 0;
  std::string line;
};

/// A step of a fence; the payload holds its data.
struct FenceStep {
  /// A participating job that has ranks on the receiver's host.
  JobId job = 0;
  std::uint64_t group = 0;
  Bytes header;
};

/// The reply is a JobLayout. The asking daemon then gets that job's ForgetJob too.
struct AskLayout {
  JobId job = 0;
};
/// The only request that goes to a daemon and not to the head.
struct DirectModex {
  RankName rank;
  std::optional<Bytes> question;
};

struct Rpc {
  using Kind = std::variant<pmi_call::Any, AskLayout, DirectModex>;
  std::uint64_t number = 0;
  /// The job that asks, and through which pmi component.
  JobId job = 0;
  std::string component;
  Kind kind;
};

/// The most bytes that the head holds for one job's requests: published names, and lookups and spawns that wait.
inline constexpr std::size_t request_quota = std::size_t{16} << 20;
Error over_request_quota();

struct RpcReply {
  std::uint64_t number = 0;
  /// The encoded value that PmiServices promises.
  Result<Bytes> result;
};

using Note = std::variant<Output, Credit, Failure, LogLine, FenceStep, Rpc, RpcReply, HookLacking>;

// The codec is instantiated once, here. Reading throws if the bytes are malformed.
Bytes write(const Order& order);
Bytes write(const Note& note);
Order read_order(BytesView bytes);
Note read_note(BytesView bytes);

}  // namespace muster::protocol
