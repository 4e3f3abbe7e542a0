// The PMI-1 protocol, version 1.1.
#pragma once

#include "rank_socket.hpp"
#include "server.hpp"

namespace muster::simple {

class Pmi1 {
 public:
  explicit Pmi1(Server& server) : server_(server) {}

  /// Throws if the request breaks the protocol.
  void serve(Rank rank, const SimpleRequest& request, RankSocket& socket);

 private:
  struct UnfinishedSpawn {
    pmi_call::Spawn spawn;
    std::size_t bytes = 0;
  };

  void initialize(Rank rank, std::int64_t version, RankSocket& socket);
  void enter_barrier(Rank rank, const SimpleRequest& request, RankSocket& socket);
  void spawn(Rank rank, const SimpleRequest& part, RankSocket& socket);
  std::string fact(Rank rank, const std::string& command) const;

  Server& server_;
  std::map<Rank, UnfinishedSpawn> spawns_;
  std::size_t bytes_to_spawn_ = 0;
};

}  // namespace muster::simple
