#include "framework/hardware/gpu_lists.hpp"

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// Far more than any host has, even in partitions.
constexpr std::size_t longest_gpu_list = 1024;

/// "-1" and Slurm's "NoDevFiles" are the usual ways to list none.
bool names_gpu(const std::string& word) {
  return word.starts_with("GPU-") || word.starts_with("MIG-") ||
         (!word.empty() && word.find_first_not_of("0123456789.") == std::string::npos);
}

std::optional<GpuList> first_list(std::initializer_list<const char*> variables, const Environment& environment) {
  for (const char* variable : variables) {
    const auto text = environment.get(variable);
    if (!text) continue;
    GpuList list{variable};
    for (std::string& word : split(*text, ',')) {
      if (!names_gpu(word) || list.names.size() == longest_gpu_list) break;
      if (std::ranges::count(list.names, word) == 0) list.names.push_back(std::move(word));
    }
    return list;
  }
  return std::nullopt;
}

/// The numbers in HIP's list are positions in ROCr's list. But Slurm sets both to the same list, which then applies
/// only once.
std::optional<GpuList> amd_list(const Environment& environment) {
  auto outer = first_list({"ROCR_VISIBLE_DEVICES"}, environment);
  auto inner = first_list({"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}, environment);
  if (!outer) return inner;
  if (!inner || inner->names == outer->names) return outer;
  GpuList both{concat(outer->variable, " and ", inner->variable)};
  for (const std::string& name : inner->names) {
    const auto position = whole_number<std::size_t>(name);
    if (!position || *position >= outer->names.size()) break;
    both.names.push_back(outer->names[*position]);
  }
  return both;
}

}  // namespace

std::optional<GpuList> gpu_list(GpuVendor vendor, const Environment& environment) {
  if (vendor == GpuVendor::amd) return amd_list(environment);
  if (vendor == GpuVendor::nvidia) return first_list({"CUDA_VISIBLE_DEVICES"}, environment);
  // Level Zero treats an empty mask as if it were not set.
  if (environment.get("ZE_AFFINITY_MASK") == "") return std::nullopt;
  auto list = first_list({"ZE_AFFINITY_MASK"}, environment);
  // The default is FLAT, but only COMPOSITE has names such as 0.1.
  const bool has_dots = environment.get("ZE_AFFINITY_MASK").value_or("").find('.') != std::string::npos;
  if (list) list->counts_tiles = !has_dots && environment.get("ZE_FLAT_DEVICE_HIERARCHY") != "COMPOSITE";
  return list;
}

Environment gpu_lists_in(const Environment& environment) {
  Environment lists;
  for (const char* variable : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                               "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY"}) {
    if (const auto value = environment.get(variable)) lists.set(variable, *value);
  }
  return lists;
}

void override_gpu_lists(Environment& environment, const Environment& lists) {
  // An inherited HIP list holds positions in the ROCr list that is being replaced, so it is replaced too. CUDA's list
  // must stay, since the host may have NVIDIA's GPUs.
  if (const auto outer = lists.get("ROCR_VISIBLE_DEVICES")) environment.set("HIP_VISIBLE_DEVICES", *outer);
  environment.overlay(lists);
}

}  // namespace muster
