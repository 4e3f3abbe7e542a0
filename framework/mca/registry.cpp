#include "framework/mca/registry.hpp"

#include "framework/mca/checking.hpp"

namespace muster::mca {

Registry::PerFramework::PerFramework(Registry& registry, std::string framework)
    : selector(registry.services_, registry.catalog_, registry.settings_, std::move(framework)) {}

Registry::Registry(Services& services, Catalog& catalog, Settings settings)
    : services_(services),
      catalog_(catalog),
      settings_(std::move(settings)),
      parameters_(settings_, services.environment, "") {}

Registry::~Registry() {
  while (!frameworks_.empty()) frameworks_.pop_back();
}

Log& Registry::log(const std::string& framework) { return state_of(framework).selector.log(); }

void* Registry::load_support(const std::string& name) {
  return load_support_file(catalog_.installation().components, name);
}

void Registry::check(std::span<const Parameter> runtime_parameters) {
  // A log that reads no settings, since the verbosity of the usual logs is yet to be checked.
  FrameworkLog warnings(services_, Settings(), "mca");
  check_settings(settings_, catalog_, runtime_parameters, warnings, services_.host_name);
}

void Registry::check_own_files(std::span<const Parameter> runtime_parameters) {
  Settings own;
  const auto& all = settings_.all();
  for (auto setting = all.begin(); setting != all.end(); ++setting) {
    const bool is_own = setting->source == Source::system_file || setting->source == Source::override_file;
    const bool is_outweighed = std::ranges::count(setting + 1, all.end(), setting->name, &Setting::name) > 0;
    if (is_own && !is_outweighed) own.add(*setting);
  }
  Services silent{services_.loop, services_.processes};
  FrameworkLog warnings(silent, Settings(), "mca");
  check_settings(own, catalog_, runtime_parameters, warnings, services_.host_name);
}

std::vector<std::string> Registry::loadable(const std::string& framework) {
  const Selection selection = selection_of(settings_, framework);
  std::vector<std::string> names;
  for (auto* module : catalog_.of(framework)) {
    if (module->load() != nullptr) {
      names.push_back(module->name());
    } else if (selection.excludes && selection.includes(module->name())) {
      module->warn_once(log(framework), module->failure());
    }
  }
  return names;
}

std::vector<Eligibility> Registry::assess_all(const std::string& framework, const Selector::Ask& ask) {
  return state_of(framework).selector.assess_all(ask);
}

Registry::PerFramework& Registry::state_of(std::string_view framework) {
  for (auto& state : frameworks_) {
    if (state->selector.framework() == framework) return *state;
  }
  return *frameworks_.emplace_back(std::make_unique<PerFramework>(*this, std::string(framework)));
}

}  // namespace muster::mca
