#include "runtime/library/messaging/collectives.hpp"

namespace muster::library {

WorldCollectives::WorldCollectives(mca::Registry& registry, Driver& driver, Peers& peers, const Directory& directory)
    : driver_(driver),
      peers_(peers),
      membership_{
          .size = directory.size(),
          .index = directory.rank(),
          .send = [this](Rank to, Bytes header, const Buffer& payload) { send(to, std::move(header), payload); }},
      base_(registry) {}

std::shared_ptr<Promise> WorldCollectives::barrier() {
  auto promise = std::make_shared<Promise>(driver_);
  base_.barrier(membership_, fulfilling(promise, 0));
  return promise;
}

std::shared_ptr<Promise> WorldCollectives::broadcast(Rank root, Bytes data) {
  auto promise = std::make_shared<Promise>(driver_);
  base_.broadcast(membership_, root, Buffer(std::move(data)), fulfilling(promise, 1));
  return promise;
}

std::shared_ptr<Promise> WorldCollectives::allgather(Bytes data) {
  auto promise = std::make_shared<Promise>(driver_);
  base_.allgather(membership_, Buffer(std::move(data)), fulfilling(promise, membership_.size));
  return promise;
}

void WorldCollectives::send(Rank to, Bytes header, const Buffer& payload) {
  ++unsent_;
  peers_.send(to, CollectiveStep{std::move(header)}, lend(payload.view(), [this, payload] {
                if (--unsent_ > 0) return;
                for (auto& [promise, parts] : std::exchange(held_back_, {})) promise->fulfil(std::move(parts));
              }));
}

collective::Done WorldCollectives::fulfilling(const std::shared_ptr<Promise>& promise, std::size_t parts) {
  return [this, promise, parts](collective::Outcome outcome) {
    if (!outcome.ok()) return promise->fail(outcome.error());
    outcome.value().resize(parts);
    if (unsent_ == 0) return promise->fulfil(std::move(outcome.value()));
    held_back_.emplace_back(promise, std::move(outcome.value()));
  };
}

}  // namespace muster::library
