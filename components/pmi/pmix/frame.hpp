// How libpmix frames messages. The daemon and its server process frame theirs in the same way.
#pragma once

#include <arpa/inet.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <muster/bytes.hpp>

namespace muster::pmix {

/// Pairs a reply with its request.
using Tag = std::uint32_t;

struct FrameHeader {
  /// Three words, and a fourth as padding on 64-bit systems.
  using Words = std::array<std::uint32_t, sizeof(std::size_t) == 8 ? 4 : 3>;
  static constexpr std::size_t size = sizeof(Words);

  Tag tag = 0;
  std::uint32_t length = 0;

  /// `bytes` holds at least `size`.
  static FrameHeader parse(BytesView bytes) {
    Words words{};
    std::memcpy(words.data(), bytes.data(), size);
    return {ntohl(words[1]), ntohl(words[2])};
  }

  Bytes to_bytes() const {
    const Words words{0, htonl(tag), htonl(length)};
    return {reinterpret_cast<const char*>(words.data()), size};
  }
};

}  // namespace muster::pmix
