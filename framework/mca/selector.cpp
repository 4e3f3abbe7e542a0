#include "framework/mca/selector.hpp"

#include <algorithm>

#include "framework/mca/frameworks.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/component_names.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

using EligibilityState = Eligibility::State;

Error broken_but_named(const Module& module, std::string_view cause, const std::string& host_name) {
  return usage_error(concat("on ", host_name, ", ", module.unusable(cause)),
                     concat("mend it, or take it out of the parameter ", module.framework()));
}

Error missing_component(Catalog& catalog, const std::string& framework, const std::string& name,
                        const std::string& host_name) {
  std::vector<std::string> present;
  for (const auto* module : catalog.of(framework)) present.push_back(module->name());
  return usage_error(concat(host_name, " has no ", framework, " component ", in_quotes(name),
                            present.empty() ? "" : concat(", only ", join(present, ", "))),
                     did_you_mean(name, present,
                                  concat("install it there, or add its folder to ", component_path.name,
                                         "; standing daemons look only when they start")));
}

std::string reason_line(const std::string& name, std::string_view reason) { return concat(name, ": ", reason); }

}  // namespace

Selection selection_of(const Settings& settings, const std::string& framework) {
  const Setting* setting = settings.find(framework, selection_parameter);
  if (setting == nullptr) return {};
  try {
    Selection selection = Selection::parse(setting->value);
    // Open MPI's names for the components of other frameworks count only on the command line.
    if (framework == "plm") translate_open_mpi_names(framework, selection.names);
    return selection;
  } catch (const Error& error) {
    throw error.at(setting->where());
  }
}

void require_included(Catalog& catalog, const Settings& settings, const std::string& framework,
                      const std::string& host_name) {
  const Selection selection = selection_of(settings, framework);
  if (selection.excludes) return;
  const auto where = settings.find(framework, selection_parameter)->where();
  for (const auto& name : selection.names) {
    Module* module = catalog.find(framework, name);
    if (module == nullptr) throw missing_component(catalog, framework, name, host_name).at(where);
    if (module->load() == nullptr) throw broken_but_named(*module, module->failure(), host_name).at(where);
  }
}

Selector::Selector(Services& services, Catalog& catalog, const Settings& settings, std::string framework,
                   std::optional<std::uint32_t> version)
    : services_(services),
      catalog_(catalog),
      settings_(settings),
      framework_(std::move(framework)),
      version_(version),
      log_(services, settings, framework_) {}

Selector::~Selector() {
  for (auto& candidate : candidates_) {
    const Call call({framework_, candidate.module->name()});
    candidate.component.reset();
  }
}

Selector::Choice Selector::select(const Ask& ask) {
  rank_candidates();
  std::vector<std::string> reasons;
  for (auto& candidate : candidates_) {
    if (!serves(candidate)) continue;
    const std::string& name = candidate.module->name();
    const Refusal refusal = guarded({framework_, name}, [&] { return ask(name, *candidate.component); });
    if (!refusal) {
      log_.at(verbosity::choice, "chose ", name, " (priority ", candidate.priority, ')');
      return {name, *candidate.component};
    }
    log_.at(verbosity::choice, name, " declined: ", *refusal);
    reasons.push_back(reason_line(name, *refusal));
  }
  throw none_serves(std::move(reasons));
}

std::vector<Selector::Choice> Selector::all() {
  rank_candidates();
  std::vector<Choice> choices;
  for (auto& candidate : candidates_) {
    if (serves(candidate)) choices.push_back({candidate.module->name(), *candidate.component});
  }
  if (choices.empty() && !version_ && framework_ != JobHook::framework) throw none_serves({});
  return choices;
}

std::vector<Eligibility> Selector::assess_all(const Ask& ask) {
  selection_ = selection_of(settings_, framework_);
  std::vector<Eligibility> eligibilities;
  for (auto* module : catalog_.of(framework_)) {
    module->load();
    Candidate candidate{initial_eligibility(*module)};
    open(candidate);
    if (candidate.component && ask) candidate.reason = ask(module->name(), *candidate.component).value_or("");
    eligibilities.push_back(static_cast<const Eligibility&>(candidate));
  }
  std::ranges::stable_sort(eligibilities, std::greater(), &Eligibility::priority);
  return eligibilities;
}

Eligibility Selector::eligibility_of(const Module& module) {
  rank_candidates();
  const auto own = std::ranges::find(candidates_, &module, &Candidate::module);
  const auto winner = std::find_if(candidates_.begin(), own + 1, [this](Candidate& one) { return serves(one); });
  if (winner >= own || own->state != EligibilityState::available) return static_cast<const Eligibility&>(*own);
  return {own->module, own->priority, EligibilityState::outranked, winner->module->name()};
}

/// Loads the included components for their priorities, but opens none.
void Selector::rank_candidates() {
  if (!candidates_.empty()) return;
  selection_ = selection_of(settings_, framework_);
  require_included(catalog_, settings_, framework_, services_.host_name);
  std::vector<Eligibility> eligibilities;
  for (auto* module : catalog_.of(framework_)) eligibilities.push_back(initial_eligibility(*module));
  std::ranges::stable_sort(eligibilities, std::greater(), &Eligibility::priority);
  candidates_.reserve(eligibilities.size());
  for (auto& eligibility : eligibilities) {
    if (eligibility.state == EligibilityState::failed) report_failure(eligibility);
    candidates_.push_back({std::move(eligibility)});
  }
}

Eligibility Selector::initial_eligibility(Module& module) const {
  Eligibility eligibility{&module};
  if (!selection_.includes(module.name())) {
    const Setting& setting = *settings_.find(framework_, selection_parameter);
    eligibility.state = EligibilityState::excluded;
    eligibility.reason = concat(framework_, " is ", in_quotes(setting.value), ", from the ", setting.origin());
  } else if (module.load() == nullptr) {
    eligibility.state = EligibilityState::failed;
    eligibility.reason = module.failure();
  } else if (const auto built_for = module.load()->framework_version; built_for != version_.value_or(built_for)) {
    eligibility.state = EligibilityState::failed;
    eligibility.reason =
        concat("it was built for ", framework_, " interface version ", built_for, ", and its user has ", *version_);
  }
  if (module.is_loaded()) {
    const ScopedParameters parameters(settings_, services_.environment, module.prefix());
    eligibility.priority = parameters.is_set(priority_parameter)
                               ? static_cast<int>(parameters.integer(priority_parameter))
                               : module.load()->info.priority;
  }
  return eligibility;
}

/// A usage error is the user's to mend, so it is rethrown. Anything else means that the component is broken.
void Selector::open(Candidate& candidate) {
  if (candidate.state != EligibilityState::available || candidate.component) return;
  const auto give_up = [&candidate](EligibilityState state, std::string reason) {
    candidate.component.reset();
    candidate.state = state;
    candidate.reason = std::move(reason);
  };
  candidate.context = std::make_unique<ComponentContext>(services_, catalog_, settings_, log_, *candidate.module);
  try {
    const Call call({framework_, candidate.module->name()});
    candidate.component.reset(candidate.module->load()->open(*candidate.context));
    if (!candidate.component) return give_up(EligibilityState::failed, "opening it gave nothing");
    if (auto refusal = candidate.component->unavailable()) give_up(EligibilityState::declined, std::move(*refusal));
  } catch (const std::exception& thrown) {
    const auto* error = dynamic_cast<const Error*>(&thrown);
    if (error != nullptr && error->kind() == Error::Kind::usage) {
      candidate.component.reset();
      throw;
    }
    give_up(EligibilityState::failed, concat("it threw while opening: ", thrown.what()));
  } catch (...) {
    give_up(EligibilityState::failed, "it threw while opening");
  }
}

bool Selector::serves(Candidate& candidate) {
  const bool is_new = candidate.state == EligibilityState::available && !candidate.component;
  open(candidate);
  if (is_new && candidate.state == EligibilityState::declined)
    log_.at(verbosity::choice, candidate.module->name(), " declined: ", candidate.reason);
  if (candidate.state == EligibilityState::failed) report_failure(candidate);
  return candidate.state == EligibilityState::available;
}

void Selector::report_failure(const Eligibility& eligibility) {
  if (!selection_.excludes) throw broken_but_named(*eligibility.module, eligibility.reason, services_.host_name);
  eligibility.module->warn_once(log_, eligibility.reason);
}

Error Selector::none_serves(std::vector<std::string> reasons) const {
  for (const auto& candidate : candidates_) {
    const std::string& name = candidate.module->name();
    if (candidate.state == EligibilityState::excluded) {
      reasons.push_back(reason_line(name, "excluded"));
    } else if (candidate.state != EligibilityState::available) {
      reasons.push_back(reason_line(name, candidate.reason));
    }
  }
  if (reasons.empty()) reasons.emplace_back("none is installed");
  const auto cause = concat("no ", framework_, " component can serve (", join(reasons, "; "), ')');
  if (selection_.names.empty()) return Error(cause, concat("see `muster info --param ", framework_, " all`"));
  return usage_error(cause, concat("let the parameter ", framework_, " include one that can"));
}

}  // namespace muster::mca
