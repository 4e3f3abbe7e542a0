// Decides which host each rank goes to. This one, chosen by `--map-by plugin_name`, fills the last host first.
// With `--map-by plugin_name:WIDTH=4` it also binds each rank to four cores of its own.
#include <charconv>
#include <muster/rmaps.hpp>

namespace {

/// 0 if it was not given.
std::uint32_t width_in(const muster::MapQualifiers& given) {
  if (!given.contains("width")) return 0;
  const std::string& text = given.at("width");
  std::uint32_t width = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), width).ptr != text.data() + text.size() || width == 0)
    throw muster::usage_error(muster::concat("WIDTH cannot be '", text, "'"), "give a number of cores").at("--map-by");
  return width;
}

class PluginClass final : public muster::QualifiedRmaps {
 public:
  // To take over one of Muster's own policies, accept its word too and raise the priority above 40.
  muster::Refusal declines(const muster::MapPolicy& policy) override {
    if (policy.by == "plugin_name") return std::nullopt;
    return "it maps only by plugin_name";
  }

  std::vector<std::string> qualifier_names() const override { return {"width"}; }

  bool needs_topology(const muster::MapPolicy& /*policy*/, const muster::MapQualifiers& given) const override {
    return width_in(given) > 0;
  }

  // Muster numbers the ranks in the order of their seats, binds them, and explains it if the seats are too few.
  muster::Mapping map_qualified(const muster::MapRequest& request, const muster::MapQualifiers& given) override {
    const std::size_t width = width_in(given);
    const std::uint32_t count = request.count > 0 ? request.count : request.default_count;
    muster::Mapping mapping;
    for (auto host = static_cast<std::uint32_t>(request.hosts.size()); host-- > 0;) {
      const muster::MapHost& offer = request.hosts[host];
      for (std::uint32_t slot = 0; slot < offer.slots && mapping.seats.size() < count; ++slot) {
        if (width > 0) {
          const auto& cores = offer.topology->at(muster::Level::core);
          const std::size_t first = (offer.placed + slot) * width;
          if (first + width > cores.size()) break;
          muster::IdSet& pus = mapping.pus.emplace_back();
          for (const auto& core : std::span(cores).subspan(first, width)) pus.insert(core);
        }
        mapping.seats.push_back({host, 0});
      }
    }
    return mapping;
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, plugin_name, PluginClass, .priority = 0, .summary = "fills the last host first");
