#include "runtime/overlay/sequencer.hpp"

namespace muster::overlay {

void Sequencer::receive(const protocol::Unicast& unicast, Payload payload) {
  const Key key{unicast.from, unicast.flow};
  std::uint64_t& delivered = flows_[key].delivered;
  if (unicast.number > delivered)
    early_.try_emplace({key, unicast.number}, Early{Bytes(unicast.body), payload.bytes()});
  if (unicast.number != delivered) return;

  ++delivered;
  deliver_(unicast.from, unicast.flow, unicast.body, std::move(payload));
  while (auto next = early_.extract({key, delivered})) {
    ++delivered;
    deliver_(key.first, key.second, next.mapped().body, std::move(next.mapped().payload));
  }
}

void Sequencer::forget(const IdSet& lost) {
  std::erase_if(early_, [&](const auto& entry) { return lost.contains(entry.first.first.first); });
}

}  // namespace muster::overlay
