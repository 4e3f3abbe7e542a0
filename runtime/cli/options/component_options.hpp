// The options that components give their parameters: each synonym that starts with two dashes.
#pragma once

#include <string>
#include <vector>

#include "framework/mca/declarations.hpp"
#include "runtime/cli/options/declarations.hpp"

namespace muster::cli {

struct ComponentOption {
  /// Without its dashes.
  std::string name;
  /// As Option::operands. Empty for a boolean.
  std::string operand;
  std::string help;
  std::string parameter;

  static constexpr Places places = in(Verb::run) | in(Verb::start) | in(Verb::batch) | in(Verb::check) | in_file_line;

  /// For help and completion. The result points into this object.
  Option declaration() const { return {name, operand, places, help, nullptr}; }
};

/// The options of one parameter, with their dashes, except any whose name Muster has itself.
std::vector<std::string> options_for(const mca::Declaration& declared);
/// Loads all components.
std::vector<ComponentOption> options_of(mca::Catalog& catalog);
/// The options of the components that a command with these parameters finds.
std::vector<ComponentOption> options_under(const mca::Arguments& parameters);

}  // namespace muster::cli
