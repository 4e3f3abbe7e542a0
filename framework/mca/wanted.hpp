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
  /// Whether the user is to hear that it is excluded or outranked, and that it declines. Its absence is always news.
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

/// Those about which there may be something to say. It loads only components that a setting names.
std::vector<Wanted> wanted_components(Registry& registry, Reach reach);

/// "CAUSE; REMEDY", or empty if the component serves on this host or the user would not mind.
std::string why_unused(Registry& registry, const Wanted& wanted);
/// The words of the warning. `place` is "hosts n[1-2]", or empty for the head.
std::string unused_warning(const Wanted& wanted, std::string_view place, std::string_view why);

/// Of those that work on the head.
std::vector<std::string> unused_on_head(Registry& registry, Reach reach);
/// For a standing head: the warnings for a job's settings that none of its components declares. The client may have
/// found a plugin that was installed after the head had started.
std::vector<std::string> unknown_to_head(Catalog& catalog, const std::vector<Setting>& settings);
/// For a head that has just started: warns of the files and of the components that its startup does without.
void warn_of_left_out(Registry& registry);

}  // namespace muster::mca
