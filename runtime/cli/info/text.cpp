// The inventory for people: on a terminal, and as the reference page.
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/info/inventory.hpp"
#include "runtime/cli/options/manual.hpp"

namespace muster::cli::inventory {

namespace {

std::string indented_lines(const std::string& text) {
  std::string lines;
  for (const char letter : text) lines += lines.empty() || lines.back() == '\n' ? concat("  ", letter) : concat(letter);
  return lines;
}

/// "integer, 1 to 64" or "one of a, b".
std::string type_in_words(const Parameter& parameter) {
  if (parameter.type == Parameter::Type::enumeration)
    return concat("one of ", join(split(parameter.choices, ','), ", "));
  const auto range = mca::describe_range(parameter);
  const bool is_any_int = parameter.minimum == std::numeric_limits<int>::min();
  return concat(mca::type_name(parameter.type), range.empty() || is_any_int ? "" : concat(", ", range));
}

std::string other_names(const mca::Declaration& declaration) {
  auto names = declaration.synonyms();
  for (const auto& name : split(declaration.parameter.deprecated_synonyms, ','))
    names.push_back(name + " (deprecated)");
  return join(names, ", ");
}

std::string component_table(const std::vector<ComponentRow>& components) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& row : components) {
    const auto& module = *row.module;
    const bool loads = row.descriptor != nullptr;
    rows.push_back({module.name(), loads ? row.descriptor->info.version : "",
                    loads ? concat("priority ", row.priority) : "", concat(row.state, ": ", row.reason)});
    if (loads && *row.descriptor->info.summary != '\0') rows.push_back({"", "", "", row.descriptor->info.summary});
    if (!module.file().empty()) rows.push_back({"", "", "", module.file()});
    if (module.replaces_installed()) rows.push_back({"", "", "", concat("replaces the built-in ", module.name())});
    if (!module.failed_replacement().empty()) rows.push_back({"", "", "", module.failed_replacement()});
    for (const auto& file : module.hidden_files) rows.push_back({"", "", "", concat("hides ", file)});
  }
  return indented_lines(table(std::move(rows)));
}

std::string parameter_paragraph(const ParameterRow& row) {
  const Parameter& parameter = row.declaration.parameter;
  const auto shown = [](const std::string& value) { return value.empty() ? "\"\"" : value; };
  const auto source = row.setting == nullptr ? "the default"
                                             : concat("from the ", row.setting->origin(), "; default ",
                                                      shown(row.declaration.default_value));
  const auto also = other_names(row.declaration);
  return concat("\n  ", row.declaration.name(), " = ", shown(row.value), "  (", source, ")\n      ", parameter.help,
                "\n      ", type_in_words(parameter), "; level ", parameter.level, also.empty() ? "" : "; also ", also,
                row.options.empty() ? "" : "; option ", join(row.options, ", "), '\n');
}

std::string markdown_row(const ParameterRow& row) {
  const mca::Declaration& declaration = row.declaration;
  const Parameter& parameter = declaration.parameter;
  const auto also = other_names(declaration);
  return concat("| `", declaration.name(), "` | ", type_in_words(parameter), " | ",
                declaration.default_value.empty() ? "" : concat('`', markdown_cell(declaration.default_value), '`'),
                " | ", parameter.level, " | ", markdown_cell(parameter.help), also.empty() ? "" : ". Also: ", also,
                row.options.empty() ? "" : concat(". Option: `", join(row.options, "`, `"), '`'), " |\n");
}

}  // namespace

std::string for_people(const Inventory& inventory) {
  std::string text = concat("Muster ", version(), ", plugin ABI ", abi_version, '\n',
                            table({{"Components", join(inventory.catalog.search_path(), ":")},
                                   {"Configuration", inventory.catalog.installation().configuration}}));
  for (const auto& section : inventory.sections) {
    if (section.components.empty() && section.parameters.empty()) continue;
    text += concat('\n', section.name, ": ", section.summary, '\n', component_table(section.components));
    for (const auto& row : section.parameters) text += parameter_paragraph(row);
  }
  return text;
}

std::string as_markdown(const Inventory& inventory) {
  std::string text =
      "# Parameter reference\n\nGenerated from the declarations. [Parameters](parameters.md) tells how to set them.\n";
  for (const auto& section : inventory.sections) {
    text += concat("\n## ", section.name, ": ", section.summary,
                   "\n\n| Name | Type | Default | Level | Meaning |\n|---|---|---|---|---|\n");
    for (const auto& row : section.parameters) text += markdown_row(row);
  }
  return text;
}

}  // namespace muster::cli::inventory
