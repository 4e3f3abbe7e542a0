#include "framework/collective/message.hpp"

#include <muster/codec.hpp>

#include "framework/collective/blocks.hpp"

namespace muster::collective {

std::string Choice::purpose() const {
  const std::string what = kind == Collective::allgather ? "an allgather"
                           : kind == Collective::barrier ? "a barrier"
                                                         : concat("a broadcast from ", root);
  return concat(what, " among ", size);
}

Message Message::parse(BytesView header, Buffer payload) {
  Message message{decode<Header>(header), std::move(payload)};
  const Choice& choice = message.header.choice;
  Reader::require(choice.kind <= Collective::broadcast, "its operation is unknown");
  Reader::require(message.header.sender < choice.size, "its sender is no member");
  if (const auto* step = std::get_if<Step>(&message.header.body)) {
    Reader::require(choice.has_step(step->number), "its step is impossible");
    Reader::require(step->members.count_below(choice.size) == step->members.size(), "a block is no member's");
    PackedBlocks{step->members, step->sole, message.payload}.check();
  }
  return message;
}

std::size_t Message::footprint() const {
  const auto* step = std::get_if<Step>(&header.body);
  const std::size_t ranges = step != nullptr ? step->members.ranges().size() : 0;
  return 2 * sizeof(Message) + header.choice.component.size() + ranges * sizeof(IdSet::Range) + payload.size();
}

Bytes encode_header(const Header& header) { return encode(header); }

}  // namespace muster::collective
