#include "framework/mca/catalog.hpp"

#include <algorithm>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/loader.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

constexpr std::string_view module_file_prefix = "muster_mca_";
constexpr std::string_view module_file_suffix = ".so";

/// Nothing unless the file is named muster_mca_FRAMEWORK_NAME.so.
std::optional<Module> module_at(const std::string& folder, std::string_view file, Trust trust) {
  if (!file.starts_with(module_file_prefix) || !file.ends_with(module_file_suffix)) return std::nullopt;
  auto stem = file.substr(module_file_prefix.size());
  stem.remove_suffix(module_file_suffix.size());
  const auto framework = prefix_of(stem);
  if (framework.size() + 1 >= stem.size()) return std::nullopt;
  return Module(std::string(framework), std::string(stem.substr(framework.size() + 1)), concat(folder, '/', file),
                trust);
}

std::vector<std::string> folders_named_by(const Settings& settings, const Environment& environment) {
  const Setting* path = settings.find("", component_path);
  auto folders = split(path != nullptr ? path->value : "", ':');
  for (auto& folder : folders) folder = expand_home(folder, environment);
  return folders;
}

void require_version(std::string_view what, std::uint32_t found, std::uint32_t wanted) {
  if (found != wanted)
    throw Error(concat("it was built for ", what, " version ", found, ", and this Muster has ", wanted,
                       "; rebuild it against this installation"));
}

void require_sound(const Parameter& parameter) {
  for (const char* text : {parameter.name, parameter.default_value, parameter.help, parameter.choices,
                           parameter.synonyms, parameter.deprecated_synonyms}) {
    if (text == nullptr) throw Error("one of its parameters lacks a name, a default or a help text");
  }
  try {
    validate(parameter, parameter.default_value);
  } catch (const Error& error) {
    throw error.at(concat("the default of its parameter ", parameter.name));
  }
}

void require_sound(const ComponentDescriptor& descriptor, const Module& module) {
  require_version("ABI", descriptor.abi_version, abi_version);
  if (descriptor.framework == nullptr || descriptor.name == nullptr || descriptor.open == nullptr ||
      descriptor.info.summary == nullptr || descriptor.info.version == nullptr)
    throw Error("its descriptor is incomplete; declare it with MUSTER_COMPONENT");
  if (descriptor.framework != module.framework() || descriptor.name != module.name())
    throw Error(
        concat("it holds the ", descriptor.framework, " component ", descriptor.name, ", unlike its file name"));
  if (const auto* framework = find_framework(module.framework()))
    require_version(concat(framework->name, " interface"), descriptor.framework_version, framework->version);
  for (const auto& parameter : descriptor.info.parameters) require_sound(parameter);
}

}  // namespace

Module::Module(const ComponentDescriptor& descriptor, std::string folder)
    : framework_(descriptor.framework),
      name_(descriptor.name),
      prefix_(concat(framework_, '_', name_, '_')),
      folder_(std::move(folder)),
      descriptor_(&descriptor) {}

Module::Module(const std::shared_ptr<const JobHookDescriptor>& hook, std::string folder)
    : Module(*hook, std::move(folder)) {
  hook_ = hook;
}

Module::Module(std::string framework, std::string name, std::string file, Trust trust)
    : framework_(std::move(framework)),
      name_(std::move(name)),
      prefix_(concat(framework_, '_', name_, '_')),
      file_(std::move(file)),
      folder_(folder_of(file_)),
      trust_(trust) {}

void Module::take_verdict(loader::Verdict verdict) {
  failure_ = std::move(verdict.failure);
  has_hung_ = verdict.has_hung;
  if (failure_.empty()) trust_ = Trust::proven;
}

const ComponentDescriptor* Module::load() {
  if (awaits_trial()) take_verdict(loader::rehearse({file_}).front());
  if (descriptor_ != nullptr || !failure_.empty()) return descriptor_;
  try {
    const void* exported = loader::load_completely(file_, concat(module_file_prefix, prefix_, "component"));
    if (framework_ == JobHook::framework) hook_ = std::make_shared<JobHookDescriptor>(exported);
    const auto* descriptor = hook_ ? hook_.get() : static_cast<const ComponentDescriptor*>(exported);
    require_sound(*descriptor, *this);
    descriptor_ = descriptor;
  } catch (const Error& error) {
    failure_ = error.what();
  }
  return descriptor_;
}

std::string Module::unusable(std::string_view cause) const {
  return concat("the ", framework_, " component ", name_, file_.empty() ? "" : concat(" (", file_, ')'),
                " cannot be used: ", cause);
}

void Module::warn_once(Log& log, std::string_view cause) {
  if (!std::exchange(warned_, true)) log.warn(unusable(cause), "; going on without it");
}

Catalog::Catalog() = default;

Catalog::Catalog(const Installation& installation, const Settings& settings, const Environment& environment,
                 Search search)
    : installation_(installation), search_path_{installation.components} {
  auto folders = folders_named_by(settings, environment);
  if (const auto home = environment.get("HOME")) folders.push_back(*home + "/.muster/components");
  if (search == Search::none) folders.clear();
  if (search == Search::wary) silent_folders_ = loader::silent_among(folders);
  for (auto& folder : folders) {
    if (!folder.empty() && std::ranges::count(search_path_, folder) + std::ranges::count(silent_folders_, folder) == 0)
      search_path_.push_back(std::move(folder));
  }

  for (const auto [symbol, address] : loader::preloaded()) {
    if (prefix_of(symbol.substr(module_file_prefix.size())) == JobHook::framework) {
      add(*static_cast<const muster_jobhook*>(address));
    } else {
      add(*static_cast<const ComponentDescriptor*>(address));
    }
  }
  for (const auto& folder : search_path_) scan(folder);
}

void Catalog::add(const ComponentDescriptor& descriptor) { put(Module(descriptor, installation_.components)); }

void Catalog::add(const muster_jobhook& hook) {
  put(Module(std::make_shared<JobHookDescriptor>(&hook), installation_.components));
}

Module& Catalog::add_file(const std::string& path, Trust trust) {
  auto module = module_at(folder_of(path), path.substr(path.rfind('/') + 1), trust);
  if (!module)
    throw usage_error(concat(in_quotes(path), " is not named like a component"),
                      "name it muster_mca_FRAMEWORK_NAME.so");
  return put(std::move(*module));
}

void Catalog::load_unproven() {
  std::vector<Module*> unproven;
  std::vector<std::string> files;
  for (auto& module : modules_) {
    if (!module.awaits_trial() || find_framework(module.framework()) == nullptr) continue;
    unproven.push_back(&module);
    files.push_back(module.file());
  }
  auto verdicts = loader::rehearse(files);
  for (std::size_t index = 0; index < unproven.size(); ++index) {
    unproven[index]->take_verdict(std::move(verdicts[index]));
    unproven[index]->load();
  }
}

void Catalog::warn_of_hung(Log& log) {
  for (auto& module : modules_) {
    if (module.has_hung()) module.warn_once(log, module.failure());
  }
}

std::vector<Module*> Catalog::of(std::string_view framework) {
  std::vector<Module*> found;
  for (auto& module : modules_) {
    if (module.framework() == framework) found.push_back(&module);
  }
  std::ranges::sort(found, {}, &Module::name);
  return found;
}

Module* Catalog::find(std::string_view framework, std::string_view name) {
  for (auto& module : modules_) {
    if (module.name() == name && module.framework() == framework) return &module;
  }
  return nullptr;
}

std::vector<std::string> Catalog::unsearched(const Settings& settings, const Environment& environment) const {
  auto folders = folders_named_by(settings, environment);
  std::erase_if(folders, [this](const auto& one) { return one.empty() || std::ranges::count(search_path_, one) > 0; });
  return folders;
}

void Catalog::scan(const std::string& folder) {
  const auto trust = folder == installation_.components ? Trust::proven : Trust::unproven;
  for (const std::string& file : entries_of(folder)) {
    auto module = module_at(folder, file, trust);
    if (!module) continue;
    Module* earlier = find(module->framework(), module->name());
    if (earlier == nullptr) {
      modules_.push_back(std::move(*module));
    } else if (trust == Trust::unproven) {
      earlier->hidden_files.push_back(module->file());
    }
  }
}

Module& Catalog::put(Module module) {
  Module* earlier = find(module.framework(), module.name());
  return earlier != nullptr ? *earlier = std::move(module) : modules_.emplace_back(std::move(module));
}

void* load_support_file(const std::string& folder, const std::string& name) {
  const auto symbol = concat("muster_support_", name);
  const auto path = concat(folder, '/', symbol, module_file_suffix);
  try {
    return loader::load(path, symbol);
  } catch (const Error& error) {
    throw Error(concat("cannot load ", path, ": ", error.what()),
                "check that Muster is installed in full on this host");
  }
}

}  // namespace muster::mca
