// Parameter values as text, each with where it came from. The strongest source wins.
#pragma once

#include <cstdint>
#include <muster/environment.hpp>
#include <muster/parameter.hpp>
#include <string>
#include <vector>

#include "framework/os/installation.hpp"

namespace muster::mca {

/// Weakest first.
enum class Source : std::uint8_t { system_file, user_file, tune_file, environment, command_line, override_file };

/// "command line", "user file" and so on.
const char* source_name(Source source);

/// Whether a synonym is its parameter's option on the command line, which no setting can name.
inline bool is_option(std::string_view synonym) { return synonym.starts_with("--"); }

struct Setting {
  std::string name;
  std::string value;
  Source source = Source::command_line;
  /// "FILE:LINE", or the variable's name.
  std::string place;
  /// It comes from another launcher's parameter file.
  bool is_in_foreign_file = false;

  /// Whether it was written for another launcher, and so counts only where Muster knows the name.
  bool is_borrowed() const {
    return is_in_foreign_file || (source == Source::environment && !place.starts_with("MUSTER_MCA_"));
  }
  /// For messages: "--mca NAME", the variable, or "FILE:LINE: NAME".
  std::string where() const;
  /// "command line", "environment (VARIABLE)", "user file (FILE:LINE)" and so on.
  std::string origin() const;
  /// Whether it is for that parameter, by its full name or a synonym.
  bool names(std::string_view prefix, const Parameter& parameter) const;
};

/// What a command line says about parameters.
struct Arguments {
  std::vector<Setting> options;
  std::vector<std::string> tune_files;
};

class Settings {
 public:
  /// Reads every source. Throws a usage error for a file that cannot be understood.
  static Settings gather(const Arguments& arguments, const Environment& environment, const Installation& installation);
  /// A daemon's settings: those that the user set, weaker than this host's override file and stronger than its system
  /// file.
  static Settings received(const std::vector<Setting>& sent, const Installation& installation);

  /// Adds the lines of a parameter file of Open MPI's that are for its launcher, if the file is there. They are weaker
  /// than the user's other settings.
  void borrow_file(const std::string& path);
  /// Within one source, the later setting wins.
  void add(Setting setting);
  /// The setting in force for the parameter whose full name starts with `prefix`, or null.
  const Setting* find(std::string_view prefix, const Parameter& parameter) const;
  const std::vector<Setting>& all() const { return settings_; }
  /// What was amiss while reading, for Registry::check to report.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// What the user set for Muster itself, to be sent to the daemons.
  std::vector<Setting> for_daemons() const;
  /// Variables for the ranks: OMPI_MCA_NAME for the names that are not Muster's, and the files' -x lines.
  Environment for_ranks() const;

 private:
  void read(const std::string& path, Source source, const Environment& environment);
  void read_if_present(const std::string& path, Source source, const Environment& environment);
  void read_variables(const Environment& environment);

  std::vector<Setting> settings_;  // weakest first
  Environment exports_;
  std::vector<std::string> warnings_;
};

/// Appends what `-x NAME`, `NAME=VALUE` or `PREFIX*` asks for, to be overlaid. False if `own` lacks that NAME.
bool export_variable(const std::string& request, const Environment& own, Environment& exports);

}  // namespace muster::mca
