#include "pmix_session.hpp"

#include <pmix_version.h>

namespace muster::pmix {
namespace {

using to_server::Access;

/// Shorter than the time that the head waits for a job that it has killed.
constexpr std::chrono::milliseconds time_to_finalize{2500};
constexpr std::size_t most_bytes_of_news = std::size_t{16} << 20;

}  // namespace

PmixSession::PmixSession(HostState& host, const Job& job, ExtendedPmiServices& services)
    : host_(host),
      job_(job),
      services_(services),
      name_(job.name()),
      id_(job.id()),
      local_ranks_(job.ranks_on(job.local_host().value_or(0))),
      open_mpi_(job, services),
      direct_modex_(host.context.loop(), services, exited_) {
  host_.sessions[name_] = this;
  host_.fences.add_job(job, services);
}

PmixSession::~PmixSession() {
  if (relay_ && !calls_->is_plain) host_.spare.expect_more(library_);
  host_.sessions.erase(name_);
  host_.fences.remove_job(id_);
}

// ---- Before the ranks start

/// Open MPI finds the members of a process set by asking for each rank's program, which needs the full tables.
Tables PmixSession::tables(bool has_shared_store) const {
  const Tables by_size = host_.settings.table_limit.tables_for(job_, has_shared_store);
  for (std::uint32_t program = 0; by_size != Tables::full && program < job_.program_count(); ++program) {
    if (!services_.program(program).process_set.empty()) return Tables::full;
  }
  return by_size;
}

void PmixSession::open(Callback done) {
  const bool offers_shared_store = tables(true) == Tables::shared;
  if (host_.settings.relay != RelayUse::never && !offers_shared_store) return done();
  on_done_ = std::move(done);
  // Without the relay no greeting tells what the clients need, so they get the shared store and the topology in any
  // case.
  if (start_server(offers_shared_store) && host_.settings.relay == RelayUse::never) register_job(tables(true), true);
}

void PmixSession::call_done() {
  if (on_done_) std::exchange(on_done_, {})();
}

void PmixSession::prepare(Rank rank, Command& command) {
  if (environments_.empty()) {
    point_to_relay(rank, command.environment);
  } else {
    command.environment.overlay(environments_.at(local_ranks_.count_below(rank)));
  }
  // A client of release 3 lacks shmem2, and complains of that unless PMIX_MCA_gds is set. This value leaves out only a
  // store that is never offered.
  if (command.environment.get("PMIX_GDS_MODULE").value_or("").find("shmem2") != std::string::npos)
    command.environment.set_default("PMIX_MCA_gds", "^ds12");
  open_mpi_.add_to(command.environment, rank);
}

/// Empty if the daemon has no port.
Environment PmixSession::daemons_address() const {
  if (host_.port == 0) return {};
  Environment variables;
  const std::string address = concat(server_namespace, ".0;tcp4://127.0.0.1:", host_.port);
  for (const char* format : {"41", "4", "3", "21"}) variables.set(concat("PMIX_SERVER_URI", format), address);
  return variables;
}

/// What PMIx_server_setup_fork would set, if the server were running yet.
void PmixSession::point_to_relay(Rank rank, Environment& environment) const {
  environment.overlay(daemons_address());
  environment.set("PMIX_NAMESPACE", name_);
  environment.set("PMIX_RANK", concat(rank));
  environment.set("PMIX_HOSTNAME", job_.host_name(job_.host_of(rank)));
  environment.set("PMIX_VERSION", concat(PMIX_VERSION_MAJOR, '.', PMIX_VERSION_MINOR, '.', PMIX_VERSION_RELEASE));
  environment.set("PMIX_SECURITY_MODE", "native");
  environment.set("PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
  environment.set("PMIX_GDS_MODULE", "hash");
  environment.overlay(store_variables_);
}

// ---- The server

to_server::LibraryOptions PmixSession::library_options(const NamespaceLayout::Host& host,
                                                       bool offers_shared_store) const {
  const RelayUse relay = host_.settings.relay;
  return {.host_name = host.name,
          .node_id = host.node_id,
          .access = relay == RelayUse::never    ? Access::own_port
                    : relay == RelayUse::always ? Access::handover
                                                : Access::by_release,
          .directory = services_.scratch_directory(),
          .has_bound_ranks =
              std::ranges::any_of(local_ranks_, [this](Rank rank) { return !services_.cpus_of(rank).empty(); }),
          .offers_shared_store = offers_shared_store};
}

/// Returns false if the server could not be started.
bool PmixSession::start_server(bool offers_shared_store) {
  const NamespaceLayout::Host host = layout_of_host(job_, job_.local_host().value_or(0));
  library_ = library_options(host, offers_shared_store);
  try {
    services_.make_directories();
    budget_.emplace(std::bind_front(&PmixSession::fail, this));
    server_.emplace(host_.context, host_.spare.server_for(library_), *budget_, host_.settings.patience,
                    ServerProcess::Handlers{std::bind_front(&PmixSession::take_call, this),
                                            std::bind_front(&PmixSession::fail, this)});
  } catch (const Error& error) {
    fail(Error(concat("cannot start the PMIx server: ", error.what()), error.remedy()));
    return false;
  }
  calls_.emplace(job_, services_, host_.fences, host_.settings.table_limit, *server_);

  const RelayUse relay = host_.settings.relay;
  if (relay == RelayUse::never) switch_to_plain_path();
  to_server::Start order{.job = name_, .host = host, .directory = services_.scratch_directory(), .library = library_};
  server_->start(std::move(order), [=, this](LibpmixRelease release) {
    if (relay == RelayUse::where_tested && !release.suits_relay()) switch_to_plain_path();
    if (offers_shared_store && relay != RelayUse::never) offer_shared_store(release);
  });
  return true;
}

/// The clients of release 4 open the job's store before they connect. Later ones learn of it from the server.
void PmixSession::offer_shared_store(LibpmixRelease release) {
  if (!release.is_before(5)) {
    store_variables_.set("PMIX_GDS_MODULE", "shmem2,hash");
    return call_done();
  }
  server_->register_job(registration(Tables::shared), [this](const std::vector<Environment>& environments) {
    for (const std::string& entry : environments.front().entries) {
      if (entry.starts_with("PMIX_GDS_") || entry.starts_with("PMIX_DSTORE_"))
        store_variables_.entries.push_back(entry);
    }
    has_open_store_ = true;
    call_done();
  });
}

to_server::Register PmixSession::registration(Tables tables) const {
  to_server::Register order{.job = host_.settings.table_limit.layout_of(job_, tables),
                            .oversubscribed = services_.oversubscribed()};
  for (std::uint32_t program = 0; program < job_.program_count(); ++program)
    order.programs.push_back(services_.program(program));
  for (const Rank rank : local_ranks_) order.cpus.push_back(services_.cpus_of(rank));
  return order;
}

/// Only the first call counts, so the first client's needs decide what all clients are told.
void PmixSession::register_job(Tables tables, bool gives_topology) {
  if (std::exchange(is_in_use_, true)) return;
  if (has_open_store_ && tables == Tables::shared) return begin_serving();
  auto send = [this, tables](const Result<std::string>& topology) {
    auto order = registration(tables);
    if (topology.ok()) order.topology_file = topology.value();
    server_->register_job(std::move(order), [this](std::vector<Environment> environments) {
      if (host_.settings.relay == RelayUse::never) environments_ = std::move(environments);
      begin_serving();
    });
  };
  if (gives_topology) {
    services_.topology(send);
  } else {
    send(std::string());
  }
}

void PmixSession::begin_serving() {
  server_->begin_serving();
  for (const auto& news : std::exchange(news_, {})) server_->tell(news);
  direct_modex_.serve_by(*server_);
  call_done();
}

void PmixSession::fail(const Error& why) {
  if (is_server_needed_ || host_.settings.relay == RelayUse::never) {
    services_.failed(why);
  } else if (!early_failure_) {
    early_failure_ = why;
  }
  call_done();
}

/// Returns false if the job has failed for want of a server.
bool PmixSession::need_server() {
  is_server_needed_ = true;
  if (!early_failure_) return server_ || start_server(false);
  fail(*early_failure_);
  return false;
}

bool PmixSession::fail_if_in_use(const Error& why) {
  if (is_in_use_) fail(why);
  return is_in_use_;
}

void PmixSession::take_call(Tag tag, const to_daemon::Message& call, const Buffer& payload) {
  auto serve = [&](const auto& one) {
    if constexpr (requires { calls_->serve(tag, one, payload); }) calls_->serve(tag, one, payload);
  };
  std::visit(serve, call);
  if (const auto* news = std::get_if<to_daemon::ClientNews>(&call)) take_news(*news);
  const auto* fetch = std::get_if<to_daemon::DirectModex>(&call);
  if (relay_ && fetch != nullptr && fetch->rank.job == id_) relay_->note_direct_modex(fetch->rank.rank);
}

void PmixSession::take_news(const to_daemon::ClientNews& news) {
  if (news.kind == to_daemon::ClientNews::Kind::committed) return direct_modex_.retry(news.rank);
  has_had_client_ = true;
  // For its own clients the relay has reported this already. That is sooner, and a client does not wait long for the
  // answer to a finalize.
  if (!relay_ || !relay_->has_served(news.rank)) report(news);
  if (departures_) departures_->take_news_of(news.rank);
}

void PmixSession::report(const to_daemon::ClientNews& news) {
  using enum to_daemon::ClientNews::Kind;
  if (news.kind == connected) services_.initialized(news.rank);
  if (news.kind == finalized) services_.finalized(news.rank);
  if (news.kind == dropped) dropped_.insert(news.rank);
  // Only the relay sees whether the program enters a fence that would hang; see Relay::route().
  if (dropped_.contains(news.rank) && calls_->is_connected(news.rank))
    warn(services_, "a rank runs another PMIx program after one that left without finalizing, and may hang");
}

/// libpmix keeps events for the clients that come later. Until it runs, they are kept here.
void PmixSession::tell_server(to_server::Message news, std::size_t size) {
  if (server_ && server_->is_serving()) return server_->tell(news);
  if (exited_ == local_ranks_) return;
  const std::size_t cost = std::holds_alternative<to_server::Lost>(news) ? 0 : size + Budget::item_cost;
  if (news_bytes_ + cost > most_bytes_of_news)
    return warn(services_, "ranks that have not called PMIx_Init yet will miss events: more than 16 MiB wait");
  news_bytes_ += cost;
  news_.push_back(std::move(news));
}

// ---- Clients

void PmixSession::admit(Descriptor socket, ClientGreeting greeting) {
  if (!local_ranks_.contains(greeting.name.rank))
    throw Error(concat("rank ", greeting.name.rank, " is not on this host"));
  if (!need_server()) return;
  const Tables told = tables(greeting.has_shared_store);
  // From release 5 on, PMIx_Init discovers the hardware unless it is given the topology.
  register_job(told, !greeting.release.is_before(5));
  if (!relay_) {
    relay_.emplace(host_.context, job_, services_, host_.fences, *budget_, *server_, exited_, told);
    if (calls_->is_plain) relay_->pass_through();
  }
  relay_->admit(std::move(socket), std::move(greeting));
}

void PmixSession::admit_unknown(Descriptor socket) {
  if (!need_server()) return;
  register_job(tables(true), true);
  switch_to_plain_path();
  server_->hand_over(std::move(socket));
}

/// libpmix waits for all local ranks of a fence, so the relay cannot hold the requests of some.
void PmixSession::switch_to_plain_path() {
  if (std::exchange(calls_->is_plain, true)) return;
  host_.context.log().at(verbosity::choice, "job ", id_, " takes the plain path to libpmix");
  departures_.emplace(host_.context.loop(), *server_, *calls_, exited_, daemons_address());
  if (relay_) relay_->pass_through();
}

/// The relay needs no time: exited() reads what the rank has left in its socket.
void PmixSession::read_to_end(Rank rank, Callback done) {
  if (!departures_ || (relay_ && relay_->has_served(rank))) return done();
  server_->catch_up();
  departures_->await_disconnection(rank, std::move(done));
}

void PmixSession::exited(Rank rank) {
  if (relay_) relay_->catch_up(rank);
  if (server_) server_->catch_up();
  exited_.insert(rank);
  if (relay_) relay_->give_up_gets(rank);
  direct_modex_.retry(rank);
  if (departures_) departures_->review();
}

void PmixSession::close(Callback done) {
  on_done_ = {};  // The job may have been ended while this was opening.
  const bool may_have_cleanup = has_had_client_ && (calls_->is_plain || (relay_ && relay_->has_seen_job_control()));
  if (!may_have_cleanup || !server_->is_serving()) return done();
  on_done_ = std::move(done);
  auto conclude = [this](const Result<Buffer>& modex) {
    finalize_timer_.reset();
    server_->end();
    direct_modex_.serve_from(modex.ok() ? decode<to_server::FinalModex>(modex.value().view())
                                        : to_server::FinalModex());
    call_done();
  };
  server_->call(to_server::Finalize{}, conclude);
  finalize_timer_ = host_.context.loop().after(time_to_finalize, [this, conclude] {
    warn(services_, "files that the ranks had registered for removal may stay behind");
    conclude(Error("the server has not retired"));
  });
}

// ---- News from other hosts

void PmixSession::ranks_lost(const IdSet& ranks) {
  relatives_lost(id_, ranks);
  host_.fences.ranks_lost(id_, ranks);
}

void PmixSession::relatives_lost(JobId job, const IdSet& ranks) {
  tell_server(to_server::Lost{job, ranks, services_.is_fault_tolerant()});
}

void PmixSession::notified(BytesView event) { tell_server(to_server::Event{Bytes(event)}, event.size()); }

void PmixSession::provide(Rank rank, const PmiServices::Reply<Bytes>& reply) {
  answer(rank, encode(DirectModexServer::Query()), reply);
}

void PmixSession::answer(Rank rank, BytesView question, const PmiServices::Reply<Bytes>& reply) {
  if (!local_ranks_.contains(rank)) return reply(Error(concat("rank ", rank, " is not on this host")));
  direct_modex_.add(rank, decode<DirectModexServer::Query>(question), reply);
}

}  // namespace muster::pmix
