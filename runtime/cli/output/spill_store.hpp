// Room for bytes: the first 256 KiB in memory, and the rest in a file of TMPDIR that has no name.
#pragma once

#include <cstdint>
#include <muster/bytes.hpp>
#include <muster/descriptor.hpp>
#include <utility>

namespace muster::cli {

class SpillStore {
 public:
  /// Returns the address of `size` new bytes. They take up room once they are written.
  std::uint64_t reserve(std::uint64_t size);
  /// These two stay within one reservation. They throw if the file fails.
  void write(std::uint64_t address, BytesView bytes);
  Bytes read(std::uint64_t address, std::size_t size) const;

 private:
  Bytes memory_;
  Descriptor file_;
  std::uint64_t end_ = 0;
};

}  // namespace muster::cli
