// One framework's components under one set of parameters: include, exclude, priority, and declining with a reason.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "framework/mca/context.hpp"
#include "framework/mca/values.hpp"

namespace muster::mca {

/// Whether the selector may choose a component, and if not, why.
struct Eligibility {
  enum class State : std::uint8_t { available, excluded, declined, failed, outranked };

  Module* module;
  int priority = 0;
  State state = State::available;
  std::string reason;
};

/// The value of the parameter that has the framework's name. If it is malformed, throws a usage error that names where
/// it was set.
Selection selection_of(const Settings& settings, const std::string& framework);

/// Throws a usage error unless every component that is included by name exists on this host and loads.
void require_included(Catalog& catalog, const Settings& settings, const std::string& framework,
                      const std::string& host_name);

class Selector {
 public:
  using Ask = std::function<Refusal(const std::string& name, Component& component)>;
  struct Choice {
    const std::string& name;
    Component& component;
  };

  /// `version` is that of a third party's interface, which only the plugin or application that uses the framework
  /// knows.
  Selector(Services& services, Catalog& catalog, const Settings& settings, std::string framework,
           std::optional<std::uint32_t> version = {});
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  ~Selector();

  const std::string& framework() const { return framework_; }
  std::optional<std::uint32_t> version() const { return version_; }
  Log& log() { return log_; }

  /// As Registry::select and Registry::all.
  Choice select(const Ask& ask);
  std::vector<Choice> all();
  /// Opens every included component, and neither warns nor fails for one that is broken. In falling priority.
  /// What `ask` says of an available component becomes its reason.
  std::vector<Eligibility> assess_all(const Ask& ask);
  /// For a framework in which only the first available component serves. Opens no more components than select() would.
  /// If the module is outranked, the reason is the winner's name.
  Eligibility eligibility_of(const Module& module);

 private:
  struct Candidate : Eligibility {
    std::unique_ptr<ComponentContext> context;
    std::unique_ptr<Component> component;  // is destroyed before its context
  };

  void rank_candidates();
  Eligibility initial_eligibility(Module& module) const;
  void open(Candidate& candidate);
  bool serves(Candidate& candidate);
  void report_failure(const Eligibility& eligibility);
  Error none_serves(std::vector<std::string> reasons) const;

  Services& services_;
  Catalog& catalog_;
  const Settings& settings_;
  std::string framework_;
  std::optional<std::uint32_t> version_;
  FrameworkLog log_;
  Selection selection_;
  std::vector<Candidate> candidates_;
};

}  // namespace muster::mca
