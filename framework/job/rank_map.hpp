// Where a job's ranks run. A regular map has the same size, in memory and encoded, whatever the number of ranks.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <muster/job.hpp>
#include <span>
#include <vector>

#include "framework/job/binding_table.hpp"

namespace muster {

class RankMap {
 public:
  RankMap() = default;
  /// `hosts` has each rank's host. Every host of the binding table must have a rank.
  RankMap(std::span<const std::uint32_t> hosts, BindingTable bindings);

  std::uint32_t size() const;
  std::uint32_t host_count() const { return bindings_.host_count(); }
  std::uint32_t host_of(Rank rank) const;
  IdSet ranks_on(std::uint32_t host) const;
  /// How many hosts have a rank below this host's lowest rank.
  std::uint32_t order_of(std::uint32_t host) const;
  /// One for each of ranks_on(host), in order.
  std::vector<Binding> bindings_on(std::uint32_t host) const { return bindings_.on(host, ranks_on(host).size()); }

  void encode(Writer& writer) const;
  /// Refuses a map that is not consistent.
  static RankMap decode(Reader& reader);

 private:
  /// Consecutive ranks, `each` at a time on consecutive hosts.
  struct Block {
    std::uint32_t first_host = 0;
    std::uint32_t hosts = 1;
    std::uint32_t each = 1;
    bool operator==(const Block&) const = default;
  };
  /// Blocks that follow one another for some rounds. Mapping by slot gives one round, and mapping by node gives one
  /// block in many rounds.
  struct Cycle {
    Rank first_rank = 0;
    std::uint32_t period = 0;  ///< ranks in a round
    std::uint32_t rounds = 1;
    std::uint32_t blocks = 0;
  };
  /// A block in its cycle's first round.
  struct Entry {
    Block block;
    Rank first_rank = 0;
    std::uint32_t cycle = 0;
  };
  /// The entries by first host. `reach` is one past the highest host of this entry and all before it.
  struct HostIndex {
    std::uint32_t first_host = 0;
    std::uint32_t entry = 0;
    std::uint32_t reach = 0;
  };

  static std::vector<Block> blocks_of(std::span<const std::uint32_t> hosts);
  void add_cycle(std::span<const Block> blocks, std::uint32_t rounds);
  void index_hosts();
  const Entry& entry_before(Rank rank) const;

  std::vector<Cycle> cycles_;
  std::vector<Entry> entries_;
  std::vector<HostIndex> by_host_;
  BindingTable bindings_;
};

}  // namespace muster
