// Decides which host each rank goes to. This one, chosen by `--map-by plugin_name`, fills the last host first.
#include <muster/rmaps.hpp>

namespace {

class PluginClass final : public muster::Rmaps {
 public:
  // To take over one of Muster's own policies, accept its word too and raise the priority above 40.
  muster::Refusal declines(const muster::MapPolicy& policy) override {
    if (policy.by == "plugin_name") return std::nullopt;
    return "it maps only by plugin_name";
  }

  // Muster numbers the ranks in the order of their seats, binds them, and explains it if the seats are too few.
  muster::Mapping map(const muster::MapRequest& request) override {
    const std::uint32_t count = request.count > 0 ? request.count : request.default_count;
    muster::Mapping mapping;
    for (auto host = static_cast<std::uint32_t>(request.hosts.size()); host-- > 0;) {
      for (std::uint32_t slot = 0; slot < request.hosts[host].slots && mapping.seats.size() < count; ++slot)
        mapping.seats.push_back({host, 0});
    }
    return mapping;
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, plugin_name, PluginClass, .priority = 0, .summary = "fills the last host first");
