// Test data in which a lost, repeated or misplaced stretch shows.
#pragma once

#include <cstdint>
#include <muster/bytes.hpp>

namespace muster::test {

/// The same for the same size, and different for another.
inline Bytes pattern(std::size_t size) {
  // Repeats with a prime period, which no buffer's size is a multiple of.
  constexpr std::size_t period = 4099;
  Bytes bytes;
  for (std::uint64_t state = size; bytes.size() < std::min(size, period);) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    bytes += static_cast<char>(state >> 56);
  }
  while (bytes.size() < size) bytes.append(bytes, 0, size - bytes.size());
  return bytes;
}

}  // namespace muster::test
