// The components that can be had on this host. Each is loaded when it is first needed at the latest, and never
// unloaded.
#pragma once

#include <deque>
#include <muster/component.hpp>
#include <string>
#include <vector>

#include "framework/mca/jobhook.hpp"
#include "framework/mca/loader.hpp"
#include "framework/mca/settings.hpp"

namespace muster::mca {

/// Makes the components that are linked into this program known to every catalog. Defined by the build.
void preload_components();

/// A file from outside the installation is unproven: it is first loaded in a child process.
enum class Trust : std::uint8_t { proven, unproven };

/// One component, loaded or not.
class Module {
 public:
  Module(const ComponentDescriptor& descriptor, std::string folder);
  Module(const std::shared_ptr<const JobHookDescriptor>& hook, std::string folder);
  Module(std::string framework, std::string name, std::string file, Trust trust);

  const std::string& framework() const { return framework_; }
  const std::string& name() const { return name_; }
  /// FRAMEWORK_NAME_, with which its parameters start.
  const std::string& prefix() const { return prefix_; }
  /// Empty if it is linked into the program.
  const std::string& file() const { return file_; }
  /// Where its support files are.
  const std::string& folder() const { return folder_; }

  bool is_loaded() const { return descriptor_ != nullptr; }
  bool awaits_trial() const { return trust_ == Trust::unproven && failure_.empty(); }
  void take_verdict(loader::Verdict verdict);
  bool has_hung() const { return has_hung_; }
  /// Null if it cannot be loaded; failure() then tells why.
  const ComponentDescriptor* load();
  const std::string& failure() const { return failure_; }
  /// "the FRAMEWORK component NAME (FILE) cannot be used: CAUSE".
  std::string unusable(std::string_view cause) const;
  /// Warns that it is left out, once however many registries meet it.
  void warn_once(Log& log, std::string_view cause);

  /// Files of the same name further down the search path.
  std::vector<std::string> hidden_files;

 private:
  std::string framework_;
  std::string name_;
  std::string prefix_;
  std::string file_;
  std::string folder_;
  std::string failure_;
  const ComponentDescriptor* descriptor_ = nullptr;
  /// A job hook exports no descriptor, so its own is kept here.
  std::shared_ptr<const JobHookDescriptor> hook_;
  Trust trust_ = Trust::proven;
  bool has_hung_ = false;
  bool warned_ = false;
};

/// How a catalog treats the folders outside the installation.
enum class Search : std::uint8_t {
  plain,
  wary,  ///< leaves out those whose file server does not answer within five seconds
  none,
};

class Catalog {
 public:
  /// Has only what add() gives it.
  Catalog();
  /// Has the preloaded components and those on the search path.
  Catalog(const Installation& installation, const Settings& settings, const Environment& environment,
          Search search = Search::plain);

  /// A component that is no file, such as a simulated one. The descriptor must outlive the catalog.
  void add(const ComponentDescriptor& descriptor);
  void add(const muster_jobhook& hook);
  /// A file that need not be on the search path. Throws a usage error if it is not named like a component.
  Module& add_file(const std::string& path, Trust trust = Trust::unproven);

  /// Tries and loads all unproven files now, under one deadline, so that no later call waits for one.
  void load_unproven();
  /// Names the files that have made this process wait in vain, even if no selector meets them.
  void warn_of_hung(Log& log);

  /// A framework's components, by name.
  std::vector<Module*> of(std::string_view framework);
  /// Null if there is none.
  Module* find(std::string_view framework, std::string_view name);

  const Installation& installation() const { return installation_; }
  /// The installed folder comes first, and the first file of a name wins.
  const std::vector<std::string>& search_path() const { return search_path_; }
  /// Those that a wary search has left out.
  const std::vector<std::string>& silent_folders() const { return silent_folders_; }
  /// The folders that later settings name, and that come too late to be searched.
  std::vector<std::string> unsearched(const Settings& settings, const Environment& environment) const;

 private:
  void scan(const std::string& folder);
  Module& put(Module module);

  Installation installation_;
  std::vector<std::string> search_path_;
  std::vector<std::string> silent_folders_;
  std::deque<Module> modules_;  // never moves its elements
};

/// Loads FOLDER/muster_support_NAME.so and returns its symbol muster_support_NAME.
void* load_support_file(const std::string& folder, const std::string& name);

}  // namespace muster::mca
