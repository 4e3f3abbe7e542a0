// Extensions of Job, PmiServices and PmiSession: events, signals, spawn keys and the topology.
#pragma once

#include <muster/codec.hpp>
#include <muster/pmi.hpp>

namespace muster {

/// What ranks ask of the DVM. The head serves each of these as it is declared here, and the daemons on the way only
/// pass it on.
namespace pmi_call {

/// Publish, Unpublish and Lookup are as PmiServices describes them. With `once`, a Publish is PmiServices::offer().
struct Publish {
  using Answer = std::monostate;
  NamedValue entry;
  bool once = false;
};
struct Unpublish {
  using Answer = std::monostate;
  std::string name;
};
struct Lookup {
  using Answer = Bytes;
  std::string name;
  Duration patience{};
};

struct Spawn {
  using Answer = JobId;
  Rank parent = 0;
  std::vector<SpawnProgram> programs;
  std::vector<NamedValue> inheritance;
  /// MPI's info keys, by program. The list may be shorter than `programs`. The user is told of keys that Muster does
  /// not follow.
  std::vector<std::vector<NamedValue>> keys;
};

struct ListJobs {
  using Answer = IdSet;
};
struct ListRanks {
  using Answer = std::vector<PmiServices::RankStatus>;
  JobId job = 0;
};

/// Answered when the sessions of the calling component, on all hosts of these jobs, have been notified().
struct Notify {
  using Answer = std::monostate;
  /// Empty for the caller's family: the job that the user started, and all that it has spawned.
  IdSet jobs;
  Bytes event;
};

/// Signals ranks of the caller's family.
struct Signal {
  using Answer = std::monostate;
  std::vector<Participants> who;
  int number = 0;
  /// The signal is meant to end the ranks, and SIGKILL follows after the grace period. They count as lost, but fail the
  /// run only if no rank is left.
  bool dismisses = false;
};

/// A warning for the user, who gets it once however many ranks and hosts send it.
struct Warn {
  using Answer = std::monostate;
  std::string words;
};

/// A new call goes at the end.
using Any = std::variant<Publish, Unpublish, Lookup, Spawn, ListJobs, ListRanks, Notify, Signal, Warn>;

}  // namespace pmi_call

/// A job's place among the other jobs of its DVM. Every Job that PmiServices gives has this extension.
class JobDetails : public Interface {
 public:
  static constexpr const char* extension_name = "muster.pmi.job_details.1";

  /// A number for the host that is the same in all jobs.
  virtual std::uint32_t node_id(std::uint32_t host) const = 0;
  /// Added to a local rank, it gives a number that no rank of another running job has on that host.
  virtual std::uint32_t first_node_rank(std::uint32_t host) const = 0;
  /// The first job of this job's family. A family is a job that the user started, and all that it has spawned.
  virtual JobId first_job() const = 0;
  /// How many ranks the family had started before this job.
  virtual std::uint32_t rank_offset() const = 0;
};

/// Every PmiServices that a daemon gives has this extension.
class ExtendedPmiServices : public PmiServices {
 public:
  static constexpr const char* extension_name = "muster.pmi.services.1";
  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }

  struct Program {
    std::vector<std::string> arguments;
    std::string directory;
    /// From --pset; empty for none.
    std::string process_set;
    /// The policies that placed its ranks, as --map-by, --rank-by and --bind-to take them.
    std::string map_by;
    std::string rank_by;
    std::string bind_to;
  };
  virtual Program program(std::uint32_t index) const = 0;
  /// The user has said that the ranks recover from the loss of others.
  virtual bool is_fault_tolerant() const = 0;
  /// The path of a file with this host's topology, devices included, in hwloc's XML. The daemon's first such request
  /// discovers the topology, which takes long. The request fails for a job whose hwloc variables differ from the
  /// daemon's.
  virtual void topology(Reply<std::string> reply) = 0;

  /// Takes an encoded pmi_call::Any, and replies with the encoded Answer.
  virtual void call(BytesView call, Reply<Bytes> reply) = 0;
  template <class Call>
  void ask(Call request, Reply<typename Call::Answer> reply) {
    call(encode(pmi_call::Any(std::move(request))), [reply = std::move(reply)](const Result<Bytes>& answer) {
      if (answer.ok()) {
        reply(decode<typename Call::Answer>(answer.value()));
      } else {
        reply(answer.error());
      }
    });
  }

  /// Hosts match the fences of one set of ranks by their order, and each series has an order of its own.
  /// entered_fence() and fence() use the series "". A rank that enters while a fence_in_series() is open counts as
  /// coming back to that fence, and not as entering the next.
  virtual void entered_series(Rank rank, const std::string& series, const std::vector<Participants>& who) = 0;
  /// As fence(), but no rank is blamed for missing this fence unless entered_series() has reported a rank that waits
  /// in it. So do not report the ranks that wait with a time limit.
  virtual void fence_in_series(const std::string& series, const std::vector<Participants>& who,
                               std::optional<Bytes> data, Reply<std::vector<Buffer>> reply) = 0;
  /// As fetch(), with a question for ExtendedPmiSession::answer().
  virtual void fetch_answer(RankName rank, Bytes question, Reply<Bytes> reply) = 0;
};

/// Derive from this extension instead of PmiSession to open and close asynchronously, and to hear of further events.
class ExtendedPmiSession : public PmiSession {
 public:
  static constexpr const char* extension_name = "muster.pmi.session.1";
  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }

  /// No rank is prepared until the session calls `done`, which it may do at once. It must call `done` after a failure
  /// too.
  virtual void open(Callback done) { done(); }  // NOLINT(*-value-param): overrides keep it
  /// Comes before exited(), for a rank whose status is 0. The session calls `done`, which it may do at once, when it
  /// has handled all that the rank sent, such as a finalize. Once the job has failed, the daemon neither asks nor
  /// waits.
  virtual void read_to_end(Rank /*rank*/, Callback done) { done(); }  // NOLINT(*-value-param)
  /// All local ranks are gone. The job ends here only when the session calls `done`, which it may do at once.
  virtual void close(Callback done) { done(); }  // NOLINT(*-value-param)
  /// Answers another host's fetch_answer().
  virtual void answer(Rank rank, BytesView /*question*/, const PmiServices::Reply<Bytes>& reply) {
    provide(rank, reply);
  }
  /// The event of a pmi_call::Notify.
  virtual void notified(BytesView /*event*/) {}
  /// Ranks of another job of a fault-tolerant family are gone.
  virtual void relatives_lost(JobId /*job*/, const IdSet& /*ranks*/) {}
};

}  // namespace muster
