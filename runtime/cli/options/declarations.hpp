// Commands and options, each declared once. Parsing, help, the man page and completion come from here.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cli/options/command_line.hpp"

namespace muster::cli {

/// A set of the places where an option may stand: commands, and a line of a batch file or an app file.
using Places = unsigned;
constexpr Places in(Verb verb) { return 2U << static_cast<unsigned>(verb); }
inline constexpr Places in_file_line = 1;
inline constexpr Places everywhere = ~Places{0};

struct VerbInfo {
  Verb verb;
  const char* name;
  /// As the usage line shows them.
  const char* operands;
  std::size_t least_operands;
  std::size_t most_operands;
  const char* summary;
  const char* description;
  /// For a hint: the option that a surplus word was most likely meant for, with % in the word's place.
  const char* stray_word_use = "";
};

/// One use of an option: its values, and the line and the program that it applies to.
struct OptionUse {
  CommandLine& line;
  ProgramLine& program;
  const std::string& value;
  const std::string& second_value;
};

struct Option {
  /// Without dashes, separated by spaces.
  std::string_view names;
  /// Up to two words. Completion goes by them: FILE, DIR, DVM, PARAMETER, or choices such as "all|none".
  std::string_view operands;
  Places places;
  std::string_view help;
  void (*apply)(const OptionUse& use);
  /// `muster run --help` lists the common options first, and not again under their headings.
  bool is_common = false;
};

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

std::span<const VerbInfo> verbs();
const VerbInfo& info_of(Verb verb);
const VerbInfo* find_verb(std::string_view name);

std::span<const OptionGroup> option_groups();
/// By a name without dashes; null if none of that name may stand there.
const Option* find_option(std::string_view name, Places places);
/// Whether `name` is among the space-separated `names`.
bool has_name(std::string_view names, std::string_view name);

/// "-n", "-np", "--host": as help shows a name, though one dash or two both work.
std::string dashed(std::string_view name);
/// All names of the options that may stand there, with their dashes.
std::vector<std::string> option_names(Places places);

}  // namespace muster::cli
