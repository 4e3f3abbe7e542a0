#include "runtime/cli/options/component_options.hpp"

#include "framework/os/surroundings.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

std::string operand_of(const Parameter& parameter) {
  if (parameter.type == Parameter::Type::boolean) return {};
  if (parameter.type == Parameter::Type::path) return "FILE";
  if (parameter.type == Parameter::Type::enumeration) return join(split(parameter.choices, ','), "|");
  std::string word = parameter.name;
  std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return word;
}

void add_options(std::vector<ComponentOption>& options, const mca::Declaration& declared) {
  for (const std::string& option : options_for(declared))
    options.push_back({option.substr(2), operand_of(declared.parameter), declared.parameter.help, declared.name()});
}

}  // namespace

std::vector<std::string> options_for(const mca::Declaration& declared) {
  auto options = declared.options();
  std::erase_if(options, [](const std::string& one) { return find_option(one.substr(2), everywhere) != nullptr; });
  return options;
}

std::vector<ComponentOption> options_of(mca::Catalog& catalog) {
  std::vector<ComponentOption> options;
  for (const std::string& framework : catalog.frameworks()) {
    for (mca::Module* module : catalog.of(framework)) {
      for (const auto& declared : mca::declarations_of(*module)) add_options(options, declared);
    }
  }
  return options;
}

std::vector<ComponentOption> options_under(const mca::Arguments& parameters) {
  const Environment environment = current_environment();
  const auto installation = Installation::of_this_program();
  mca::Catalog catalog(installation, mca::Settings::gather(parameters, environment, installation), environment);
  catalog.load_unproven();
  return options_of(catalog);
}

}  // namespace muster::cli
