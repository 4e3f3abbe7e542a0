#include "framework/collective/blocks.hpp"

#include <muster/codec.hpp>

namespace muster::collective {

namespace {

/// What one message can carry, with room left for its header.
constexpr std::size_t largest_payload = Connection::largest_message - (std::size_t{1} << 20);

template <class Visit>
void each_block(const PackedBlocks& packed, Visit visit) {
  if (packed.sole) return visit(*packed.sole, packed.payload.view());
  for (Reader reader(packed.payload.view()); !reader.rest().empty();) {
    const auto member = reader.read<Member>();
    visit(member, reader.read<BytesView>());
  }
}

}  // namespace

void PackedBlocks::check() const {
  each_block(*this, [this](Member member, BytesView /*bytes*/) {
    Reader::require(members.contains(member), "it has a block that it does not list");
  });
}

Blocks::Blocks(std::uint32_t size, Member own, Buffer contribution) : size_(size) {
  add({IdSet::of(own), own, std::move(contribution)});
}

void Blocks::add(PackedBlocks packed) {
  each_block(packed, [&](Member member, BytesView bytes) {
    if (bytes.empty() || held_.contains(member)) return;
    contents_.resize(size_);
    contents_[member] = packed.payload.slice(bytes.data() - packed.payload.data(), bytes.size());
  });
  held_.insert(packed.members);
  last_ = std::move(packed);
}

const PackedBlocks& Blocks::pack(const IdSet& members) {
  if (members == last_.members && last_.payload.size() <= largest_payload) return last_;
  std::vector<Member> filled;
  std::size_t bytes = 0;
  if (!contents_.empty()) {
    for (const Member member : members) {
      if (contents_[member].empty()) continue;
      filled.push_back(member);
      bytes += contents_[member].size() + 2 * (sizeof member + 1);
    }
  }
  if (bytes > largest_payload) {
    throw Error(concat("a collective needs a message of ", bytes, " bytes, and the limit is ", largest_payload),
                "contribute less at a time, or use --mca grpcomm ring, which sends one contribution a message");
  }
  if (filled.size() == 1) return last_ = {members, filled[0], contents_[filled[0]]};

  Writer writer;
  writer.reserve(bytes);
  for (const Member member : filled) writer.write(member, contents_[member].view());
  return last_ = {members, std::nullopt, Buffer(writer.take())};
}

}  // namespace muster::collective
