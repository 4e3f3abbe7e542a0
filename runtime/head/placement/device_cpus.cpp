#include "runtime/head/placement/device_cpus.hpp"

namespace muster::placement {

namespace {

using Groups = std::span<const DeviceGroup* const>;

/// A host's CPUs while ranks take them.
class FreeCpus {
 public:
  FreeCpus(const AvailableCpus& available, std::size_t ranks) : available_(available), counts_(ranks), pus_(ranks) {
    for (const IdSet& cpu : available.cpus) is_taken_.push_back(load_of(cpu, available.earlier) > 0);
  }

  /// Gives the rank free CPUs from `among` until it has `wanted` in all. Returns whether it has that many.
  bool take(std::size_t rank, const IdSet& among, std::size_t wanted) {
    for (std::size_t at = 0; at < is_taken_.size() && counts_[rank] < wanted; ++at) {
      const IdSet& cpu = available_.cpus[at];
      if (is_taken_[at] || !among.contains(cpu[0]) || pus_[rank].contains(cpu[0])) continue;
      is_taken_[at] = true;
      pus_[rank].insert(cpu);
      ++counts_[rank];
    }
    return counts_[rank] == wanted;
  }

  void free_all() { is_taken_.assign(is_taken_.size(), false); }
  const std::vector<IdSet>& taken() const { return pus_; }

 private:
  const AvailableCpus& available_;
  std::vector<bool> is_taken_;
  std::vector<std::size_t> counts_;
  std::vector<IdSet> pus_;
};

/// The ranks on one group of devices split the group's share of the cores. Under ppr:N:gpu each gets an Nth even if
/// they are fewer than N, which leaves cores for the ranks of later jobs.
std::vector<IdSet> split_shares(const protocol::ProgramRequest& program, const AvailableCpus& available,
                                Groups groups) {
  if (groups.size() > available.cpus.size()) return {};
  const auto& all = available.whole->at(program.map.hwthread_cpus ? Level::hwthread : Level::core);
  FreeCpus free(available, groups.size());
  for (std::size_t rank = 0; rank < groups.size(); ++rank) {
    const IdSet& share = groups[rank]->share;
    const std::size_t size = std::ranges::count_if(all, [&](const IdSet& cpu) { return share.contains(cpu[0]); });
    const std::size_t parts =
        program.devices.is_shared_by_any() ? std::ranges::count(groups, groups[rank]) : program.devices.ranks_each;
    free.take(rank, share, std::max<std::size_t>(size / parts, 1));
    if (free.taken()[rank].empty()) return {};
  }
  return free.taken();
}

/// All ranks first take the CPUs beside their devices. A rank that needs more then takes them from the same package,
/// and last from the whole host.
std::vector<IdSet> take_nearest(const protocol::ProgramRequest& program, const AvailableCpus& available,
                                Groups groups) {
  const std::size_t wanted = std::max(program.cpus_per_rank, 1U);
  if (wanted > available.cpus.size()) return {};
  FreeCpus free(available, groups.size());
  for (;; free.free_all()) {
    bool all_have_enough = true;
    for (const Level reach : {Level::hwthread, Level::package, Level::host}) {
      all_have_enough = true;
      for (std::size_t rank = 0; rank < groups.size(); ++rank) {
        const IdSet& near = groups[rank]->near;
        if (!free.take(rank, reach == Level::hwthread ? near : covering(available.whole->at(reach), near), wanted))
          all_have_enough = false;
      }
    }
    if (all_have_enough) return free.taken();
    if (!program.bind.overload_allowed) return {};
  }
}

}  // namespace

bool has_cpus_beside(const protocol::ProgramRequest& program, const AvailableCpus& available,
                     const DeviceGroup& group) {
  return FreeCpus(available, 1)
      .take(0, program.binds_to_share() ? group.share : group.near, std::max(program.cpus_per_rank, 1U));
}

std::vector<IdSet> cpus_beside(const protocol::ProgramRequest& program, const AvailableCpus& available, Groups groups) {
  return program.binds_to_share() ? split_shares(program, available, groups) : take_nearest(program, available, groups);
}

}  // namespace muster::placement
