// Other hosts' requests for the data of this host's ranks. Each waits until the rank has committed the key.
#pragma once

#include <set>

#include "server_process.hpp"

namespace muster::pmix {

class Fetches {
 public:
  using Question = to_daemon::Fetch::Question;

  /// `exited` are the local ranks that have, now and later.
  Fetches(Loop& loop, ExtendedPmiServices& services, const IdSet& exited)
      : loop_(loop), services_(services), exited_(exited) {}

  void add(Rank rank, Question question, PmiServices::Reply<Bytes> reply);
  void serve_by(ServerProcess& server);
  /// The rank has made its first commit, or has exited.
  void review(Rank rank);
  /// The server has gone, and has left this.
  void inherit(to_server::Legacy legacy);

 private:
  struct Fetch {
    Rank rank = 0;
    Question question;
    PmiServices::Reply<Bytes> reply;
    Duration pause{};
    Handle next_try;
    Handle deadline;
    /// What the rank had committed at the last try.
    std::optional<Bytes> data;
  };
  using Waiting = std::shared_ptr<Fetch>;

  void attempt(const Waiting& fetch);
  void consider(const Waiting& fetch, to_server::Provided provided, bool was_last_chance);
  void conclude(Waiting fetch, const Error& if_no_data);

  Loop& loop_;
  ExtendedPmiServices& services_;
  const IdSet& exited_;
  ServerProcess* server_ = nullptr;
  std::optional<to_server::Legacy> legacy_;
  std::map<Rank, std::set<Waiting>> waiting_;
};

}  // namespace muster::pmix
