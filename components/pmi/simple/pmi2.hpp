// The PMI-2 protocol, as Slurm's libpmi2 and MPICH speak it.
#pragma once

#include "rank_socket.hpp"
#include "server.hpp"

namespace muster::simple {

/// Throws if the request breaks the protocol.
void serve_pmi2(Server& server, Rank rank, const SimpleRequest& request, RankSocket& socket);

}  // namespace muster::simple
