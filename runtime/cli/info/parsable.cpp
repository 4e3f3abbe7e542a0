// The inventory in the line format of `ompi_info --parsable`.
#include <algorithm>

#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/info/inventory.hpp"

namespace muster::cli::inventory {

namespace {

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return text;
}

/// In double quotes if it holds the separator.
std::string parsable_field(const std::string& value) {
  if (value.find_first_of(":\"") == std::string::npos) return on_one_line(value);
  std::string field = "\"";
  for (const char letter : on_one_line(value))
    field += letter == '"' || letter == '\\' ? concat('\\', letter) : concat(letter);
  return field + '"';
}

std::string parsable_source(const mca::Setting* setting) {
  if (setting == nullptr) return "default";
  if (setting->source == mca::Source::command_line) return "command line";
  return setting->source == mca::Source::environment ? "environment" : concat("file (", setting->place, ')');
}

std::string component_lines(const ComponentRow& row) {
  const auto& module = *row.module;
  std::string text;
  const auto line = [&](std::string_view key, const std::string& value) {
    text += concat("mca:", module.framework(), ':', module.name(), ':', key, ':', parsable_field(value), '\n');
  };
  if (row.descriptor != nullptr) {
    line("version", concat("mca:", row.descriptor->abi_version, ".0.0"));
    line("version", concat("api:", row.descriptor->framework_version, ".0.0"));
    line("version", concat("component:", row.descriptor->info.version));
    line("priority", concat(row.priority));
  }
  if (row.state == "failed") line("failed", row.reason);
  if (!module.file().empty()) line("file", module.file());
  if (module.replaces_installed()) line("replaces_installed", "true");
  if (!module.failed_replacement().empty()) line("failed_replacement", module.failed_replacement());
  line("state", row.state);
  line("reason", row.reason);
  return text;
}

std::string parameter_lines(const Section& section, const ParameterRow& row) {
  const Parameter& parameter = row.declaration.parameter;
  std::string text;
  const auto line = [&](std::string_view key, const std::string& value) {
    text += concat("mca:", section.name, ':', row.component, ":param:", row.declaration.name(), ':', key, ':',
                   on_one_line(value), '\n');
  };
  const bool is_overridden = row.setting != nullptr && row.setting->source == mca::Source::override_file;
  const bool is_excluded = std::ranges::any_of(section.components, [&](const ComponentRow& component) {
    return component.module->name() == row.component && component.state == "excluded";
  });
  line("value", parsable_field(row.value));
  line("source", parsable_source(row.setting));
  line("status", is_overridden ? "read-only" : "writeable");
  line("level", concat(parameter.level));
  line("help", parameter.help);
  int position = 0;
  for (const auto& choice : split(parameter.choices, ',')) line("enumerator:value", concat(position++, ':', choice));
  line("deprecated", "no");
  line("type", mca::type_name(parameter.type));
  for (const auto& name : row.declaration.synonyms()) line("synonym:name", name);
  for (const auto& name : split(parameter.deprecated_synonyms, ',')) line("synonym:name", name);
  for (const auto& option : row.options) line("option", option);
  line("disabled", is_excluded ? "true" : "false");
  line("default", parsable_field(row.declaration.default_value));
  return text;
}

}  // namespace

std::string parsable(const Inventory& inventory) {
  const auto& installation = inventory.catalog.installation();
  std::string text =
      concat("muster:version:full:", version(), "\npath:pkglibdir:", parsable_field(installation.components),
             "\npath:sysconfdir:", parsable_field(installation.configuration), '\n');
  for (const auto& section : inventory.sections) {
    for (const auto& row : section.components) text += component_lines(row);
    for (const auto& row : section.parameters) text += parameter_lines(section, row);
  }
  return text;
}

}  // namespace muster::cli::inventory
