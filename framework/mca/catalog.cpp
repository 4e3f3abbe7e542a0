#include "framework/mca/catalog.hpp"

#include <algorithm>
#include <filesystem>

#include "framework/mca/context.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/mca/loader.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

struct ModuleName {
  std::string_view framework;
  std::string_view name;

  Module module_in(const std::string& file, Trust trust) const {
    return {std::string(framework), std::string(name), file, trust};
  }
};

/// Nothing unless the file is named muster_mca_FRAMEWORK_NAME.so.
std::optional<ModuleName> name_in(std::string_view file) {
  if (!file.starts_with(module_file_prefix) || !file.ends_with(module_file_suffix)) return std::nullopt;
  auto stem = file.substr(module_file_prefix.size());
  stem.remove_suffix(module_file_suffix.size());
  const auto framework = prefix_of(stem);
  if (framework.size() + 1 >= stem.size()) return std::nullopt;
  return ModuleName{framework, stem.substr(framework.size() + 1)};
}

/// The folders of mca_base_component_path as it is in force, and then the system file's: a user's folders must not hide
/// the site's plugins.
std::vector<std::string> folders_named_by(const Settings& settings, const Environment& environment) {
  const Setting* path = settings.find("", component_path);
  if (path == nullptr) return {};
  std::string sites;
  for (const Setting& setting : settings.all()) {
    if (setting.source == Source::system_file && setting.name == component_path.name) sites = setting.value;
  }
  const bool is_users = path->source != Source::system_file && path->source != Source::override_file;
  auto folders = split(is_users ? concat(path->value, ':', sites) : path->value, ':');
  std::erase(folders, "");
  for (auto& folder : folders) folder = expand_home(folder, environment);
  return folders;
}

}  // namespace

Catalog::Catalog() = default;

Catalog::Catalog(const Installation& installation, const Settings& settings, const Environment& environment,
                 SearchPolicy search)
    : installation_(installation), search_path_{installation.components} {
  auto folders = folders_named_by(settings, environment);
  if (const auto home = environment.get("HOME")) folders.push_back(*home + "/.muster/components");
  if (search == SearchPolicy::none) folders.clear();
  if (search == SearchPolicy::with_deadline) silent_folders_ = loader::silent_among(folders);
  for (auto& folder : folders) {
    if (std::ranges::count(search_path_, folder) + std::ranges::count(silent_folders_, folder) == 0)
      search_path_.push_back(std::move(folder));
  }

  const bool as_linked = ScopedParameters(settings, environment, "").boolean(preload);
  for (const auto symbol : loader::preloaded()) add_built_in(symbol, as_linked);
  for (const auto& folder : search_path_) scan(folder);
}

void Catalog::add_built_in(loader::Symbol symbol, bool as_linked) {
  if (!as_linked) {
    const auto stem = symbol.name.substr(0, symbol.name.rfind('_'));
    add_file(concat(installation_.components, '/', stem, module_file_suffix), Trust::proven).count_as_built_in();
  } else if (prefix_of(symbol.name.substr(module_file_prefix.size())) == JobHook::framework) {
    add(*static_cast<const muster_jobhook*>(symbol.address));
  } else {
    add(*static_cast<const ComponentDescriptor*>(symbol.address));
  }
}

void Catalog::add(const ComponentDescriptor& descriptor) { put(Module(descriptor, installation_.components)); }

void Catalog::add(const muster_jobhook& hook) {
  put(Module(std::make_shared<JobHookDescriptor>(&hook), installation_.components));
}

Module& Catalog::add_file(const std::string& path, Trust trust) {
  const std::string file = path.substr(path.rfind('/') + 1);
  const auto name = name_in(file);
  if (!name)
    throw usage_error(concat(in_quotes(path), " is not named like a component"),
                      "name it muster_mca_FRAMEWORK_NAME.so");
  return put(name->module_in(concat(folder_of(path), '/', file), trust));
}

void Catalog::load_unproven() {
  std::vector<Module*> unproven;
  std::vector<std::string> files;
  for (auto& module : modules_) {
    if (!module.awaits_trial()) continue;
    unproven.push_back(&module);
    files.push_back(module.file());
  }
  auto results = loader::try_loading(files);
  for (std::size_t index = 0; index < unproven.size(); ++index) {
    unproven[index]->take_trial_result(std::move(results[index]));
    unproven[index]->load();
  }
}

void Catalog::warn_of_unusable(Log& log) {
  for (auto& module : modules_) module.warn_if_unusable(log);
}

std::vector<std::string> Catalog::frameworks() const {
  auto names = framework_names();
  const auto own = std::ssize(names);
  for (const auto& module : modules_) {
    if (std::ranges::count(names, module.framework()) == 0) names.push_back(module.framework());
  }
  std::sort(names.begin() + own, names.end());
  return names;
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
  std::erase_if(folders, [this](const auto& one) { return std::ranges::count(search_path_, one) > 0; });
  return folders;
}

void Catalog::scan(const std::string& folder) {
  const auto trust = folder == installation_.components ? Trust::proven : Trust::unproven;
  const auto files = entries_of(folder);
  std::error_code unknown;
  if (trust == Trust::unproven && !files.empty() &&
      std::filesystem::equivalent(folder, installation_.components, unknown))
    return;
  for (const std::string& file : files) {
    const auto name = name_in(file);
    if (!name) continue;
    Module* earlier = find(name->framework, name->name);
    if (earlier != nullptr && trust == Trust::proven) continue;
    const std::string path = concat(folder, '/', file);
    if (earlier == nullptr) {
      modules_.push_back(name->module_in(path, trust));
    } else if (earlier->folder() == installation_.components) {
      earlier->replace_with(name->module_in(path, trust));
    } else {
      earlier->hidden_files.push_back(path);
    }
  }
}

Module& Catalog::put(Module module) {
  Module* earlier = find(module.framework(), module.name());
  return earlier != nullptr ? *earlier = std::move(module) : modules_.emplace_back(std::move(module));
}

std::string support_module_file(const std::string& name) { return concat("muster_support_", name, module_file_suffix); }

void* load_support_file(const std::string& folder, const std::string& name) {
  const auto path = concat(folder, '/', support_module_file(name));
  try {
    return loader::load(path, concat("muster_support_", name));
  } catch (const Error& error) {
    throw Error(concat("cannot load ", path, ": ", error.what()),
                "check that Muster is installed in full on this host");
  }
}

}  // namespace muster::mca
