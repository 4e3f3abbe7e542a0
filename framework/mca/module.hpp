// One component of a catalog: where it comes from, and whether it loads.
#pragma once

#include <memory>
#include <muster/component.hpp>
#include <string>
#include <vector>

#include "framework/mca/jobhook.hpp"
#include "framework/mca/loader.hpp"

namespace muster::mca {

inline constexpr std::string_view module_file_prefix = "muster_mca_";
inline constexpr std::string_view module_file_suffix = ".so";

/// A file from outside the installation is unproven: it is first loaded in a child process.
enum class Trust : std::uint8_t { proven, unproven };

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
  const std::string& folder() const { return folder_; }
  /// The folder that has a support file: this component's, or else that of the installed component that it replaces.
  const std::string& folder_with(const std::string& support_file) const;
  /// The summary that MUSTER_FRAMEWORK gives a third party's framework. Empty until the component is loaded.
  const char* framework_summary() const { return framework_summary_; }

  /// Whether it is a part of Muster, linked in or loaded from its file.
  bool is_built_in() const { return is_built_in_; }
  void count_as_built_in() { is_built_in_ = true; }
  /// Puts a file from outside in the place of this installed component. The installed one comes back if that file does
  /// not load.
  void replace_with(Module outside);
  bool replaces_installed() const { return replaced_ != nullptr; }
  /// What unusable() says of the file that was to replace this component. Empty if no replacement has failed.
  const std::string& failed_replacement() const { return failed_replacement_; }

  bool is_loaded() const { return descriptor_ != nullptr; }
  bool awaits_trial() const { return trust_ == Trust::unproven && failure_.empty(); }
  void take_trial_result(loader::TrialResult result);
  /// Null if it cannot be loaded; failure() then tells why.
  const ComponentDescriptor* load();
  const std::string& failure() const { return failure_; }
  /// "the FRAMEWORK component NAME (FILE) cannot be used: CAUSE".
  std::string unusable(std::string_view cause) const;
  /// Warns that it is left out, once however many registries meet it.
  void warn_once(Log& log, std::string_view cause);
  /// Warns of the failures that a selector may never report: a file that has hung, a replacement that has failed, and a
  /// component of a third party's framework that does not load.
  void warn_if_unusable(Log& log);

  /// Files of the same name further down the search path.
  std::vector<std::string> hidden_files;

 private:
  void load_file();
  void restore_replaced();

  std::string framework_;
  std::string name_;
  std::string prefix_;
  std::string file_;
  std::string folder_;
  std::string failure_;
  std::string failed_replacement_;
  std::unique_ptr<Module> replaced_;
  const char* framework_summary_ = "";
  const ComponentDescriptor* descriptor_ = nullptr;
  /// A job hook exports no descriptor, so the one that is made for it is kept here.
  std::shared_ptr<const JobHookDescriptor> hook_;
  Trust trust_ = Trust::proven;
  bool is_built_in_ = false;
  bool has_hung_ = false;
  bool warned_ = false;
};

}  // namespace muster::mca
