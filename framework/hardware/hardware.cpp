#include "framework/hardware/hardware.hpp"

#include <unistd.h>

#include <muster/codec.hpp>
#include <optional>

#include "framework/hardware/device_discovery.hpp"
#include "framework/hardware/gpu_lists.hpp"
#include "framework/hardware/hwloc_support.hpp"
#include "framework/hardware/system_cores.hpp"

namespace muster {

namespace {

const HwlocSupport& load_hwloc(mca::Registry& registry) {
  return *static_cast<const HwlocSupport*>(registry.load_support("hwloc"));
}

class LocalHardware final : public Hardware {
 public:
  explicit LocalHardware(mca::Registry& registry) : registry_(registry) {}

  const std::vector<IdSet>& cores() override {
    if (!cores_.empty()) return cores_;
    if (is_pretended()) {
      for (const IdSet& core : discovery().topology.at(Level::core)) cores_.push_back(cpus_of(core));
    } else {
      cores_ = system_cores(allowed());
    }
    return cores_;
  }

  Bytes topology() override { return encode(discovery()); }
  Bytes whole_topology(const std::string& components) override {
    // NOLINTBEGIN(concurrency-mt-unsafe): offloaded work has one thread.
    ::unsetenv("HWLOC_COMPONENTS");
    if (!components.empty()) ::setenv("HWLOC_COMPONENTS", components.c_str(), 1);
    // NOLINTEND(concurrency-mt-unsafe)
    return load_hwloc(registry_).export_host().value();
  }

  Devices devices(const Environment& lists) override {
    DeviceSources sources{load_hwloc(registry_).list_pci("").value(), discovery().cpus};
    sources.environment = registry_.services().environment;
    if (!is_described()) sources.root = sources.environment.get("HWLOC_FSROOT").value_or("");
    override_gpu_lists(sources.environment, lists);
    return find_devices(std::move(sources));
  }

  IdSet cpus_of(const IdSet& pus) override {
    const auto& numbers = discovery().cpus;
    IdSet cpus;
    for (const auto pu : pus) {
      if (pu >= numbers.size())
        throw Error(concat("cannot bind to hardware thread ", pu, ": this host has ", numbers.size()));
      cpus.insert(numbers[pu]);
    }
    return cpus & allowed();
  }

 private:
  bool is_described() const {
    const Environment& environment = registry_.services().environment;
    return environment.get("HWLOC_SYNTHETIC") || environment.get("HWLOC_XMLFILE");
  }
  /// Whether hwloc's variables put another machine in this one's place.
  bool is_pretended() const { return is_described() || registry_.services().environment.get("HWLOC_FSROOT"); }

  const IdSet& allowed() {
    if (allowed_.empty()) allowed_ = allowed_cpus();
    return allowed_;
  }

  const Discovery& discovery() {
    if (!discovery_) discovery_ = load_hwloc(registry_).discover_host(allowed()).value();
    return *discovery_;
  }

  mca::Registry& registry_;
  IdSet allowed_;
  std::vector<IdSet> cores_;
  std::optional<Discovery> discovery_;
};

}  // namespace

std::unique_ptr<Hardware> local_hardware(mca::Registry& registry) { return std::make_unique<LocalHardware>(registry); }

Bytes described_topology(mca::Registry& registry, const std::string& file_or_synthetic) {
  return encode(load_hwloc(registry).read(file_or_synthetic).value());
}

Devices described_devices(mca::Registry& registry, const std::string& file_or_synthetic, Environment environment) {
  const HwlocSupport& hwloc = load_hwloc(registry);
  DeviceSources sources{.cpus = hwloc.read(file_or_synthetic).value().cpus, .environment = std::move(environment)};
  if (::access(file_or_synthetic.c_str(), F_OK) == 0) sources.functions = hwloc.list_pci(file_or_synthetic).value();
  return find_devices(std::move(sources));
}

}  // namespace muster
