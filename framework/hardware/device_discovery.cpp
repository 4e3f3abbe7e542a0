#include "framework/hardware/device_discovery.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "framework/hardware/gpu_drivers.hpp"
#include "framework/hardware/gpu_lists.hpp"

namespace muster {

namespace {

using NameKind = PciFunction::Name::Kind;

constexpr std::array gpu_vendors{GpuVendor::nvidia, GpuVendor::amd, GpuVendor::intel};
/// PCI vendor ids: those of gpu_vendors, and the two that Slingshot's cards have.
constexpr std::array<std::uint16_t, 3> vendor_ids{0x10de, 0x1002, 0x8086};
constexpr std::array<std::uint16_t, 2> slingshot_ids{0x17db, 0x1590};
constexpr std::uint16_t vga_class = 0x0300;
constexpr std::uint16_t accelerator_class = 0x1200;
/// ATI's ES1000 is a management display, but its driver gives it a render node.
constexpr std::uint16_t es1000_model = 0x515e;

struct FoundDevice {
  Device device;
  std::string uuid;
  /// Null if hwloc does not see the device.
  const PciFunction* function = nullptr;
};

const PciFunction::Name* name_of_kind(const PciFunction& function, NameKind kind) {
  const auto found = std::ranges::find(function.names, kind, &PciFunction::Name::kind);
  return found != function.names.end() ? &*found : nullptr;
}

FoundDevice found_at(const PciFunction& function, const DeviceSources& sources) {
  FoundDevice found{.device = {.address = function.address}, .function = &function};
  for (std::uint32_t pu = 0; pu < sources.cpus.size(); ++pu) {
    if (function.cpus.contains(sources.cpus[pu])) found.device.pus.insert(pu);
  }
  for (const PciFunction::Name& name : function.names) found.device.other_names.push_back(name.text);
  return found;
}

// ---- GPUs

bool is_gpu_of(GpuVendor vendor, const PciFunction& function) {
  if (function.vendor != vendor_ids.at(static_cast<std::size_t>(vendor))) return false;
  if (function.kind == accelerator_class) return vendor == GpuVendor::amd;
  if (function.kind != vga_class || vendor == GpuVendor::nvidia) return function.kind >> 8 == vga_class >> 8;
  // Any display has a node such as card0. A GPU that can compute has a render node too, or its vendor's library knows
  // it.
  return function.model != es1000_model && std::ranges::any_of(function.names, [](const PciFunction::Name& name) {
           return name.kind == NameKind::gpu && !name.text.starts_with("card") && !name.text.starts_with("controlD");
         });
}

bool is_hidden(const PciFunction& function, const DeviceSources& sources) {
  return sources.root && std::ranges::any_of(function.names, [&](const PciFunction::Name& name) {
           return name.text.starts_with("renderD") && !may_open(concat(*sources.root, "/dev/dri/", name.text));
         });
}

std::vector<FoundDevice> gpus_in_topology(GpuVendor vendor, const DeviceSources& sources) {
  std::vector<FoundDevice> gpus;
  for (const PciFunction& function : sources.functions) {
    if (!is_gpu_of(vendor, function) || (vendor != GpuVendor::nvidia && is_hidden(function, sources))) continue;
    // A function has several UUIDs if it is partitioned.
    const std::size_t before = gpus.size();
    for (const PciFunction::Name& name : function.names) {
      if (!name.uuid.empty()) gpus.emplace_back(found_at(function, sources)).uuid = name.uuid;
    }
    if (gpus.size() == before) gpus.push_back(found_at(function, sources));
  }
  return gpus;
}

/// In the order of the vendor's numbers, which are their names. Where the driver lists GPUs, its list is used instead
/// of hwloc's.
std::vector<FoundDevice> gpus_of(GpuVendor vendor, const DeviceSources& sources) {
  std::optional<std::vector<DriverGpu>> of_driver;
  if (sources.root && vendor == GpuVendor::nvidia) of_driver = nvidia_gpus(*sources.root);
  if (sources.root && vendor == GpuVendor::amd) of_driver = amd_gpus(*sources.root);
  std::vector<FoundDevice> gpus = of_driver ? std::vector<FoundDevice>() : gpus_in_topology(vendor, sources);
  for (const DriverGpu& gpu : of_driver.value_or(std::vector<DriverGpu>())) {
    const auto function = std::ranges::find(sources.functions, gpu.address, &PciFunction::address);
    gpus.push_back(function != sources.functions.end() ? found_at(*function, sources)
                                                       : FoundDevice{{.address = gpu.address}});
    gpus.back().uuid = gpu.uuid;
  }
  for (std::size_t number = 0; number < gpus.size(); ++number) gpus[number].device.name = concat(number);
  return gpus;
}

// ---- Cards

/// A port's state counts only on a live host, since an XML file has the state of the day when it was written.
std::vector<FoundDevice> fast_cards(const DeviceSources& sources) {
  std::vector<FoundDevice> up;
  std::vector<FoundDevice> all;
  for (const PciFunction& function : sources.functions) {
    const bool is_slingshot = std::ranges::count(slingshot_ids, function.vendor) > 0;
    const auto* name = name_of_kind(function, is_slingshot ? NameKind::interface : NameKind::verbs);
    if (name == nullptr) continue;
    FoundDevice& card = all.emplace_back(found_at(function, sources));
    card.device.name = name->text;
    card.device.port = is_slingshot ? 0 : name->port;
    if (!name->is_down) up.push_back(card);
  }
  return sources.root && !up.empty() ? up : all;
}

/// The nearest card has the deepest bridge or other object in common with the GPU. Cards that are equally near are
/// given out in turn, but one that is down comes last.
void pair_with_cards(std::vector<FoundDevice>& gpus, const std::vector<FoundDevice>& cards) {
  std::vector<int> served(cards.size());
  for (FoundDevice& gpu : gpus) {
    if (gpu.function == nullptr || cards.empty()) continue;
    const auto merit = [&](std::size_t card) {
      const PciFunction& function = *cards[card].function;
      const auto shared = std::ranges::mismatch(function.path, gpu.function->path).in1 - function.path.begin();
      return std::tuple(shared, std::ranges::none_of(function.names, &PciFunction::Name::is_down), -served[card]);
    };
    std::uint32_t best = 0;
    for (std::uint32_t card = 1; card < cards.size(); ++card) {
      if (merit(card) > merit(best)) best = card;
    }
    gpu.device.nic = best;
    ++served[best];
  }
}

// ---- An inherited list

/// Null if the name is none of these GPUs, such as that of a MIG instance. A UUID may be cut short, and "1.0" is a tile
/// of GPU 1.
const FoundDevice* gpu_named(const std::string& name, const std::vector<FoundDevice>& gpus) {
  const auto found = std::ranges::find_if(gpus, [&](const FoundDevice& gpu) {
    return gpu.device.name == name.substr(0, name.find('.')) ||
           (name.starts_with("GPU-") && gpu.uuid.starts_with(name));
  });
  return found != gpus.end() ? &*found : nullptr;
}

/// The list ends at a number or a UUID that is known to be none of the host's, as it does for the vendor's runtime.
std::vector<FoundDevice> listed_among(const GpuList& list, const std::vector<FoundDevice>& gpus) {
  const bool are_uuids_known = std::ranges::count(gpus, "", &FoundDevice::uuid) == 0;
  std::vector<FoundDevice> listed;
  for (const std::string& name : list.names) {
    const FoundDevice* gpu = list.counts_tiles ? nullptr : gpu_named(name, gpus);
    const bool would_be_known = name.starts_with("GPU-") ? are_uuids_known : !name.starts_with("MIG-");
    if (gpu == nullptr && would_be_known && !gpus.empty() && !list.counts_tiles) break;
    listed.emplace_back(gpu != nullptr ? *gpu : FoundDevice()).device.name = name;
  }
  return listed;
}

}  // namespace

Devices find_devices(DeviceSources sources) {
  std::ranges::sort(sources.functions, in_numeric_order, &PciFunction::address);
  Devices devices;
  std::vector<FoundDevice> gpus;
  for (const GpuVendor vendor : gpu_vendors) {
    if (auto own = gpus_of(vendor, sources); own.size() > gpus.size()) {
      gpus = std::move(own);
      devices.vendor = vendor;
    }
  }
  if (gpus.empty()) {
    const auto lists_some = [&](GpuVendor vendor) {
      return !gpu_list(vendor, sources.environment).value_or(GpuList()).names.empty();
    };
    if (const auto* listed = std::ranges::find_if(gpu_vendors, lists_some); listed != gpu_vendors.end())
      devices.vendor = *listed;
  }

  const std::vector<FoundDevice> cards = fast_cards(sources);
  pair_with_cards(gpus, cards);
  if (const auto list = gpu_list(devices.vendor, sources.environment)) {
    gpus = listed_among(*list, gpus);
    devices.counts_tiles = list->counts_tiles;
    devices.origin = "from " + list->variable;
  }
  for (FoundDevice& gpu : gpus) devices.gpus.push_back(std::move(gpu.device));
  for (const FoundDevice& card : cards) devices.nics.push_back(card.device);
  if (std::ranges::count(devices.gpus, "", &Device::address) == 0)
    std::ranges::stable_sort(devices.gpus, in_numeric_order, &Device::address);
  return devices;
}

}  // namespace muster
