#include "framework/mca/context.hpp"

#include "framework/mca/frameworks.hpp"
#include "framework/mca/third_party.hpp"
#include "framework/mca/values.hpp"

namespace muster::mca {

template <class Parse>
auto ScopedParameters::value(const Parameter& parameter, Parse parse) const {
  const Setting* setting = settings_.find(prefix_, parameter);
  try {
    return parse(setting != nullptr ? std::string_view(setting->value) : parameter.default_value);
  } catch (const Error& error) {
    throw error.at(setting != nullptr ? setting->where() : concat("the default of ", prefix_, parameter.name));
  }
}

std::int64_t ScopedParameters::integer(const Parameter& parameter) const {
  return value(parameter, [&](std::string_view text) { return parse_in_range(parameter, text); });
}

Duration ScopedParameters::duration(const Parameter& parameter) const { return Duration(integer(parameter)); }

bool ScopedParameters::boolean(const Parameter& parameter) const { return value(parameter, parse_boolean); }

std::string ScopedParameters::string(const Parameter& parameter) const {
  return value(parameter, [&](std::string_view text) {
    if (parameter.type == Parameter::Type::enumeration) return parse_choice(parameter, text);
    return parameter.type == Parameter::Type::path ? expand_home(text, environment_) : std::string(text);
  });
}

std::vector<std::string> ScopedParameters::list(const Parameter& parameter) const {
  return value(parameter, parse_list);
}

bool ScopedParameters::is_set(const Parameter& parameter) const {
  return settings_.find(prefix_, parameter) != nullptr;
}

FrameworkLog::FrameworkLog(Services& services, const Settings& settings, std::string framework)
    : services_(services),
      framework_(std::move(framework)),
      verbosity_(ScopedParameters(settings, services.environment, framework_).integer(verbose_parameter)) {}

void FrameworkLog::write(int level, std::string_view line) {
  if (!shows(level) || !services_.print) return;
  services_.print(level <= verbosity::warning ? concat("muster: warning: ", line)
                                              : concat("muster: [", services_.host_name, ' ', framework_, "] ", line));
}

void* ComponentContext::find_extension(std::string_view name) {
  if (name != Frameworks::extension_name) return nullptr;
  if (!frameworks_) frameworks_ = std::make_unique<ThirdPartyFrameworks>(services_, catalog_, settings_);
  return frameworks_.get();
}

std::string ComponentContext::support_file(const std::string& name) const {
  return concat(module_.folder_with(name), '/', name);
}

void* ComponentContext::load_support(const std::string& name) {
  return load_support_file(module_.folder_with(support_module_file(name)), name);
}

std::unique_ptr<Connection> ComponentContext::connection_over(Descriptor in, Descriptor out) {
  return attribution_.connection_over(std::move(in), std::move(out));
}

}  // namespace muster::mca
