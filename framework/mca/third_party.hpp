// The frameworks that one plugin or application has defined, with the components that have been opened for it.
#pragma once

#include <deque>
#include <muster/framework.hpp>

#include "framework/mca/selector.hpp"

namespace muster::mca {

/// It has selectors of its own, not a registry's, so that the components outlive the plugin that uses them.
class ThirdPartyFrameworks final : public Frameworks {
 public:
  ThirdPartyFrameworks(Services& services, Catalog& catalog, const Settings& settings)
      : services_(services), catalog_(catalog), settings_(settings) {}

 private:
  Component& select_component(const std::string& framework, std::uint32_t version) override;
  std::vector<Component*> all_components(const std::string& framework, std::uint32_t version) override;
  Selector& selector_of(const std::string& framework, std::uint32_t version);

  Services& services_;
  Catalog& catalog_;
  const Settings& settings_;
  std::deque<Selector> selectors_;  // never moves its elements
};

}  // namespace muster::mca
