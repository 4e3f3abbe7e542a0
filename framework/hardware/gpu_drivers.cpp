#include "framework/hardware/gpu_drivers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <muster/text.hpp>

#include "framework/hardware/pci.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// The rest of the line that starts with `key`.
std::string value_after(const std::string& text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with(key)) return std::string(trim(std::string_view(line).substr(key.size())));
  }
  return {};
}

std::vector<std::string> sorted_entries(const std::string& folder) {
  auto names = entries_of(folder);
  std::ranges::sort(names, in_numeric_order);
  return names;
}

}  // namespace

bool may_open(const std::string& device_file) { return ::access(device_file.c_str(), R_OK | W_OK) == 0; }

std::optional<std::vector<DriverGpu>> nvidia_gpus(const std::string& root) {
  const std::string folder = root + "/proc/driver/nvidia/gpus/";
  const auto addresses = sorted_entries(folder);
  if (addresses.empty()) return std::nullopt;
  // Without a persistence daemon, the first CUDA program makes the device files.
  const bool has_files = ::access(concat(root, "/dev/nvidiactl").c_str(), F_OK) == 0;
  std::vector<DriverGpu> gpus;
  for (const std::string& address : addresses) {
    const std::string facts = contents_of(concat(folder, address, "/information")).value_or("");
    if (has_files && !may_open(concat(root, "/dev/nvidia", value_after(facts, "Device Minor:")))) continue;
    gpus.push_back({lower_case(address), value_after(facts, "GPU UUID:")});
  }
  return gpus;
}

std::optional<std::vector<DriverGpu>> amd_gpus(const std::string& root) {
  const std::string folder = root + "/sys/class/kfd/kfd/topology/nodes/";
  const auto nodes = sorted_entries(folder);
  if (nodes.empty()) return std::nullopt;
  std::vector<DriverGpu> gpus;
  for (const std::string& node : nodes) {
    const std::string facts = contents_of(concat(folder, node, "/properties")).value_or("");
    const auto number = [&](const char* key) {
      return whole_number<std::uint64_t>(value_after(facts, concat(key, ' '))).value_or(0);
    };
    if (number("simd_count") == 0 || !may_open(concat(root, "/dev/dri/renderD", number("drm_render_minor")))) continue;
    // The bits of the PCI function number a partition.
    const std::uint64_t location = number("location_id");
    gpus.push_back({pci_address(number("domain"), location >> 8 & 0xff, location >> 3 & 0x1f, 0),
                    number("unique_id") != 0 ? fmt::format("GPU-{:016x}", number("unique_id")) : ""});
  }
  return gpus;
}

}  // namespace muster
