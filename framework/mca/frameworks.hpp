// The frameworks, and the parameters that the MCA itself declares.
#pragma once

#include <cstdint>
#include <limits>
#include <muster/parameter.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace muster::mca {

struct FrameworkInfo {
  const char* name;
  std::uint32_t version;
  /// What the framework does, for `muster info`.
  const char* job;
  /// How its components are chosen.
  const char* choice;
  /// Whether only the first available component serves. Otherwise all of them stay candidates.
  bool takes_first;
};

std::span<const FrameworkInfo> frameworks();
std::vector<std::string> framework_names();
/// Null for an unknown name.
const FrameworkInfo* find_framework(std::string_view name);

/// A parameter's name up to the first underscore.
std::string_view prefix_of(std::string_view name);
/// The frameworks' names and the few other prefixes that Muster keeps for itself.
std::vector<std::string> own_prefixes();
bool has_own_prefix(std::string_view name);

inline constexpr Parameter component_path{.name = "mca_base_component_path",
                                          .type = Parameter::Type::path,
                                          .default_value = "",
                                          .help =
                                              "Further folders to search for components, separated by colons; "
                                              "a user's come before the system file's",
                                          .level = 2};

inline constexpr Parameter preload{
    .name = "mca_base_preload",
    .type = Parameter::Type::boolean,
    .default_value = "true",
    .help = "Use the built-in components as linked in; false loads their installed files",
    .level = 7};

/// Its full name is that of a framework.
inline constexpr Parameter selection_parameter{.name = "",
                                               .type = Parameter::Type::list,
                                               .default_value = "",
                                               .help = "Components to use (a,b) or to leave out (^a,b); empty for all",
                                               .level = 1};

/// Its name follows that of a framework, or "runtime".
inline constexpr Parameter verbose_parameter{.name = "_base_verbose",
                                             .type = Parameter::Type::integer,
                                             .default_value = "0",
                                             .help = "How much to log: 10 for choices, 40 for details, 60 for a trace",
                                             .level = 3};

/// Its name follows FRAMEWORK_COMPONENT_. The default is the component's own.
inline constexpr Parameter priority_parameter{.name = "priority",
                                              .type = Parameter::Type::integer,
                                              .default_value = "0",
                                              .help = "Components are asked in falling priority",
                                              .level = 3,
                                              .minimum = std::numeric_limits<int>::min(),
                                              .maximum = std::numeric_limits<int>::max()};

}  // namespace muster::mca
