// One job's PMIx on this host: when its server starts, and by which path each client reaches it.
#pragma once

#include "departures.hpp"
#include "direct_modex_server.hpp"
#include "open_mpi.hpp"
#include "relay.hpp"
#include "spare_server.hpp"

namespace muster::pmix {

enum class RelayUse : std::uint8_t { where_tested, always, never };

struct PmixSettings {
  RelayUse relay;
  Duration patience;
  TableLimit table_limit;
};

class PmixSession final : public ExtendedPmiSession {
 public:
  /// What all of a daemon's jobs share.
  struct HostState {
    Context& context;
    PmixSettings settings;
    LocalFences fences{context.loop()};
    SpareServer spare{context};
    /// The port of the daemon's RankListener; 0 if the relay is never used.
    std::uint16_t port = 0;
    std::map<std::string, PmixSession*, std::less<>> sessions;  // by their jobs' names
  };

  PmixSession(HostState& host, const Job& job, ExtendedPmiServices& services);
  ~PmixSession() override;

  /// Both throw to refuse the client. admit_unknown() is for a client that is to reach libpmix past the relay, and
  /// whose greeting is still unread in its socket.
  void admit(Descriptor socket, ClientGreeting greeting);
  void admit_unknown(Descriptor socket);
  /// Whether a client with this rank's name can only be the server's stand-in for it; see server/clients.cpp.
  bool has_departed(Rank rank) const { return departures_ && exited_.contains(rank); }
  /// Fails the job if it uses PMIx, and returns whether it does.
  bool fail_if_in_use(const Error& why);

  void open(Callback done) override;
  void prepare(Rank rank, Command& command) override;
  void exited(Rank rank) override;
  void read_to_end(Rank rank, Callback done) override;
  void close(Callback done) override;

  void ranks_lost(const IdSet& ranks) override;
  void relatives_lost(JobId job, const IdSet& ranks) override;
  void notified(BytesView event) override;
  void provide(Rank rank, const PmiServices::Reply<Bytes>& reply) override;
  void answer(Rank rank, BytesView question, const PmiServices::Reply<Bytes>& reply) override;

 private:
  Tables tables(bool has_shared_store) const;
  Environment daemons_address() const;
  void point_to_relay(Rank rank, Environment& environment) const;
  to_server::LibraryOptions library_options(const NamespaceLayout::Host& host, bool offers_shared_store) const;
  bool start_server(bool offers_shared_store);
  bool need_server();
  void offer_shared_store(LibpmixRelease release);
  to_server::Register registration(Tables tables) const;
  void register_job(Tables tables, bool gives_topology);
  void begin_serving();
  void call_done();
  void take_call(Tag tag, const to_daemon::Message& call, const Buffer& payload);
  void take_news(const to_daemon::ClientNews& news);
  void report(const to_daemon::ClientNews& news);
  void tell_server(to_server::Message news, std::size_t size = 0);
  void switch_to_plain_path();
  void fail(const Error& why);

  HostState& host_;
  const Job& job_;
  ExtendedPmiServices& services_;
  std::string name_;
  JobId id_;
  IdSet local_ranks_;
  IdSet exited_;
  /// On the plain path: the ranks of which a client has gone without finalizing.
  IdSet dropped_;
  OpenMpiVariables open_mpi_;
  /// With libpmix's own port: what it wants each local rank to have.
  std::vector<Environment> environments_;
  Environment store_variables_;
  /// The `done` of open() or close(), until it is called.
  Callback on_done_;
  Handle finalize_timer_;

  to_server::LibraryOptions library_;
  std::optional<Budget> budget_;
  std::optional<ServerProcess> server_;
  std::optional<ServerCalls> calls_;
  std::optional<Relay> relay_;
  DirectModexServer direct_modex_;
  /// Events and lost ranks, kept until the server starts. Only the events count against the limit.
  std::vector<to_server::Message> news_;
  std::size_t news_bytes_ = 0;
  std::optional<Departures> departures_;
  /// The failure of a server that was started in advance. It fails only a job that turns out to use PMIx.
  std::optional<Error> early_failure_;
  bool is_server_needed_ = false;
  bool is_in_use_ = false;
  /// The job was registered in advance, so that libpmix 4 has its shared store open before any client starts.
  bool has_open_store_ = false;
  bool has_had_client_ = false;
};

}  // namespace muster::pmix
