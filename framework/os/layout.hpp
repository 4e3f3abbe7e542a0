// What configure decided. The build generates the definitions; only installation.cpp reads them.
#pragma once

namespace muster::layout {

/// Relative to one installed folder, or absolute where they lie outside the prefix.
struct Folders {
  const char* programs;
  const char* components;
  const char* configuration;
  const char* data;
};

extern const Folders from_programs;
extern const Folders from_libraries;
extern const char* const release;

}  // namespace muster::layout
