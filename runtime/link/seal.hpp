// The frames of a link, and the keys and counters that seal them.
//
//   kind (1 byte) | length of the header (4) | header | tag (16, not in a clear frame) | payload
//
// The header is encrypted with ChaCha20-Poly1305. The tag also covers the kind, both lengths and the frame's place
// among the sealed frames of its direction. It does not cover the payload's bytes.
#pragma once

#include <array>
#include <cstdint>

#include "framework/os/spool.hpp"

namespace muster::link {

enum class FrameKind : std::uint8_t { greeting, message, clear, region };

struct Frame {
  FrameKind kind;
  Bytes header;
  Payload payload;
};

class Seal {
 public:
  using Key = std::array<unsigned char, 32>;
  /// The most that a frame adds to its header and payload.
  static constexpr std::size_t overhead = 21;

  Seal(const Key& outgoing, const Key& incoming) : outgoing_{outgoing}, incoming_{incoming} {}

  /// All of the frame but its payload. Frames must be sent in the order in which they were wrapped.
  Bytes wrap(const Frame& frame);
  /// Throws if the frame is malformed, altered, repeated or out of order.
  Frame unwrap(Payload wire);

 private:
  struct Direction {
    Key key;
    std::uint64_t count = 0;
  };

  Direction outgoing_;
  Direction incoming_;
};

}  // namespace muster::link
