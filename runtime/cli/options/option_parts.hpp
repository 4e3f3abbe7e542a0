// What the tables of options share.
#pragma once

#include <limits>

#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/values.hpp"

namespace muster::cli {

inline constexpr Places for_a_job = in(Verb::run) | in_file_line;
inline constexpr Places for_all_jobs = for_a_job | in(Verb::batch);
inline constexpr Places for_launches = in(Verb::run) | in(Verb::start) | in(Verb::batch) | in(Verb::check);

inline std::uint32_t count_in(const OptionUse& use) {
  return parse_in_range(use.value, 1, std::numeric_limits<int>::max());
}

inline void set_parameter(const OptionUse& use, std::string name, std::string value) {
  use.line.parameters.options.push_back({.name = std::move(name), .value = std::move(value)});
}

inline std::string assignment_in(const OptionUse& use) {
  return checked_export(concat(use.value, '=', use.second_value));
}

/// The options that Muster has only because other launchers do.
std::span<const Option> compatible_options();

}  // namespace muster::cli
