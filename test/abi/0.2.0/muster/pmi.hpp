// The pmi framework: serves the ranks' wire-up. All components serve at once.
//
// The contract suite enforces the rules below. Its ranks speak no protocol.
// - serve() returns a session for every job.
// - A rank that never makes contact runs as it would without the component.
// - prepare() only adds: it keeps the arguments, the directory, the user's variables and the descriptors.
// - A descriptor that prepare() adds is open, and gets a number above 2 that no other has.
// - For ranks that make no contact it only asks PmiServices questions, and has it do nothing. Only an open() may
//   do more, where a client could not be served otherwise.
// - Each provide() for a rank that has ended without data is answered once, with an error.
// - A session that is dropped leaves no descriptor open, even for a rank that was never launched.
// - An ExtendedPmiSession calls each `done` of open(), read_to_end() and close() once, also if no rank made contact.
#pragma once

#include <muster/component.hpp>
#include <muster/job.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster {

/// The ranks of one job that take part in a fence.
struct Participants {
  JobId job = 0;
  /// Empty for all ranks of the job.
  IdSet ranks;
};

struct NamedValue {
  std::string name;
  Bytes value;
};

struct SpawnProgram {
  std::vector<std::string> arguments;
  /// Laid over the parent job's environment.
  Environment environment;
  /// Empty for the parent's.
  std::string directory;
  std::uint32_t count = 1;
  /// As --host and --map-by take them; empty for the defaults.
  std::string hosts;
  std::string map_by;
};

/// What a daemon does for the pmi components of one job. Replies come once, from the loop, and never after the
/// PmiSession was dropped.
class PmiServices : public Interface {
 public:
  template <class Value>
  using Reply = std::function<void(Result<Value>)>;

  /// The operating system's numbers of a local rank's CPUs; empty if it is not bound.
  virtual IdSet cpus_of(Rank rank) const = 0;
  /// Whether this host has more ranks than CPUs.
  virtual bool oversubscribed() const = 0;
  /// Private folders that are removed with the job. They exist only after make_directories(), which throws if it fails.
  /// To have files in /dev/shm removed with the job too, even if the daemon is killed, put a symbolic link named
  /// NAME.remove into the scratch folder, with a glob pattern of those files as its target.
  virtual std::string scratch_directory() const = 0;
  virtual std::string shared_memory_directory() const = 0;
  virtual void make_directories() = 0;

  /// Call these three before answering the rank, since it may then exit at once. A rank that has initialized fails the
  /// job if it exits without finalizing.
  virtual void initialized(Rank rank) = 0;
  virtual void finalized(Rank rank) = 0;
  virtual void aborted(Rank rank, int code, const std::string& message) = 0;
  /// The wire-up itself has broken down. Ends the job.
  virtual void failed(const Error& why) = 0;
  /// Text for the rank's standard output or error.
  virtual void print(Rank rank, bool is_error, Bytes text) = 0;

  /// Call it when a local rank begins to wait in a fence. Muster needs this to find a fence that can never end.
  virtual void entered_fence(Rank rank, const std::vector<Participants>& who) = 0;
  /// Call it when all local participants have entered, even if the fence has no others. If there is data, the reply
  /// holds every host's data, in the order of the hosts' daemons. All hosts must agree on whether there is data.
  virtual void fence(const std::vector<Participants>& who, std::optional<Bytes> data,
                     Reply<std::vector<Buffer>> reply) = 0;
  /// A direct modex: gets the rank's data from provide() of the same component's PmiSession on the rank's host.
  virtual void fetch(RankName rank, Reply<Bytes> reply) = 0;

  /// Names shared by all jobs of the DVM. They last as long as the job that published them.
  /// Publishing a name that is taken fails.
  virtual void publish(NamedValue entry, Reply<std::monostate> reply) = 0;
  /// Publishes a value that is removed by the first lookup that finds it. One name may be offered several times, and
  /// lookups then get the values in that order.
  virtual void offer(NamedValue entry, Reply<std::monostate> reply) = 0;
  virtual void unpublish(std::string name, Reply<std::monostate> reply) = 0;
  /// Waits up to `patience` for the name to be published.
  virtual void lookup(std::string name, Duration patience, Reply<Bytes> reply) = 0;

  /// Replies once all of the new job's ranks have been started. The new job's components get `inheritance` from
  /// inheritance().
  virtual void spawn(Rank parent, std::vector<SpawnProgram> programs, std::vector<NamedValue> inheritance,
                     Reply<JobId> reply) = 0;
  virtual const std::vector<NamedValue>& inheritance() const = 0;
  /// Replies with the layout of any running job of the DVM.
  virtual void describe(JobId job, Reply<std::shared_ptr<const Job>> reply) = 0;
  virtual void list_jobs(Reply<IdSet> reply) = 0;

  struct RankStatus {
    Rank rank = 0;
    std::string host;
    std::string program;
    pid_t pid = 0;
    /// The exit status, once the rank has ended.
    std::optional<int> status;
  };
  virtual void list_ranks(JobId job, Reply<std::vector<RankStatus>> reply) = 0;
};

/// One job's wire-up on one host. It lasts until the job has ended on all hosts.
class PmiSession : public Interface {
 public:
  /// Adds what a local rank needs to make contact. Descriptors must stay open until launched().
  virtual void prepare(Rank rank, Command& command) = 0;
  virtual void launched(Rank /*rank*/) {}
  /// A local rank has exited: read what it has sent last, and report that to PmiServices before returning.
  virtual void exited(Rank /*rank*/) {}
  /// These ranks, of any host, are gone while the job goes on. Whatever waits for one of them must fail, now and later.
  virtual void ranks_lost(const IdSet& /*ranks*/) {}
  /// Answers another host's fetch(), once the local rank has committed its data.
  virtual void provide(Rank /*rank*/, const PmiServices::Reply<Bytes>& reply) {
    reply(Error("this wire-up protocol has no data to fetch"));
  }
};

class Pmi : public Component {
 public:
  static constexpr const char* framework = "pmi";
  static constexpr std::uint32_t framework_version = 1;

  /// Called for every job, MPI or not, so it must cost next to nothing. The arguments outlive the session.
  virtual std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) = 0;
};

}  // namespace muster
