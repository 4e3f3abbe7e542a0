// Components opened under one set of parameters, and the one selector that chooses among them.
#pragma once

#include <functional>
#include <memory>
#include <muster/component.hpp>
#include <string>
#include <vector>

#include "framework/mca/catalog.hpp"
#include "framework/mca/selector.hpp"
#include "framework/mca/services.hpp"
#include "framework/mca/settings.hpp"

namespace muster::mca {

template <class Framework>
struct Named {
  std::string name;
  Framework* component;
};

/// Cheap to make: a job with parameters of its own gets its own registry. The services and the catalog must outlive it.
class Registry {
 public:
  Registry(Services& services, Catalog& catalog, Settings settings);
  ~Registry();

  Services& services() { return services_; }
  Catalog& catalog() { return catalog_; }
  const Settings& settings() const { return settings_; }
  /// Values by full name, for the declarations of the runtime itself.
  const Parameters& parameters() const { return parameters_; }
  /// The log that FRAMEWORK_base_verbose governs; "runtime" has one too.
  Log& log(const std::string& framework);
  /// Loads muster_support_NAME.so from the installed components' folder, as Context::load_support does.
  void* load_support(const std::string& name);

  /// Checks every setting against the declarations, loading only the components that some setting names. Throws a
  /// usage error or logs a warning, according to the setting's source.
  void check(std::span<const Parameter> runtime_parameters);

  /// As check(), for a daemon. It checks only what this host's own files put in force, which the client has not seen,
  /// and gives no warnings.
  void check_own_files(std::span<const Parameter> runtime_parameters);

  /// The included components that are available, in falling priority. Throws with all the reasons if there is none,
  /// but for job hooks, which a job can do without.
  template <class Framework>
  const std::vector<Named<Framework>>& all() {
    PerFramework& state = state_of(Framework::framework);
    if (!state.all) {
      auto named = std::make_shared<std::vector<Named<Framework>>>();
      for (const auto choice : state.selector.all()) named->push_back(typed<Framework>(choice));
      state.all = std::move(named);
    }
    return *static_cast<const std::vector<Named<Framework>>*>(state.all.get());
  }

  /// The first included component that is available and that `ask` does not refuse; later ones are not opened.
  /// Throws with all the reasons if there is none.
  template <class Framework>
  Named<Framework> select(const std::function<Refusal(Named<Framework>)>& ask = {}) {
    return typed<Framework>(
        state_of(Framework::framework).selector.select([&ask](const std::string& name, Component& component) {
          return ask ? ask(typed<Framework>({name, component})) : std::nullopt;
        }));
  }

  /// The names of a framework's components that load on this host, whether included or not.
  std::vector<std::string> loadable(const std::string& framework);
  /// The eligibility of each of a framework's components, in falling priority.
  std::vector<Eligibility> assess_all(const std::string& framework, const Selector::Ask& ask = {});
  /// See Selector::eligibility_of.
  Eligibility eligibility_of(const Module& module) {
    return state_of(module.framework()).selector.eligibility_of(module);
  }

 private:
  struct PerFramework {
    PerFramework(Registry& registry, std::string framework);

    Selector selector;
    /// What all() returns, once it has been asked.
    std::shared_ptr<const void> all;
  };

  template <class Framework>
  static Named<Framework> typed(Selector::Choice choice) {
    return {choice.name, static_cast<Framework*>(&choice.component)};
  }

  PerFramework& state_of(std::string_view framework);

  Services& services_;
  Catalog& catalog_;
  Settings settings_;
  ScopedParameters parameters_;
  std::vector<std::unique_ptr<PerFramework>> frameworks_;
};

}  // namespace muster::mca
