#include "framework/mca/declarations.hpp"

#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

Declaration declare(std::string prefix, const Parameter& parameter) {
  return {std::move(prefix), parameter, parameter.default_value};
}

}  // namespace

std::vector<std::string> Declaration::spellings() const {
  auto names = synonyms();
  names.insert(names.begin(), name());
  return names;
}

std::vector<std::string> Declaration::synonyms() const {
  auto names = split(parameter.synonyms, ',');
  std::erase_if(names, is_option);
  return names;
}

std::vector<std::string> Declaration::options() const {
  auto names = split(parameter.synonyms, ',');
  std::erase_if(names, std::not_fn(is_option));
  return names;
}

std::vector<Declaration> framework_declarations(const std::string& framework) {
  return {declare(framework, selection_parameter), declare(framework, verbose_parameter)};
}

std::vector<Declaration> base_declarations(std::span<const Parameter> runtime_parameters) {
  std::vector<Declaration> declarations{declare("", component_path), declare("", preload),
                                        declare("runtime", verbose_parameter)};
  for (const auto& framework : frameworks())
    std::ranges::move(framework_declarations(framework.name), std::back_inserter(declarations));
  for (const auto& parameter : runtime_parameters) declarations.push_back(declare("", parameter));
  return declarations;
}

std::vector<Declaration> declarations_of(Module& module) {
  const auto* descriptor = module.load();
  if (descriptor == nullptr) return {};
  std::vector<Declaration> declarations{{module.prefix(), priority_parameter, concat(descriptor->info.priority)}};
  for (const auto& parameter : descriptor->info.parameters) declarations.push_back(declare(module.prefix(), parameter));
  return declarations;
}

}  // namespace muster::mca
