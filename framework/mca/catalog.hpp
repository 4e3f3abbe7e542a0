// The components that can be had on this host. Each is loaded when it is first needed at the latest, and never
// unloaded.
#pragma once

#include <deque>
#include <muster/component.hpp>
#include <string>
#include <vector>

#include "framework/mca/module.hpp"
#include "framework/mca/settings.hpp"

namespace muster::mca {

/// Makes the components that are linked into this program known to every catalog. Defined by the build.
void preload_components();

/// How a catalog treats the folders outside the installation.
enum class SearchPolicy : std::uint8_t {
  plain,
  with_deadline,  ///< leaves out those whose file server does not answer within five seconds
  none,
};

class Catalog {
 public:
  /// An empty catalog, to be filled by add().
  Catalog();
  /// Has the preloaded components and those on the search path.
  Catalog(const Installation& installation, const Settings& settings, const Environment& environment,
          SearchPolicy search = SearchPolicy::plain);

  /// A component that is no file, such as a simulated one. The descriptor must outlive the catalog.
  void add(const ComponentDescriptor& descriptor);
  void add(const muster_jobhook& hook);
  /// A file that need not be on the search path. Throws a usage error if it is not named like a component.
  Module& add_file(const std::string& path, Trust trust = Trust::unproven);

  /// Tries and loads all unproven files now, under one deadline, so that no later call waits for one.
  void load_unproven();
  /// Warns of files that cannot be used and that no selector may come to report. It loads the components of third
  /// parties' frameworks.
  void warn_of_unusable(Log& log);

  /// Muster's frameworks, and after them, by name, the others that some file is named for.
  std::vector<std::string> frameworks() const;
  /// A framework's components, by name.
  std::vector<Module*> of(std::string_view framework);
  /// Null if there is none.
  Module* find(std::string_view framework, std::string_view name);

  const Installation& installation() const { return installation_; }
  /// The installed folder, and then the others. Among the others the first file of a name wins, and it replaces an
  /// installed component.
  const std::vector<std::string>& search_path() const { return search_path_; }
  /// The folders that a search with a deadline has left out.
  const std::vector<std::string>& silent_folders() const { return silent_folders_; }
  /// The folders that later settings name, and that come too late to be searched.
  std::vector<std::string> unsearched(const Settings& settings, const Environment& environment) const;

 private:
  void add_built_in(loader::Symbol symbol, bool as_linked);
  void scan(const std::string& folder);
  Module& put(Module module);

  Installation installation_;
  std::vector<std::string> search_path_;
  std::vector<std::string> silent_folders_;
  std::deque<Module> modules_;  // never moves its elements
};

/// muster_support_NAME.so.
std::string support_module_file(const std::string& name);
/// Loads FOLDER/muster_support_NAME.so and returns its symbol muster_support_NAME.
void* load_support_file(const std::string& folder, const std::string& name);

}  // namespace muster::mca
