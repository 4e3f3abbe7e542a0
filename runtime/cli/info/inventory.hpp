// What `muster info` has to say, before it is put into one of its forms.
#pragma once

#include <string>
#include <vector>

#include "framework/mca/declarations.hpp"
#include "framework/mca/registry.hpp"

namespace muster::cli::inventory {

struct ComponentRow {
  const mca::Module* module;
  /// Null if it does not load.
  const ComponentDescriptor* descriptor;
  int priority;
  /// selected, outranked, available, excluded, declined or failed.
  std::string state;
  std::string reason;
};

struct ParameterRow {
  mca::Declaration declaration;
  /// "base" for a parameter of the framework as a whole.
  std::string component;
  std::string value;
  /// Null while the default holds.
  const mca::Setting* setting;
  /// The command-line options that set it, with their dashes.
  std::vector<std::string> options;
};

/// A framework, or one of the two groups of parameters that have no components: "runtime" and "mca".
struct Section {
  std::string name;
  std::string summary;
  bool is_framework = false;
  std::vector<ComponentRow> components;
  std::vector<ParameterRow> parameters;
};

struct Inventory {
  const mca::Catalog& catalog;
  std::vector<Section> sections;
};

/// Either word may be empty or "all". Throws a usage error for one that names nothing.
Inventory take(mca::Registry& registry, const std::string& framework = {}, const std::string& component = {});

std::string for_people(const Inventory& inventory);
/// In the line format of `ompi_info --parsable`.
std::string parsable(const Inventory& inventory);
std::string as_json(const Inventory& inventory);
std::string as_markdown(const Inventory& inventory);

}  // namespace muster::cli::inventory
