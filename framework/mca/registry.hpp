// Components opened under one set of parameters, and the one selector that chooses among them.
#pragma once

#include <functional>
#include <muster/component.hpp>
#include <string>
#include <vector>

#include "framework/mca/catalog.hpp"
#include "framework/mca/settings.hpp"

namespace muster::mca {

/// All that components and the runtime get from outside. The simulator supplies its own.
struct Services {
  Loop& loop;
  Processes& processes;
  /// Takes each finished line of the logs, without a newline.
  std::function<void(const std::string& line)> print;
  std::function<Bytes(std::size_t size)> random;
  std::string host_name;
  Environment environment;
};

template <class Framework>
struct Named {
  std::string name;
  Framework* component;
};

/// Cheap to make: a job with parameters of its own gets one. The services and the catalog must outlive it.
class Registry {
 public:
  Registry(Services& services, Catalog& catalog, Settings settings);

  Services& services();
  Catalog& catalog();
  const Settings& settings() const;
  /// Values by full name, for the declarations of the runtime itself.
  const Parameters& parameters() const;
  /// The log that FRAMEWORK_base_verbose governs; "runtime" has one too.
  Log& log(const std::string& framework);
  /// Loads muster_support_NAME.so from the installed components' folder, as Context::load_support does.
  void* load_support(const std::string& name);

  /// Checks every setting against the declarations, loading only the components that some setting names. Throws a
  /// usage error or logs a warning, according to the setting's source.
  void check(std::span<const Parameter> runtime_parameters);

  /// The included components that are available, in falling priority. Throws with all the reasons if there is none.
  template <class Framework>
  const std::vector<Named<Framework>>& all();

  /// The first included component that is available and that `ask` does not refuse; later ones are not opened.
  /// Throws with all the reasons if there is none.
  template <class Framework>
  Named<Framework> select(const std::function<Refusal(Named<Framework>)>& ask = {});

  /// The names of a framework's components that load on this host, whether included or not.
  std::vector<std::string> loadable(const std::string& framework);
};

}  // namespace muster::mca
