// Parameter values as text, each with where it came from. The strongest source wins.
#pragma once

#include <cstdint>
#include <muster/environment.hpp>
#include <string>
#include <vector>

#include "framework/os/installation.hpp"

namespace muster::mca {

/// Weakest first.
enum class Source : std::uint8_t { system_file, user_file, tune_file, environment, command_line, override_file };

struct Setting {
  std::string name;
  std::string value;
  Source source = Source::command_line;
  /// "FILE:LINE", or the variable's name.
  std::string place;
};

/// What a command line says about parameters.
struct Request {
  std::vector<Setting> options;
  std::vector<std::string> tune_files;
};

class Settings {
 public:
  /// Reads every source. Throws a usage error for a file that cannot be understood.
  static Settings gather(const Request& request, const Environment& environment, const Installation& installation);
  /// A daemon's: what the user set, under this host's own override file and above its system file.
  static Settings received(const std::vector<Setting>& travelling, const Installation& installation);

  void add(Setting setting);
  /// What the user set for Muster itself, to be sent to the daemons.
  std::vector<Setting> travelling() const;
  /// Variables for the ranks: OMPI_MCA_NAME for the names that are not Muster's, and the files' -x lines.
  Environment for_ranks() const;
};

}  // namespace muster::mca
