// The components that can be had on this host. Each is loaded when it is first needed, and never unloaded.
#pragma once

#include <muster/component.hpp>

#include "framework/mca/settings.hpp"

namespace muster::mca {

/// Makes the components that are linked into this program known to every catalog. Defined by the build.
void preload_components();

class Catalog {
 public:
  /// Has only what add() gives it.
  Catalog();
  /// Has the preloaded components and those on the search path.
  Catalog(const Installation& installation, const Settings& settings, const Environment& environment);

  /// A component that is no file, such as a simulated one. The descriptor must outlive the catalog.
  void add(const ComponentDescriptor& descriptor);
};

}  // namespace muster::mca
