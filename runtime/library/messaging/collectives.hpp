// Barrier, broadcast and allgather of all ranks, on the base that the daemons use too.
#pragma once

#include "framework/collective/collectives.hpp"
#include "runtime/library/messaging/peers.hpp"
#include "runtime/library/progress/promise.hpp"

namespace muster::library {

/// An operation completes only once this rank's messages have left. The application may then stop making progress, to
/// compute or to call MPI, and hold up no other rank.
class WorldCollectives {
 public:
  WorldCollectives(mca::Registry& registry, Driver& driver, Peers& peers, const Directory& directory);

  std::shared_ptr<Promise> barrier();
  std::shared_ptr<Promise> broadcast(Rank root, Bytes data);
  std::shared_ptr<Promise> allgather(Bytes data);

  void arrive(const CollectiveStep& step, Buffer payload) { base_.receive(step.header, std::move(payload)); }
  void peer_gone(Rank rank, const Error& why) { base_.lose(membership_.group, rank, why); }

 private:
  void send(Rank to, Bytes header, const Buffer& payload);
  collective::Done fulfilling(const std::shared_ptr<Promise>& promise, std::size_t parts);

  Driver& driver_;
  Peers& peers_;
  collective::Membership membership_;
  collective::Collectives base_;
  std::size_t unsent_ = 0;
  std::vector<std::pair<std::shared_ptr<Promise>, std::vector<Buffer>>> held_back_;
};

}  // namespace muster::library
