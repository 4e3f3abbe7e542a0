#include "framework/job/rank_map.hpp"

#include <algorithm>
#include <muster/rmaps.hpp>

namespace muster {

namespace {

// On the wire a block's first host carries two flags, which tell whether its other numbers follow or are 1.
constexpr std::uint32_t several_hosts = 1;
constexpr std::uint32_t several_each = 2;
constexpr std::uint32_t flag_bits = 2;

}  // namespace

std::vector<RankMap::Block> RankMap::blocks_of(std::span<const std::uint32_t> hosts) {
  std::vector<Block> blocks;
  for (std::size_t rank = 0, end = 0; rank < hosts.size(); rank = end) {
    while (end < hosts.size() && hosts[end] == hosts[rank]) ++end;
    const auto each = static_cast<std::uint32_t>(end - rank);
    if (!blocks.empty() && blocks.back().each == each &&
        blocks.back().first_host + blocks.back().hosts == hosts[rank]) {
      ++blocks.back().hosts;
    } else {
      blocks.push_back({hosts[rank], 1, each});
    }
  }
  return blocks;
}

RankMap::RankMap(std::span<const std::uint32_t> hosts, BindingTable bindings) : bindings_(std::move(bindings)) {
  const std::vector<Block> all = blocks_of(hosts);
  const std::span blocks(all);
  // A round can only end where the host that it began with comes up again.
  std::vector<std::size_t> comes_again(blocks.size());
  std::vector<std::size_t> seen_at(host_count(), blocks.size());
  for (std::size_t at = blocks.size(); at-- > 0;) comes_again[at] = std::exchange(seen_at[blocks[at].first_host], at);

  std::size_t done = 0;
  for (std::size_t at = 0; at < blocks.size();) {
    const std::size_t period = comes_again[at] - at;
    const auto next_round = blocks.subspan(comes_again[at]);
    const auto repeated =
        static_cast<std::size_t>(std::ranges::mismatch(next_round, blocks.subspan(at)).in1 - next_round.begin());
    if (repeated < period) {
      at += repeated + 1;
      continue;
    }
    const std::size_t rounds = 1 + repeated / period;
    add_cycle(blocks.subspan(done, at - done), 1);
    add_cycle(blocks.subspan(at, period), static_cast<std::uint32_t>(rounds));
    done = at += rounds * period;
  }
  add_cycle(blocks.subspan(done), 1);
  index_hosts();
}

void RankMap::add_cycle(std::span<const Block> blocks, std::uint32_t rounds) {
  if (blocks.empty()) return;
  Cycle cycle{.first_rank = size(), .rounds = rounds, .blocks = static_cast<std::uint32_t>(blocks.size())};
  for (const Block block : blocks) {
    const std::uint64_t ranks = std::uint64_t{block.hosts} * block.each;
    Reader::require(ranks > 0 && rounds > 0 && cycle.period + ranks <= (max_ranks - cycle.first_rank) / rounds,
                    "a map has an impossible number of ranks");
    entries_.push_back({block, cycle.first_rank + cycle.period, static_cast<std::uint32_t>(cycles_.size())});
    cycle.period += static_cast<std::uint32_t>(ranks);
  }
  cycles_.push_back(cycle);
}

void RankMap::index_hosts() {
  by_host_.reserve(entries_.size());
  for (const Entry& entry : entries_)
    by_host_.push_back({entry.block.first_host, static_cast<std::uint32_t>(by_host_.size())});
  std::ranges::sort(by_host_, {}, &HostIndex::first_host);
  std::uint32_t reach = 0;
  for (HostIndex& index : by_host_) {
    Reader::require(index.first_host <= reach, "a host of a map has no rank");
    index.reach = reach = std::max(reach, index.first_host + entries_[index.entry].block.hosts);
  }
  Reader::require(reach == host_count(), "a map's ranks and bindings name different hosts");
}

std::uint32_t RankMap::size() const {
  return cycles_.empty() ? 0 : cycles_.back().first_rank + cycles_.back().period * cycles_.back().rounds;
}

const RankMap::Entry& RankMap::entry_before(Rank rank) const {
  return *(std::ranges::upper_bound(entries_, rank, {}, &Entry::first_rank) - 1);
}

std::uint32_t RankMap::host_of(Rank rank) const {
  if (rank >= size()) throw Error(concat("there is no rank ", rank, " in a job of ", size()));
  const Cycle& cycle = cycles_[entry_before(rank).cycle];
  const Rank in_first_round = cycle.first_rank + (rank - cycle.first_rank) % cycle.period;
  const Entry& entry = entry_before(in_first_round);
  return entry.block.first_host + (in_first_round - entry.first_rank) / entry.block.each;
}

IdSet RankMap::ranks_on(std::uint32_t host) const {
  std::vector<IdSet::Range> ranges;
  auto index = std::ranges::upper_bound(by_host_, host, {}, &HostIndex::first_host);
  while (index != by_host_.begin() && (--index)->reach > host) {
    const auto& [block, first_rank, cycle] = entries_[index->entry];
    if (host - block.first_host >= block.hosts) continue;
    Rank first = first_rank + (host - block.first_host) * block.each;
    for (std::uint32_t round = 0; round < cycles_[cycle].rounds; ++round, first += cycles_[cycle].period)
      ranges.push_back({first, first + block.each});
  }
  if (!std::ranges::is_sorted(ranges, {}, &IdSet::Range::first)) std::ranges::sort(ranges, {}, &IdSet::Range::first);
  IdSet ranks;
  for (const auto range : ranges) ranks.insert(range);
  return ranks;
}

std::uint32_t RankMap::order_of(std::uint32_t host) const {
  IdSet before;
  for (const Entry& entry : entries_) {
    const std::uint32_t first = entry.block.first_host;
    const bool has_it = host - first < entry.block.hosts;
    before.insert(IdSet::Range{first, has_it ? host : first + entry.block.hosts});
    if (has_it) break;
  }
  return before.size();
}

void RankMap::encode(Writer& writer) const {
  writer.write(bindings_, cycles_.size());
  auto entry = entries_.begin();
  for (const Cycle& cycle : cycles_) {
    writer.write(cycle.rounds, cycle.blocks);
    for (const auto end = entry + cycle.blocks; entry != end; ++entry) {
      const auto [first_host, hosts, each] = entry->block;
      writer.write(first_host << flag_bits | (hosts > 1 ? several_hosts : 0) | (each > 1 ? several_each : 0));
      if (hosts > 1) writer.write(hosts);
      if (each > 1) writer.write(each);
    }
  }
}

RankMap RankMap::decode(Reader& reader) {
  RankMap map;
  map.bindings_ = reader.read<BindingTable>();
  for (auto left = reader.read_count(); left > 0; --left) {
    const auto rounds = reader.read<std::uint32_t>();
    std::vector<Block> blocks(reader.read_count());
    for (Block& block : blocks) {
      const auto head = reader.read<std::uint32_t>();
      block.first_host = head >> flag_bits;
      if ((head & several_hosts) != 0) block.hosts = reader.read<std::uint32_t>();
      if ((head & several_each) != 0) block.each = reader.read<std::uint32_t>();
    }
    map.add_cycle(blocks, rounds);
  }
  map.index_hosts();
  return map;
}

}  // namespace muster
