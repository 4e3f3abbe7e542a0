#include "framework/mca/checking.hpp"

#include <unistd.h>

#include <algorithm>

#include "framework/mca/declarations.hpp"
#include "framework/mca/foreign.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/mca/open_mpi.hpp"
#include "framework/mca/selector.hpp"
#include "framework/mca/values.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

class Checker {
 public:
  Checker(const Settings& settings, Catalog& catalog, std::span<const Parameter> runtime_parameters, Log& log)
      : settings_(settings), catalog_(catalog), log_(log), known_(base_declarations(runtime_parameters)) {
    for (const auto& framework : catalog.frameworks()) {
      if (find_framework(framework) == nullptr) learn_if_named(framework);
      for (auto* module : catalog.of(framework)) {
        if (module->is_loaded()) {
          learn(*module);
        } else {
          unloaded_.push_back(module);
        }
      }
    }
  }

  /// Muster's frameworks, and those of third parties that some setting is for.
  const std::vector<std::string>& known_frameworks() const { return frameworks_; }

  void check(const Setting& setting) {
    if (const auto* declaration = look_up(setting)) {
      check_declared(setting, *declaration);
    } else if (const Foreign* foreign = find_foreign(setting.name)) {
      if (foreign->treatment == Foreign::Treatment::lacking) refuse_lacking(setting, std::string(foreign->text));
    } else if (!setting.is_borrowed()) {
      if (is_claimed(setting.name)) {
        check_unknown(setting);
      } else {
        check_passed_on(setting);
      }
    }
  }

 private:
  void learn(Module& module) {
    for (auto& declaration : declarations_of(module)) known_.push_back(std::move(declaration));
  }

  /// A third party's framework exists if one of its components loads.
  void learn_if_named(const std::string& framework) {
    const auto is_for_it = [&](const Setting& setting) { return prefix_of(setting.name) == framework; };
    const auto loads = [](Module* module) { return module->load() != nullptr; };
    if (std::ranges::none_of(settings_.all(), is_for_it) || std::ranges::none_of(catalog_.of(framework), loads)) return;
    frameworks_.push_back(framework);
    std::ranges::move(framework_declarations(framework), std::back_inserter(known_));
  }

  bool is_framework(std::string_view name) const { return std::ranges::count(frameworks_, name) > 0; }
  bool is_claimed(std::string_view name) const { return has_own_prefix(name) || is_framework(prefix_of(name)); }

  /// Loads the components whose parameters start with something that `wanted` accepts.
  template <class Predicate>
  void learn_if(Predicate wanted) {
    std::erase_if(unloaded_, [&](Module* module) {
      if (!wanted(module->prefix())) return false;
      learn(*module);
      return true;
    });
  }

  const Declaration* known(const Setting& setting) const {
    const auto found =
        std::ranges::find_if(known_, [&](const Declaration& one) { return setting.names(one.prefix, one.parameter); });
    return found == known_.end() ? nullptr : &*found;
  }

  /// Loads no more than it must: the component that the name points to, and only then the rest of its framework.
  const Declaration* look_up(const Setting& setting) {
    if (const auto* declaration = known(setting)) return declaration;
    learn_if([&](const std::string& prefix) { return setting.name.starts_with(prefix); });
    if (known(setting) != nullptr || setting.is_borrowed() || has_open_mpi_prefix(setting.name)) return known(setting);
    // A name whose prefix is no framework's could be any component's synonym.
    learn_if([&](const std::string& prefix) {
      return !is_claimed(setting.name) || prefix_of(prefix) == prefix_of(setting.name);
    });
    return known(setting);
  }

  void check_declared(const Setting& setting, const Declaration& declaration) {
    const Setting& in_force = *settings_.find(declaration.prefix, declaration.parameter);
    if (std::ranges::count(declaration.spellings(), setting.name) == 0)
      warn(setting, concat("this name is deprecated; use ", declaration.name()));
    if (in_force.source == Source::override_file && setting.source != Source::override_file &&
        setting.source != Source::system_file && setting.value != in_force.value)
      warn(setting, concat("ignored, since ", in_force.place, " overrides it with ", in_quotes(in_force.value)));

    const bool is_selection = is_framework(setting.name);
    try {
      if (is_selection) {
        Selection::parse(setting.value);
      } else {
        validate(declaration.parameter, setting.value);
      }
    } catch (const Error& error) {
      // Users cannot mend the system's file, so a bad value there that they override gives only a warning.
      if (setting.source != Source::system_file || &setting == &in_force) throw error.at(setting.where());
      warn(setting, error.cause());
    }
    if (&setting != &in_force) return;
    if (is_selection) check_exclusions(setting);
    if (setting.name == component_path.name) check_folders(setting);
  }

  /// Only a warning, since the component may exist on other hosts.
  void check_exclusions(const Setting& setting) {
    const auto selection = Selection::parse(setting.value);
    if (!selection.excludes) return;
    std::vector<std::string> present;
    for (const auto* module : catalog_.of(setting.name)) present.push_back(module->name());
    for (const auto& name : selection.names) {
      if (std::ranges::count(present, name) == 0)
        warn(setting, concat("there is no component ", in_quotes(name), " to exclude; ",
                             did_you_mean(name, present, concat("this host has ", join(present, ", ")))));
    }
  }

  void check_folders(const Setting& setting) {
    for (const auto& folder : split(setting.value, ':')) {
      if (::access((folder + '/').c_str(), R_OK | X_OK) == 0) continue;
      const int number = errno;
      warn(setting, os_error(concat("cannot search ", in_quotes(folder)), number).cause());
    }
  }

  void refuse_lacking(const Setting& setting, const std::string& advice) {
    if (setting.source == Source::command_line && has_own_prefix(setting.name))
      throw usage_error(concat("Muster lacks the parameter ", in_quotes(setting.name)), advice);
    warn(setting, concat("Muster lacks this parameter, and ignores it; ", advice));
  }

  void check_unknown(const Setting& setting) {
    const auto framework = prefix_of(setting.name);
    for (auto* module : catalog_.of(framework)) {
      // A broken component cannot tell which parameters it has. The selector warns of it.
      if (setting.name.starts_with(module->prefix()) && module->load() == nullptr) return;
    }
    const auto remedy = did_you_mean(setting.name, spellings(), "`muster info --all` lists the parameters");
    if (setting.source == Source::command_line)
      throw usage_error(concat("unknown parameter ", in_quotes(setting.name)), remedy);
    warn(setting, concat("unknown parameter, ignored; ", remedy));
  }

  void check_passed_on(const Setting& setting) {
    if (has_open_mpi_prefix(setting.name)) return;
    const auto passed_on = concat("not a parameter of Muster's, so the ranks get it as OMPI_MCA_", setting.name);
    if (const auto meant = meant_by(setting.name)) {
      warn(setting, concat(passed_on, "; did you mean '", *meant, "'?"));
    } else if (setting.source != Source::command_line) {
      warn(setting, passed_on);
    }
  }

  /// The parameter's name that the user probably meant, if the prefix or the whole name is slightly misspelled.
  std::optional<std::string> meant_by(const std::string& name) const {
    const auto prefix = nearest_spelling(prefix_of(name), own_prefixes());
    if (!prefix) return nearest_spelling(name, spellings());
    return *prefix + name.substr(prefix_of(name).size());
  }

  std::vector<std::string> spellings() const {
    std::vector<std::string> names;
    for (const auto& declaration : known_) {
      for (auto& name : declaration.spellings()) names.push_back(std::move(name));
    }
    return names;
  }

  void warn(const Setting& setting, std::string_view what) { log_.warn(setting.where(), ": ", what); }

  const Settings& settings_;
  Catalog& catalog_;
  Log& log_;
  std::vector<std::string> frameworks_ = framework_names();
  std::vector<Declaration> known_;
  std::vector<Module*> unloaded_;
};

}  // namespace

void check_settings(const Settings& settings, Catalog& catalog, std::span<const Parameter> runtime_parameters, Log& log,
                    const std::string& host_name) {
  for (const auto& warning : settings.warnings()) log.warn(warning);
  if (settings.all().empty()) return;
  Checker checker(settings, catalog, runtime_parameters, log);
  for (const auto& setting : settings.all()) checker.check(setting);
  for (const auto& framework : checker.known_frameworks()) require_included(catalog, settings, framework, host_name);
}

}  // namespace muster::mca
