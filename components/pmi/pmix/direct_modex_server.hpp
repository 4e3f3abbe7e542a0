// Serves the direct modex: other hosts' requests for the data of this host's ranks. Each such fetch waits until the
// rank has committed the key that it asks for.
#pragma once

#include <set>

#include "server_process.hpp"

namespace muster::pmix {

class DirectModexServer {
 public:
  using Query = to_daemon::DirectModex::Query;

  /// `exited` is the session's set of the local ranks that have exited, and goes on growing.
  DirectModexServer(Loop& loop, ExtendedPmiServices& services, const IdSet& exited)
      : loop_(loop), services_(services), exited_(exited) {}

  void add(Rank rank, Query query, PmiServices::Reply<Bytes> reply);
  void serve_by(ServerProcess& server);
  /// The rank has made its first commit, or has exited.
  void retry(Rank rank);
  /// The server has finalized, and all fetches are answered from the data that it has left.
  void serve_from(to_server::FinalModex modex);

 private:
  struct Fetch {
    Rank rank = 0;
    Query query;
    PmiServices::Reply<Bytes> reply;
    Duration pause{};
    Handle next_try;
    Handle deadline;
    /// What the rank had committed at the last try.
    std::optional<Bytes> data;
  };
  using FetchPointer = std::shared_ptr<Fetch>;

  void attempt(const FetchPointer& fetch);
  void take_modex(const FetchPointer& fetch, to_server::Modex modex, bool had_exited);
  void conclude(FetchPointer fetch, const Error& if_no_data);

  Loop& loop_;
  ExtendedPmiServices& services_;
  const IdSet& exited_;
  ServerProcess* server_ = nullptr;
  std::optional<to_server::FinalModex> final_modex_;
  std::map<Rank, std::set<FetchPointer>> waiting_;
};

}  // namespace muster::pmix
