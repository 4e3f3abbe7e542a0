#include "framework/hardware/system_cores.hpp"

#include <sched.h>

#include <muster/error.hpp>

#include "framework/hardware/topology.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// A file in the kernel's list form. A missing file gives an empty set.
IdSet read_kernel_list(const std::string& path) {
  IdSet ids;
  for (const std::string& item : split(contents_of(path).value_or(""), ',')) {
    if (const auto range = whole_range<IdSet::Id>(item)) ids.insert({range->first, range->second + 1});
  }
  return ids;
}

/// Divides each group into sets of siblings. Only the first CPU of each set is looked up.
template <class Siblings>
void subdivide(std::vector<IdSet>& groups, Siblings siblings_of) {
  std::vector<IdSet> parts;
  for (IdSet& rest : groups) {
    while (!rest.empty()) {
      IdSet part = rest.size() == 1 ? rest : siblings_of(rest[0], rest) & rest;
      part.insert(rest[0]);
      rest.erase(part);
      parts.push_back(std::move(part));
    }
  }
  groups = std::move(parts);
}

/// hwloc numbers cores by package, NUMA node and cache, which the kernel's numbers may alternate between.
void order_as_hwloc(std::vector<IdSet>& groups, const std::string& system) {
  const auto sharing = [&](const char* file) {
    return [&system, file](IdSet::Id cpu, const IdSet& rest) {
      const IdSet siblings = read_kernel_list(concat(system, "/cpu/cpu", cpu, file));
      return siblings.empty() ? rest : siblings;
    };
  };
  subdivide(groups, sharing("/topology/core_siblings_list"));
  std::vector<IdSet> nodes;
  if (const IdSet online = read_kernel_list(system + "/node/online"); online.size() > 1) {
    for (const auto node : online) nodes.push_back(read_kernel_list(concat(system, "/node/node", node, "/cpulist")));
    subdivide(groups, [&](IdSet::Id cpu, const IdSet& /*rest*/) { return covering(nodes, IdSet::of(cpu)); });
  }
  subdivide(groups, sharing("/cache/index3/shared_cpu_list"));
}

}  // namespace

IdSet allowed_cpus() {
  std::vector<cpu_set_t> mask(1);
  while (::sched_getaffinity(0, mask.size() * sizeof(cpu_set_t), mask.data()) != 0) {
    if (errno != EINVAL || mask.size() * CPU_SETSIZE >= max_pus) throw os_error("cannot read the CPU affinity");
    mask.resize(mask.size() * 2);
  }
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  IdSet cpus;
  for (int cpu = 0, left = CPU_COUNT_S(size, mask.data()); left > 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, size, mask.data())) continue;
    cpus.insert(static_cast<IdSet::Id>(cpu));
    --left;
  }
  return cpus;
}

std::vector<IdSet> system_cores(const IdSet& cpus, const std::string& system) {
  std::vector<IdSet> groups{cpus};
  if (cpus.size() > 2) order_as_hwloc(groups, system);
  const bool one_thread_each = cpus.size() == 1 || read_kernel_list(system + "/cpu/smt/active").contains(0);
  subdivide(groups, [&](IdSet::Id cpu, const IdSet& /*rest*/) {
    if (one_thread_each) return IdSet();
    return read_kernel_list(concat(system, "/cpu/cpu", cpu, "/topology/thread_siblings_list"));
  });
  return groups;
}

}  // namespace muster
