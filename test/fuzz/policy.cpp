// Four lines of any text as --map-by, --bind-to, --rank-by and --cpu-list: the job is placed whole, or refused.
#include "runtime/parsing/policy.hpp"

#include <cstdlib>

#include "framework/hardware/hwloc_support.hpp"
#include "framework/os/no_processes.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/output/drawing.hpp"
#include "runtime/head/placement/plan.hpp"
#include "test/sim/virtual_loop.hpp"

namespace {

using namespace muster;

/// Two hosts of two packages of two cores of two threads, with two GPUs and a card beside each package.
placement::Pool small_pool() {
  Topology topology;
  for (const std::uint32_t size : {1, 2, 2, 0, 4, 4, 4, 8}) {
    auto& objects = topology.levels.emplace_back();
    for (std::uint32_t first = 0; size > 0 && first < 8; first += size)
      objects.push_back(IdSet::between(first, first + size));
  }
  placement::Pool pool;
  pool.add(0, {.name = "here"}, true);
  pool.add(1, {.name = "other", .slots = 3, .slots_are_limit = true});
  pool.set_topology(IdSet::between(0, 2), encode(Discovery{topology, {0, 4, 1, 5, 2, 6, 3, 7}}));
  Devices devices;
  for (std::uint32_t package = 0; package < 2; ++package) {
    const IdSet near = IdSet::between(4 * package, 4 * package + 4);
    devices.nics.push_back({.name = concat("mlx5_", package), .pus = near, .port = 1});
    for (const std::uint32_t gpu : {2 * package, 2 * package + 1})
      devices.gpus.push_back({.name = concat(gpu), .pus = near, .nic = package});
  }
  pool.set_devices(IdSet::between(0, 2), encode(devices));
  return pool;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  auto lines = split({reinterpret_cast<const char*>(data), size}, '\n');
  lines.resize(4);
  const auto count = static_cast<std::uint32_t>(size % 12);
  try {
    sim::Timeline timeline;
    sim::VirtualLoop loop(timeline);
    NoProcesses processes;
    mca::Services services{.loop = loop, .processes = processes, .host_name = "here"};
    mca::preload_components();
    mca::Catalog catalog({}, {}, {});
    mca::Registry registry(services, catalog, {});
    const auto policy = parsing::parse_policy(
        {.count = count, .map_by = lines[0], .rank_by = lines[2], .bind_to = lines[1], .cpu_list = lines[3]}, registry);
    if (policy.program.map.per_object > 100) return -1;  // only slow

    const placement::Pool pool = small_pool();
    const auto placed = pool.place(registry, {{policy.program}}).placement.value();
    if ((count > 0 && placed.map.size() != count) || cli::draw(placement::plan_of(pool, placed)).empty()) std::abort();
  } catch (const Error& error) {
    if (error.status() != status::usage) std::abort();
  }
  return 0;
}
