// The components that somebody has set a parameter of, and why one of them does not serve.
#pragma once

#include <string>
#include <vector>

#include "framework/mca/registry.hpp"

namespace muster::mca {

/// Only the head is sure to have a component's declarations, so it sends this to the hosts.
struct Wanted {
  std::string framework;
  std::string name;
  /// The strongest setting for it, as Setting::where() has it.
  std::string setting;
  /// A built-in component of that name is no substitute.
  bool is_plugin = false;
  /// Whether to warn if the component is excluded or outranked, and whether to warn if it declines. One that is missing
  /// always gives a warning.
  bool minds_losing = false;
  bool minds_declining = false;
};

/// Where a framework's components do their work.
enum class Reach : std::uint8_t {
  startup,  ///< on the head, before any job
  head,     ///< on the head, for each job
  hosts,
  hooks,  ///< on the head and on the hosts
};

/// The components of that reach for which a warning may be due. It loads only components that a setting names.
std::vector<Wanted> wanted_components(Registry& registry, Reach reach);

/// "CAUSE; REMEDY", or empty if the component serves on this host or no warning is due.
std::string why_unused(Registry& registry, const Wanted& wanted);
/// The words of the warning. `place` is "hosts n[1-2]", or empty for the head.
std::string unused_warning(const Wanted& wanted, std::string_view place, std::string_view why);

/// The warnings for the wanted components of that reach that the head does not use.
std::vector<std::string> unused_on_head(Registry& registry, Reach reach);
/// For a standing head: the warnings for a job's settings that none of its components declares. The client may have
/// found a plugin that was installed after the head had started.
std::vector<std::string> unknown_to_head(Catalog& catalog, const std::vector<Setting>& settings);
/// For a head that has just started: warns of files that cannot be used, and of wanted ras and plm components that are
/// not used.
void warn_of_left_out(Registry& registry);

}  // namespace muster::mca
