// PMIx, which Open MPI speaks. A job that never connects costs its ranks' variables and nothing else.
//
//   rank ──tcp── Listener, then Client and Relay in the daemon ──unix── libpmix in the job's ServerProcess
#include <pmix_version.h>

#include "listener.hpp"
#include "relay.hpp"

namespace muster::pmix {
namespace {

constexpr std::array parameters{Parameter{.name = "timeout",
                                          .type = Parameter::Type::duration,
                                          .default_value = "60s",
                                          .help = "How long libpmix may fail to respond before its job is ended",
                                          .level = 6,
                                          .minimum = 100'000}};

class Session;

/// What all of a daemon's jobs share.
struct Host {
  Context& context;
  Fences fences;
  std::map<std::string, Session*> sessions;  // by their jobs' names
};

class Session final : public PmiSession {
 public:
  Session(Host& host, std::uint16_t port, const Job& job, PmiServices& services)
      : host_(host), port_(port), job_(job), name_(job.name()), id_(job.id()), services_(services) {
    host_.sessions[name_] = this;
    host_.fences.add_job(job, services);
  }

  ~Session() override {
    host_.sessions.erase(name_);
    relay_.reset();
    host_.fences.remove_job(id_);
  }

  void prepare(Rank rank, Command& command) override {
    tell_of_server(rank, command.environment);
    tell_open_mpi(command.environment);
  }

  void admit(Descriptor socket, Greeting greeting) {
    if (!is_local(greeting.name.rank)) throw Error(concat("rank ", greeting.name.rank, " is not on this host"));
    try {
      if (!relay_) {
        relay_.emplace(host_.context, host_.context.parameters().duration(parameters[0]), job_, services_, host_.fences,
                       commits_, [this](Rank rank) { committed(rank); });
        relay_->announce_lost(host_.fences.lost_ranks(id_));
      }
    } catch (const Error& error) {
      return services_.failed(Error(concat("cannot start the PMIx server: ", error.what()), error.remedy()));
    }
    relay_->admit(std::move(socket), std::move(greeting));
  }

  bool fail_if_in_use(const Error& why) {
    if (relay_) services_.failed(why);
    return relay_.has_value();
  }

  void exited(Rank rank) override {
    if (relay_) relay_->catch_up(rank);
    if (commits_.made.contains(rank)) return;
    commits_.never.insert(rank);
    if (relay_) relay_->give_up_gets();
    resume_fetches(rank);
  }

  void ranks_lost(const IdSet& ranks) override {
    if (relay_) relay_->announce_lost(ranks);
    host_.fences.ranks_lost(id_, ranks);
  }

  void provide(Rank rank, const PmiServices::Reply<Bytes>& reply) override {
    if (relay_ && commits_.made.contains(rank)) return relay_->provide(rank, reply);
    if (!is_local(rank) || commits_.never.contains(rank)) return reply(Error(concat("rank ", rank, " left no data")));
    fetches_[rank].push_back(reply);
  }

 private:
  bool is_local(Rank rank) const { return rank < job_.size() && job_.host_of(rank) == job_.local_host(); }

  /// What PMIx_server_setup_fork would set, if the server were running yet.
  void tell_of_server(Rank rank, Environment& environment) const {
    const std::string address = concat(server_namespace, ".0;tcp4://127.0.0.1:", port_);
    for (const char* dialect : {"41", "4", "3", "21"}) environment.set(concat("PMIX_SERVER_URI", dialect), address);
    environment.set("PMIX_NAMESPACE", name_);
    environment.set("PMIX_RANK", concat(rank));
    environment.set("PMIX_HOSTNAME", job_.host_name(job_.host_of(rank)));
    environment.set("PMIX_VERSION", concat(PMIX_VERSION_MAJOR, '.', PMIX_VERSION_MINOR, '.', PMIX_VERSION_RELEASE));
    environment.set("PMIX_SECURITY_MODE", "native");
    environment.set("PMIX_GDS_MODULE", "hash");
    environment.set("PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
  }

  void tell_open_mpi(Environment& environment) const {
    // Without these, release 4 runs each rank as a world of its own, and works out a binding that it does not use.
    environment.set_default("OMPI_MCA_schizo", "ompi");
    environment.set_default("OMPI_MCA_orte_bound_at_launch", "1");
    if (services_.oversubscribed()) environment.set_default("OMPI_MCA_mpi_oversubscribe", "1");
    // There the segments go with the job, even if it is killed.
    for (const char* name : {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory"})
      environment.set_default(name, services_.shared_memory_directory());
  }

  void committed(Rank rank) {
    commits_.made.insert(rank);
    resume_fetches(rank);
  }

  void resume_fetches(Rank rank) {
    if (const auto waiting = fetches_.extract(rank)) {
      for (const auto& reply : waiting.mapped()) provide(rank, reply);
    }
  }

  Host& host_;
  std::uint16_t port_;
  const Job& job_;
  std::string name_;
  JobId id_;
  PmiServices& services_;
  Commits commits_;
  std::map<Rank, std::vector<PmiServices::Reply<Bytes>>> fetches_;  // that wait for a commit
  std::optional<Relay> relay_;
};

class Pmix final : public Pmi {
 public:
  explicit Pmix(Context& context) : host_{context} {}

  Refusal unavailable() override {
    try {
      listener();
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<PmiSession> serve(const Job& job, PmiServices& services) override {
    return std::make_unique<Session>(host_, listener().port(), job, services);
  }

 private:
  Listener& listener() {
    if (!listener_)
      listener_.emplace(host_.context, std::bind_front(&Pmix::admit, this), std::bind_front(&Pmix::fail_users, this));
    return *listener_;
  }

  void admit(Descriptor socket, Greeting greeting) {
    const auto session = host_.sessions.find(greeting.name.job);
    if (session == host_.sessions.end()) throw Error("it names no job on this host");
    session->second->admit(std::move(socket), std::move(greeting));
  }

  /// Which job the client belongs to cannot be known.
  void fail_users(const Error& why) {
    bool is_reported = false;
    for (const auto& [name, session] : host_.sessions) is_reported |= session->fail_if_in_use(why);
    if (!is_reported) host_.context.log().warn(why.what(), "; ", why.remedy());
  }

  Host host_;
  std::optional<Listener> listener_;
};

}  // namespace
}  // namespace muster::pmix

MUSTER_COMPONENT(pmi, pmix, muster::pmix::Pmix, .priority = 20, .summary = "serves PMIx, which Open MPI speaks",
                 .parameters = muster::pmix::parameters);
