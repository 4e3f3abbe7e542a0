#include "framework/mca/third_party.hpp"

#include "framework/mca/frameworks.hpp"
#include "framework/mca/open_mpi.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::mca {

Component& ThirdPartyFrameworks::select_component(const std::string& framework, std::uint32_t version) {
  const auto takes_any = [](const std::string& /*name*/, Component& /*component*/) { return Refusal(); };
  return selector_of(framework, version).select(takes_any).component;
}

std::vector<Component*> ThirdPartyFrameworks::all_components(const std::string& framework, std::uint32_t version) {
  std::vector<Component*> components;
  for (const auto choice : selector_of(framework, version).all()) components.push_back(&choice.component);
  return components;
}

Selector& ThirdPartyFrameworks::selector_of(const std::string& framework, std::uint32_t version) {
  for (Selector& selector : selectors_) {
    if (selector.framework() == framework && selector.version() == version) return selector;
  }
  if (framework.empty() || prefix_of(framework) != framework || has_own_prefix(framework) ||
      has_open_mpi_prefix(framework)) {
    throw Error(concat(in_quotes(framework), " cannot be the name of a framework of your own"),
                "choose one with no underscore that neither Muster nor Open MPI uses");
  }
  return selectors_.emplace_back(services_, catalog_, settings_, framework, version);
}

}  // namespace muster::mca
