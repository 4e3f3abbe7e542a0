// Shared objects, through libltdl. None is ever unloaded. Failures are thrown with their real cause.
#pragma once

#include <muster/component.hpp>
#include <string>
#include <vector>

namespace muster::mca::loader {

struct Symbol {
  std::string_view name;
  const void* address;
};

/// The components' symbols that preload_components() made known.
std::vector<Symbol> preloaded();

/// Loads a file of Muster's own making, and returns the symbol's address.
void* load(const std::string& path, const std::string& symbol);

/// As load(), but a missing function is an error at once, and not a crash at its first call.
void* load_completely(const std::string& path, const std::string& symbol);

/// Loads a file completely, and returns the symbol's address, or null if it has none of that name.
void* look_up(const std::string& path, const std::string& symbol);

struct TrialResult {
  /// Empty if the file loads.
  std::string failure;
  /// Whether this call has waited for the file until the deadline.
  bool has_hung = false;
};

/// Loads each file in a throw-away child, all at once. Only so can this process survive a file that was cut short, or
/// whose initializers fail or hang. Blocks for five seconds at most. A file that has hung fails at once from then on,
/// also in the processes that this one forks.
std::vector<TrialResult> try_loading(const std::vector<std::string>& paths);

/// The folders that cannot be listed within five seconds.
std::vector<std::string> silent_among(std::vector<std::string> folders);

}  // namespace muster::mca::loader
