// The contributions that one member holds, and their form on the wire. Empty ones take no room in either.
#pragma once

#include <muster/bytes.hpp>
#include <muster/grpcomm.hpp>
#include <optional>
#include <vector>

namespace muster::collective {

/// Some blocks, ready to travel.
struct PackedBlocks {
  IdSet members;
  /// If just one block has bytes, its number, and then the payload is that very block. Otherwise the payload has the
  /// number, length and bytes of each such block.
  std::optional<Member> sole;
  Buffer payload;

  /// Throws if the payload is not what the rest says.
  void check() const;
};

class Blocks {
 public:
  Blocks(std::uint32_t size, Member own, Buffer contribution);

  const IdSet& held() const { return held_; }
  /// Shares the bytes of a parcel that was checked.
  void add(PackedBlocks packed);
  /// Copies no bytes for a single block, or for the same blocks as were last added or packed.
  const PackedBlocks& pack(const IdSet& members);
  /// All of them in member order, or nothing if all are empty.
  std::vector<Buffer> take() { return std::move(contents_); }

 private:
  std::uint32_t size_;
  IdSet held_;
  std::vector<Buffer> contents_;  // empty until a block has bytes
  PackedBlocks last_;
};

}  // namespace muster::collective
