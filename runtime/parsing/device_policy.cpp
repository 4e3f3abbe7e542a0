#include "runtime/parsing/device_policy.hpp"

#include "framework/hardware/topology.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parsing/map_words.hpp"

namespace muster::parsing {

namespace {

using protocol::DeviceRequest;
using DeviceKind = DeviceRequest::Kind;

/// KEY or KEY=VALUE.
struct DeviceWord {
  explicit DeviceWord(const std::string& text)
      : key(lower_case(text.substr(0, text.find('=')))), value(text.substr(std::min(key.size() + 1, text.size()))) {}

  /// An abbreviation needs three letters, which tell the words for devices from all others of --map-by.
  bool is(std::string_view word) const { return key.size() >= 3 && word.starts_with(key); }

  std::string key;
  std::string value;
};

/// Returns whether the text names devices.
bool read_device_class(const std::string& text, DeviceRequest& devices) {
  const DeviceWord word(text);
  if (lower_case(text) == "gpu") {
    devices.kind = DeviceKind::gpu;
  } else if (word.is("device") && text.find('=') != std::string::npos) {
    if (word.value.empty()) throw usage_error("expected gpu, network or a device's name after device=");
    const std::string name = lower_case(word.value);
    const bool is_network = name == "network" || name == "nic" || name == "fabric" || name == "openfabrics";
    devices.kind = name == "gpu" ? DeviceKind::gpu : is_network ? DeviceKind::nic : DeviceKind::named;
    if (devices.kind == DeviceKind::named) devices.name = word.value;
    devices.binds_to_share = false;
  }
  return devices.is_wanted();
}

Level interleaving_level(const std::string& text) {
  const std::string word = lower_case(text);
  if (word.empty() || word == "socket") return Level::package;
  for (const Level level : {Level::package, Level::numa, Level::l3cache, Level::l2cache, Level::l1cache}) {
    if (name_of(level).starts_with(word)) return level;
  }
  throw usage_error("expected package, numa or a cache after INTERLEAVE=, but found " + in_quotes(text));
}

/// Returns whether the text is a qualifier for devices.
bool read_device_qualifier(const std::string& text, DeviceRequest& devices) {
  const DeviceWord word(text);
  if (word.is("interleave")) {
    devices.interleave = interleaving_level(word.value);
  } else if (word.is("ndev")) {
    devices.per_rank = parse_number(word.value, "NDEV", 1, DeviceRequest::most_per_rank);
  } else if (word.is("shared")) {
    const bool is_shared = word.value.empty() || mca::parse_boolean(word.value);
    if (is_shared && devices.ranks_each == 1) devices.ranks_each = DeviceRequest::any_number;
  } else {
    return false;
  }
  return true;
}

/// Returns how many of the parts name the devices: none, one, or the three of ppr:N:gpu.
std::size_t read_device_mapping(const std::vector<std::string>& parts, DeviceRequest& devices,
                                mca::Registry& registry) {
  if (parts.size() >= 3 && lower_case(parts[0]) == map_word::pattern.text && read_device_class(parts[2], devices)) {
    devices.ranks_each = parse_number(parts[1], "the N of ppr:N:OBJECT", 1, max_ranks);
    return 3;
  }
  // An rmaps plugin named `gpu` keeps its name.
  const bool is_plugin = parts[0] == "gpu" && std::ranges::count(registry.loadable(Rmaps::framework), "gpu") > 0;
  return !is_plugin && read_device_class(parts[0], devices) ? 1 : 0;
}

}  // namespace

DeviceRequest take_devices(PlacementOptions& options, mca::Registry& registry) {
  DeviceRequest devices;
  std::vector<std::string> parts = split(options.map_by, ':');
  const std::size_t used = parts.empty() ? 0 : read_device_mapping(parts, devices, registry);
  const std::uint32_t gpus = options.gpus_per_rank.value_or(0);
  if (gpus > 0 && !devices.is_wanted()) devices.kind = DeviceKind::gpu;
  if (!devices.is_wanted()) return devices;

  devices.per_rank = std::max(gpus, 1U);
  std::vector<std::string> rest;
  if (used > 0) rest.emplace_back(map_word::slot.text);
  for (const std::string& part : std::span(parts).subspan(used)) {
    auto words = split(part, ',');
    std::erase_if(words, [&](const std::string& word) { return read_device_qualifier(word, devices); });
    if (!words.empty() || part.empty()) rest.push_back(join(words, ","));
  }
  options.map_by = join(rest, ":");
  if (gpus > 0 && (devices.kind != DeviceKind::gpu || devices.per_rank != gpus)) {
    throw usage_error(concat("--gpus-per-rank ", gpus, " and this ",
                             devices.kind == DeviceKind::gpu ? "NDEV" : "device=", " cannot both be followed"),
                      "leave one of them out");
  }
  if (devices.kind == DeviceKind::named && devices.ranks_each == 1) {
    devices.ranks_each = DeviceRequest::any_number;
    devices.is_the_jobs_alone = true;
  }
  return options.gpus_per_rank == 0U && devices.kind == DeviceKind::gpu ? DeviceRequest() : devices;
}

}  // namespace muster::parsing
