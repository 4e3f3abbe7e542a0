// Every parameter under its full name: the runtime's, those that the MCA gives each framework, and the components'.
#pragma once

#include <muster/parameter.hpp>
#include <span>
#include <string>
#include <vector>

#include "framework/mca/catalog.hpp"

namespace muster::mca {

struct Declaration {
  /// What stands before the parameter's own name.
  std::string prefix;
  Parameter parameter;
  /// Used instead of parameter.default_value, which is a constant and so cannot hold a component's priority.
  std::string default_value;

  std::string name() const { return prefix + parameter.name; }
  /// The name and the synonyms that are not deprecated.
  std::vector<std::string> spellings() const;
  /// The other full names that are not deprecated.
  std::vector<std::string> synonyms() const;
  /// The synonyms that start with two dashes: they are options of the command line, and no names.
  std::vector<std::string> options() const;
};

/// The parameters that belong to no component, and to no third party's framework.
std::vector<Declaration> base_declarations(std::span<const Parameter> runtime_parameters);

/// The two parameters that every framework has: FRAMEWORK and FRAMEWORK_base_verbose.
std::vector<Declaration> framework_declarations(const std::string& framework);

/// The component's parameters. This loads it, and returns none if that fails.
std::vector<Declaration> declarations_of(Module& module);

}  // namespace muster::mca
