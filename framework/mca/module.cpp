#include "framework/mca/module.hpp"

#include <unistd.h>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/open_mpi.hpp"
#include "framework/mca/values.hpp"
#include "framework/os/installation.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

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

/// What MUSTER_FRAMEWORK has put into the file of a third party's framework.
const char* framework_summary_in(const std::string& file, const std::string& framework) {
  const auto* summary =
      static_cast<const char*>(loader::look_up(file, concat(module_file_prefix, framework, "_framework")));
  if (summary == nullptr) {
    const auto meant = nearest_spelling(framework, framework_names());
    throw Error(concat("there is no framework ", in_quotes(framework), " in this Muster, and the file defines none (",
                       meant ? concat("did you mean '", *meant, "'?") : "remove it, or see MUSTER_FRAMEWORK", ')'));
  }
  if (has_own_prefix(framework) || has_open_mpi_prefix(framework))
    throw Error(concat("parameters that start with ", in_quotes(framework), " are taken; rename its framework"));
  return summary;
}

}  // namespace

Module::Module(const ComponentDescriptor& descriptor, std::string folder)
    : framework_(descriptor.framework),
      name_(descriptor.name),
      prefix_(concat(framework_, '_', name_, '_')),
      folder_(std::move(folder)),
      descriptor_(&descriptor),
      is_built_in_(true) {}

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

const std::string& Module::folder_with(const std::string& support_file) const {
  return replaced_ && ::access(concat(folder_, '/', support_file).c_str(), F_OK) != 0 ? replaced_->folder_ : folder_;
}

void Module::replace_with(Module outside) {
  outside.replaced_ = std::make_unique<Module>(std::move(*this));
  *this = std::move(outside);
}

void Module::take_trial_result(loader::TrialResult result) {
  failure_ = std::move(result.failure);
  has_hung_ = result.has_hung;
  if (failure_.empty()) trust_ = Trust::proven;
}

const ComponentDescriptor* Module::load() {
  if (awaits_trial()) take_trial_result(loader::try_loading({file_}).front());
  if (descriptor_ == nullptr && failure_.empty()) load_file();
  if (descriptor_ == nullptr && replaced_) restore_replaced();
  return descriptor_;
}

void Module::load_file() {
  try {
    if (find_framework(framework_) == nullptr) framework_summary_ = framework_summary_in(file_, framework_);
    const void* exported = loader::load_completely(file_, concat(module_file_prefix, prefix_, "component"));
    if (framework_ == JobHook::framework) hook_ = std::make_shared<JobHookDescriptor>(exported);
    const auto* descriptor = hook_ ? hook_.get() : static_cast<const ComponentDescriptor*>(exported);
    require_sound(*descriptor, *this);
    descriptor_ = descriptor;
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

/// Copies member by member and leaves the names alone, since callers may hold references to them.
void Module::restore_replaced() {
  const auto installed = std::move(replaced_);
  failed_replacement_ = unusable(failure_);
  descriptor_ = installed->load();
  hook_ = installed->hook_;
  file_ = installed->file_;
  folder_ = installed->folder_;
  failure_ = installed->failure_;
  framework_summary_ = installed->framework_summary_;
  is_built_in_ = installed->is_built_in_;
  trust_ = Trust::proven;
  has_hung_ = false;
}

std::string Module::unusable(std::string_view cause) const {
  return concat("the ", framework_, " component ", name_, file_.empty() ? "" : concat(" (", file_, ')'),
                " cannot be used: ", cause);
}

void Module::warn_once(Log& log, std::string_view cause) {
  if (!std::exchange(warned_, true)) log.warn(unusable(cause), "; going on without it");
}

void Module::warn_if_unusable(Log& log) {
  if (has_hung_ || (find_framework(framework_) == nullptr && load() == nullptr)) warn_once(log, failure_);
  if (!failed_replacement_.empty()) log.warn(failed_replacement_, "; going on with the installed one");
}

}  // namespace muster::mca
