// Where Muster's files are. They are found relative to the running code, so an installed tree can move.
#pragma once

#include <string>

namespace muster {

struct Installation {
  /// The `muster` program.
  std::string program;
  /// Components and their support files.
  std::string components;
  std::string configuration;
  std::string data;

  static Installation of_this_program();
  /// For code in a shared library that lies in the installation's library folder.
  static Installation of_this_library();
};

/// All before the last slash: empty for a file in the root, "." where there is no slash.
std::string folder_of(const std::string& path);

/// The release, such as "0.1.0".
const char* version();

}  // namespace muster
