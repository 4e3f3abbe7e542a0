// The inventory as JSON. The fields are public.
#include <nlohmann/json.hpp>

#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/info/inventory.hpp"

namespace muster::cli::inventory {

namespace {

using Document = nlohmann::ordered_json;

Document text_or_null(const std::string& text) { return text.empty() ? Document() : Document(text); }

Document component_document(const ComponentRow& row) {
  const bool loads = row.descriptor != nullptr;
  return {{"name", row.module->name()},
          {"version", loads ? Document(row.descriptor->info.version) : Document()},
          {"priority", loads ? Document(row.priority) : Document()},
          {"summary", loads ? Document(row.descriptor->info.summary) : Document()},
          {"file", text_or_null(row.module->file())},
          {"state", row.state},
          {"reason", row.reason},
          {"built_in", row.module->is_built_in()},
          {"replaces_installed", row.module->replaces_installed()},
          {"failed_replacement", text_or_null(row.module->failed_replacement())}};
}

Document parameter_document(const Section& section, const ParameterRow& row) {
  const Parameter& parameter = row.declaration.parameter;
  return {{"name", row.declaration.name()},
          {"framework", section.name},
          {"component", row.component},
          {"value", row.value},
          {"source", row.setting != nullptr ? mca::source_name(row.setting->source) : "default"},
          {"place", text_or_null(row.setting != nullptr ? row.setting->place : "")},
          {"default", row.declaration.default_value},
          {"type", mca::type_name(parameter.type)},
          {"range", text_or_null(mca::describe_range(parameter))},
          {"choices", split(parameter.choices, ',')},
          {"level", parameter.level},
          {"help", parameter.help},
          {"synonyms", row.declaration.synonyms()},
          {"options", row.options},
          {"deprecated_synonyms", split(parameter.deprecated_synonyms, ',')}};
}

}  // namespace

std::string as_json(const Inventory& inventory) {
  Document document{{"version", version()},
                    {"abi_version", abi_version},
                    {"search_path", inventory.catalog.search_path()},
                    {"frameworks", Document::array()},
                    {"parameters", Document::array()}};
  for (const auto& section : inventory.sections) {
    for (const auto& row : section.parameters) document["parameters"].push_back(parameter_document(section, row));
    if (!section.is_framework) continue;
    auto components = Document::array();
    for (const auto& row : section.components) components.push_back(component_document(row));
    document["frameworks"].push_back(
        {{"name", section.name}, {"summary", section.summary}, {"components", components}});
  }
  return document.dump(2, ' ', false, Document::error_handler_t::replace) + '\n';
}

}  // namespace muster::cli::inventory
