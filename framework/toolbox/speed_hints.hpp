// Extensions by which a built-in component allows the runtime a shortcut. A component without them does the same work,
// only more slowly, so they are no part of the SDK.
#pragma once

#include <muster/odls.hpp>
#include <muster/rmaps.hpp>

namespace muster {

/// An Odls whose launch() returns the process that Processes::spawn() gave it, and passes on what spawn() throws.
/// spawn() may then return before the program is loaded, so that the starts of ranks overlap.
class DirectOdls : public Odls {
 public:
  static constexpr const char* extension_name = "muster.odls.direct.1";

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

/// An Rmaps for which the first hosts are enough to map a small job. A request may then list only a few of many hosts.
class OrderedRmaps : public Rmaps {
 public:
  static constexpr const char* extension_name = "muster.rmaps.ordered.1";

  /// Whether the component fills the slots of each host before it looks at the next.
  virtual bool fills_hosts_in_order(const MapPolicy& policy) const = 0;

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

}  // namespace muster
