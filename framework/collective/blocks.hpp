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
  /// If only one block is not empty, `sole` is its member, and the payload is that very block. Otherwise the payload
  /// has the member, length and bytes of each block that is not empty.
  std::optional<Member> sole;
  Buffer payload;

  /// Throws if the payload is malformed, or has a block that `members` does not list.
  void check() const;
};

class Blocks {
 public:
  Blocks(std::uint32_t size, Member own, Buffer contribution);

  const IdSet& held() const { return held_; }
  /// Shares the payload, which must have passed check().
  void add(PackedBlocks packed);
  /// Copies no bytes for a single block, or for the same blocks as were last added or packed.
  const PackedBlocks& pack(const IdSet& members);
  /// All blocks in member order, or nothing if all are empty.
  std::vector<Buffer> take() { return std::move(contents_); }

 private:
  std::uint32_t size_;
  IdSet held_;
  std::vector<Buffer> contents_;  // empty until a block has bytes
  PackedBlocks last_;
};

}  // namespace muster::collective
