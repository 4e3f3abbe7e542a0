// What two verbs connections say to each other. Each packet is one SEND: this header, and perhaps data.
//
// A message is a `begin`, and then `more` and `offer` packets until it is complete. `more` is the eager protocol, which
// copies, and `offer` the rendezvous. The receiver of an offer fetches the bytes by RDMA READ, straight into the
// message, and answers `taken`; or `declined`, if it cannot register its memory, and then they come as `more`. The
// sender waits for that answer, which keeps all data in order.
#pragma once

#include <endian.h>

#include <cstdint>
#include <muster/bytes.hpp>

namespace muster::verbs {

/// Sent in a connect request. It must change with the packets, and with the number and size of the receive buffers.
inline constexpr BytesView wire_format = "muster-verbs-1";

struct Packet {
  enum class Kind : std::uint8_t { credit, begin, more, offer, taken, declined, notice };

  Kind kind{};
  /// The receive buffers that the sender has posted again since its last packet.
  std::uint8_t credits = 0;
  std::uint16_t unused = 0;
  /// An offer's remote key.
  std::uint32_t key = 0;
  /// An offer's address, or a notice's region.
  std::uint64_t place = 0;
  /// The length of a message or an offer, or a notice's value.
  std::uint64_t number = 0;

  /// Whether it only responds to the peer, and carries nothing of this end's.
  bool is_answer() const { return kind == Kind::credit || kind == Kind::taken || kind == Kind::declined; }
  /// From host order to the wire's, which is little-endian, or back.
  Packet reordered() const { return {kind, credits, 0, htole32(key), htole64(place), htole64(number)}; }
};

/// Memory at the peer.
struct Remote {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
};

}  // namespace muster::verbs
