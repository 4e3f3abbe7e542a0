// The ranks that hold a host's GPUs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <muster/id_set.hpp>

namespace muster::placement {

/// Each rank allows some number of ranks on its GPU, itself included, and the lowest such number applies. So a GPU
/// is shared only among ranks that have all asked for that.
class GpuHolds {
 public:
  void add(std::uint32_t gpu, std::uint32_t allowed) { ++ranks_[{gpu, allowed}]; }
  void add(const GpuHolds& others) {
    for (const auto& [hold, ranks] : others.ranks_) ranks_[hold] += ranks;
  }
  void remove(const GpuHolds& others) {
    for (const auto& [hold, ranks] : others.ranks_) {
      ranks_[hold] -= ranks;
      if (ranks_[hold] == 0) ranks_.erase(hold);
    }
  }

  std::uint32_t ranks_on(std::uint32_t gpu) const {
    std::uint32_t all = 0;
    for (auto hold = ranks_.lower_bound({gpu, 0}); hold != ranks_.end() && hold->first.first == gpu; ++hold)
      all += hold->second;
    return all;
  }
  /// How many more ranks fit on the GPU, if each of them allows `allowed` ranks on it.
  std::uint32_t room_on(std::uint32_t gpu, std::uint32_t allowed) const {
    if (const auto strictest = ranks_.lower_bound({gpu, 0}); strictest != ranks_.end() && strictest->first.first == gpu)
      allowed = std::min(allowed, strictest->first.second);
    return allowed - std::min(allowed, ranks_on(gpu));
  }
  IdSet gpus() const {
    IdSet all;
    for (const auto& hold : ranks_) all.insert(hold.first.first);
    return all;
  }

  auto operator<=>(const GpuHolds&) const = default;

 private:
  /// Counts of ranks, by their GPU's position and the number of ranks that they allow on it.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> ranks_;
};

}  // namespace muster::placement
