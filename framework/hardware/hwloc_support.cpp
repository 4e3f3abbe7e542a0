#include "framework/hardware/hwloc_support.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "framework/hardware/topology.hpp"

namespace muster {

namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// hwloc's plugins take milliseconds to load and find only devices. The environment is the one way to keep them out.
HwlocTopology open_without_plugins() {
  constexpr const char* variable = "HWLOC_PLUGINS_PATH";
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const bool ours = std::getenv(variable) == nullptr && ::setenv(variable, "", 0) == 0;
  hwloc_topology_t topology = nullptr;
  const int failed = hwloc_topology_init(&topology);
  if (ours) ::unsetenv(variable);
  // NOLINTEND(concurrency-mt-unsafe)
  if (failed != 0) throw os_error("cannot start hwloc");
  // keep_allowed() removes the CPUs that a cgroup forbids together with those outside the affinity mask, so that the
  // order of the rest is the same in both cases.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  return {topology, hwloc_topology_destroy};
}

void keep_allowed(hwloc_topology_t topology, const IdSet* mask) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> kept(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (mask == nullptr) {
    hwloc_bitmap_fill(kept.get());
  } else {
    for (const auto cpu : *mask) hwloc_bitmap_set(kept.get(), cpu);
  }
  hwloc_bitmap_and(kept.get(), kept.get(), hwloc_topology_get_allowed_cpuset(topology));
  if (hwloc_bitmap_isequal(kept.get(), hwloc_topology_get_topology_cpuset(topology)) == 0 &&
      hwloc_topology_restrict(topology, kept.get(), 0) != 0)
    throw Error("hwloc's topology has none of the CPUs that this process may use");
}

/// The object of that type above a hardware thread. Of several NUMA nodes, the nearest.
hwloc_obj_t holder_of(hwloc_obj_t thread, hwloc_obj_type_t type) {
  hwloc_obj_t object = thread;
  while (object != nullptr && (type == HWLOC_OBJ_NUMANODE ? object->memory_arity == 0 : object->type != type))
    object = object->parent;
  return object;
}

/// Divides the hardware threads by the objects of a type. Neighbouring threads that have no such object form one group,
/// except that a thread without a core counts as a core by itself.
std::vector<IdSet> divide(const std::vector<hwloc_obj_t>& threads, hwloc_obj_type_t type) {
  std::vector<IdSet> objects;
  hwloc_obj_t before = nullptr;
  bool found = false;
  for (hwloc_obj_t thread : threads) {
    hwloc_obj_t holder = holder_of(thread, type);
    if (objects.empty() || holder != before || (holder == nullptr && type == HWLOC_OBJ_CORE)) objects.emplace_back();
    objects.back().insert(thread->logical_index);
    found = found || holder != nullptr;
    before = holder;
  }
  if (!found && hwloc_obj_type_is_cache(type) != 0) objects.clear();
  return objects;
}

Discovery discovery_of(hwloc_topology_t topology) {
  Discovery discovery;
  std::vector<hwloc_obj_t> threads;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); thread != nullptr;
       thread = thread->next_cousin) {
    threads.push_back(thread);
    discovery.cpus.push_back(thread->os_index);
  }
  constexpr std::array<hwloc_obj_type_t, level_count> types{HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE,
                                                            HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                                                            HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE};
  for (const auto type : types) discovery.topology.levels.push_back(divide(threads, type));
  return discovery;
}

Result<Discovery> discover_this_host(const IdSet& allowed) try {
  const HwlocTopology topology = open_without_plugins();
  if (hwloc_topology_load(topology.get()) != 0) return os_error("hwloc cannot read this host's topology");
  keep_allowed(topology.get(), hwloc_topology_is_thissystem(topology.get()) != 0 ? &allowed : nullptr);
  return discovery_of(topology.get());
} catch (const Error& error) {
  return error;
}

/// The component `gl` opens X displays, which may hang or ask for a password. It is a plugin or built in.
HwlocTopology open_without_displays() {
  constexpr const char* variable = "HWLOC_PLUGINS_BLACKLIST";
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* others = std::getenv(variable);
  ::setenv(variable, concat("hwloc_gl,", others != nullptr ? others : "").c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw os_error("cannot start hwloc");
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "gl");
  return {topology, hwloc_topology_destroy};
}

Result<Bytes> export_this_host() try {
#if HWLOC_API_VERSION >= 0x30000
  constexpr unsigned long version_2 = HWLOC_TOPOLOGY_EXPORT_XML_FLAG_V2;
#else
  constexpr unsigned long version_2 = 0;
#endif
  const HwlocTopology topology = open_without_displays();
  // MPICH asks for all I/O objects. An MPI that wants fewer filters them as it reads.
  hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  char* text = nullptr;
  int size = 0;
  if (hwloc_topology_load(topology.get()) != 0 ||
      hwloc_topology_export_xmlbuffer(topology.get(), &text, &size, version_2) != 0)
    return os_error("hwloc has failed");
  Bytes xml(text);
  hwloc_free_xmlbuffer(topology.get(), text);
  return xml;
} catch (const Error& error) {
  return error;
}

/// The product of the arities in a synthetic string: hwloc would build any number of objects before the string could be
/// refused.
double synthetic_size(const std::string& text) {
  double size = 1;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == ')' || text[at] == ']') --depth;
    const bool starts_word = text[at] != ' ' && (at == 0 || text[at - 1] == ' ' || text[at - 1] == ':');
    if (depth == 0 && starts_word) size *= std::max(1.0, static_cast<double>(std::strtoull(&text[at], nullptr, 0)));
  }
  return size;
}

Result<Discovery> read_described(const std::string& source) try {
  constexpr std::uint32_t most_synthetic_pus = 8192;
  const HwlocTopology topology = open_without_plugins();
  const bool is_file = ::access(source.c_str(), F_OK) == 0;
  if (!is_file && synthetic_size(source) > most_synthetic_pus)
    return usage_error(concat("'", source, "' has more than ", most_synthetic_pus, " hardware threads"));
  const auto describe = is_file ? hwloc_topology_set_xml : hwloc_topology_set_synthetic;
  if (describe(topology.get(), source.c_str()) != 0 || hwloc_topology_load(topology.get()) != 0) {
    return usage_error(
        concat("'", source, is_file ? "' is not an hwloc XML file" : "' is neither a file nor a synthetic topology"),
        "give a file written by `lstopo FILE.xml`, or a string such as 'pack:2 core:8 pu:2'");
  }
  keep_allowed(topology.get(), nullptr);
  return discovery_of(topology.get());
} catch (const Error& error) {
  return error;
}

PciFunction::Name::Kind kind_of(const hwloc_obj_attr_u::hwloc_osdev_attr_s& device) {
  using enum PciFunction::Name::Kind;
#if HWLOC_API_VERSION >= 0x30000
  const auto is = [&](auto type) { return (device.types & type) != 0; };
#else
  const auto is = [&](auto type) { return device.type == type; };
#endif
  if (is(HWLOC_OBJ_OSDEV_GPU) || is(HWLOC_OBJ_OSDEV_COPROC)) return gpu;
  if (is(HWLOC_OBJ_OSDEV_OPENFABRICS)) return verbs;
  return is(HWLOC_OBJ_OSDEV_NETWORK) ? interface : other;
}

PciFunction::Name name_in(hwloc_obj_t device) {
  const auto info = [device](const char* key) {
    const char* value = hwloc_obj_get_info_by_name(device, key);
    return std::string(value != nullptr ? value : "");
  };
  const auto is_active = [&](const char* port) { return info(port) == "4"; };
  return {kind_of(device->attr->osdev), device->name != nullptr ? device->name : "",
          info("AMDUUID").empty() ? info("NVIDIAUUID") : "GPU-" + info("AMDUUID"),
          !info("Port1State").empty() && !is_active("Port1State") && !is_active("Port2State"),
          !is_active("Port1State") && is_active("Port2State") ? 2U : 1U};
}

PciFunction function_of(hwloc_topology_t topology, hwloc_obj_t object) {
  const auto& pci = object->attr->pcidev;
  PciFunction function{pci_address(pci.domain, pci.bus, pci.dev, pci.func), pci.vendor_id, pci.device_id, pci.class_id};
  hwloc_const_cpuset_t cpus = hwloc_get_non_io_ancestor_obj(topology, object)->cpuset;
  for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu)) function.cpus.insert(cpu);
  for (hwloc_obj_t above = object->parent; above != nullptr; above = above->parent)
    function.path.insert(function.path.begin(), above->gp_index);
  for (hwloc_obj_t child = object->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type == HWLOC_OBJ_OS_DEVICE) function.names.push_back(name_in(child));
  }
  return function;
}

Result<std::vector<PciFunction>> list_pci_functions(const std::string& file) try {
  const HwlocTopology topology = open_without_plugins();
  // An hwloc may have these built in, and they would wake every GPU.
  for (const char* component : {"cuda", "nvml", "rsmi", "levelzero", "opencl", "gl"})
    hwloc_topology_set_components(topology.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  if ((!file.empty() && hwloc_topology_set_xml(topology.get(), file.c_str()) != 0) ||
      hwloc_topology_load(topology.get()) != 0)
    return os_error("hwloc cannot read the devices");
  std::vector<PciFunction> functions;
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_pcidev(topology.get(), object)) != nullptr;)
    functions.push_back(function_of(topology.get(), object));
  return functions;
} catch (const Error& error) {
  return error;
}

}  // namespace

}  // namespace muster

extern "C" __attribute__((visibility("default"))) const muster::HwlocSupport muster_support_hwloc{
    muster::discover_this_host, muster::read_described, muster::export_this_host, muster::list_pci_functions};
