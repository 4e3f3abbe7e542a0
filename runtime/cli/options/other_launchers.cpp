#include "runtime/cli/options/other_launchers.hpp"

#include "framework/mca/foreign.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/lacking_options.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

using Treatment = mca::Foreign::Treatment;

const Dialect* dialect_of_link(std::string_view name) {
  const auto* found =
      std::ranges::find_if(dialects, [name](auto& one) { return std::ranges::count(one.links, name) > 0; });
  return found != dialects.end() && !name.empty() ? found : nullptr;
}

std::string as_code(std::string_view names, bool are_options) {
  auto words = split(names, ' ');
  for (std::string& word : words) word = concat('`', are_options ? dashed(word) : word, '`');
  return muster::join(words, ", ");
}

std::string meaning_of(const mca::Foreign& foreign) {
  std::string text(foreign.text);
  if (foreign.treatment == Treatment::needless) return text.empty() ? "Needless" : "If true, " + text;
  if (foreign.treatment == Treatment::lacking) return "Lacking: " + text;
  if (text.starts_with('!')) return concat("If false, `", text.substr(1), '`');
  if (text.ends_with('%')) text.replace(text.size() - 1, 1, "VALUE");
  if (const auto at = text.find('@'); at != std::string::npos) text.replace(at, 1, "NAME");
  return concat('`', text, '`');
}

}  // namespace

bool is_launcher_name(std::string_view name) {
  return name.starts_with("mpiexec") || name.starts_with("mpirun") || dialect_of_link(name) != nullptr;
}

void note_launcher_name(CommandLine& line, std::string name) {
  if (const Dialect* dialect = dialect_of_link(name)) {
    auto& options = line.parameters.options;
    options.insert(options.begin(), {parameter::dialect.name, std::string(dialect->name)});
  }
  line.launcher_name = std::move(name);
}

mca::Settings gather_settings(const mca::Arguments& request, const Environment& environment) {
  auto settings = mca::Settings::gather(request, environment, Installation::of_this_program());
  const mca::Setting* chosen = settings.find("", parameter::dialect);
  const auto home = environment.get("HOME");
  if (chosen == nullptr || !home) return settings;
  for (const std::string_view file : dialect_named(lower_case(chosen->value)).parameter_files) {
    if (!file.empty()) settings.borrow_file(concat(*home, '/', file));
  }
  return settings;
}

const Dialect& dialect_of(const Parameters& parameters) { return dialect_named(parameters.string(parameter::dialect)); }

std::string version_text(const CommandLine& line, const Dialect& dialect) {
  const bool stands_in =
      &dialect != dialects.data() || line.launcher_name.starts_with("mpirun") || line.launcher_name == "mpiexec";
  return concat("Muster ", version(), '\n', stands_in ? concat("This version takes ", dialect.likeness, ".\n") : "");
}

std::string launcher_reference() {
  std::string text =
      "# Other launchers' options and settings\n\n<!-- Generated from the declarations by `make manuals`. -->\n\n"
      "[Commands](commands.md) has the options that Muster takes, and the [parameter "
      "reference](parameter-reference.md) "
      "its synonyms.\n[Coming from another launcher](migrating.md) tells how the rest is treated.\n\n"
      "## Options that are refused\n\n| Options | Instead |\n|---|---|\n";
  for (const auto& [names, advice] : lacking_options())
    text += concat("| ", as_code(names, true), " | ", advice, " |\n");
  text +=
      "\n## Parameters and variables\n\nThe first row that has a name counts.\n\n| Names | In Muster |\n|---|---|\n";
  for (const mca::Foreign& foreign : mca::foreign_settings())
    text += concat("| ", as_code(foreign.names, false), " | ", meaning_of(foreign), " |\n");
  return text;
}

}  // namespace muster::cli
