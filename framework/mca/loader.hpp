// Shared objects, through libltdl. None is ever unloaded. Failures are thrown with their real cause.
#pragma once

#include <muster/component.hpp>
#include <string>
#include <vector>

namespace muster::mca::loader {

/// The descriptors that preload_components() made known.
std::vector<const ComponentDescriptor*> preloaded();

/// Loads a file of Muster's own making, and returns the symbol's address.
void* load(const std::string& path, const std::string& symbol);

/// The same, but a missing function shows now, and not as a crash at its first call.
void* load_completely(const std::string& path, const std::string& symbol);

/// Loads the file in a throw-away child. Nothing else survives a file that was cut short or whose initializers fail.
void rehearse(const std::string& path);

}  // namespace muster::mca::loader
