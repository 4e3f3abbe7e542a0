// The rmaps component that takes a policy, whether or not it has qualifiers of its own.
#pragma once

#include <muster/rmaps.hpp>

#include "framework/mca/guard.hpp"
#include "framework/mca/registry.hpp"
#include "framework/toolbox/speed_hints.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::parsing {

/// It throws nothing but an Error.
class Mapper {
 public:
  Mapper(mca::Registry& registry, const MapPolicy& policy)
      : rmaps_(registry.select<Rmaps>([&policy](auto one) { return one.component->declines(policy); })),
        qualified_(mca::guarded(culprit(), [this] { return rmaps_.component->extension<QualifiedRmaps>(); })) {}

  const std::string& name() const { return rmaps_.name; }

  std::vector<std::string> qualifier_names() const {
    if (qualified_ == nullptr) return {};
    return mca::guarded(culprit(), [this] { return qualified_->qualifier_names(); });
  }

  bool needs_topology(const MapPolicy& policy, const MapQualifiers& given) const {
    return qualified_ != nullptr && mca::guarded(culprit(), [&] { return qualified_->needs_topology(policy, given); });
  }

  bool fills_hosts_in_order(const MapPolicy& policy) const {
    return mca::guarded(culprit(), [&] {
      const auto* ordered = rmaps_.component->extension<OrderedRmaps>();
      return ordered != nullptr && ordered->fills_hosts_in_order(policy);
    });
  }

  Mapping map(const MapRequest& request, const MapQualifiers& given) const {
    // The client has checked them, but a standing head may have another component, or an older one.
    for (const auto& [qualifier, value] : given) {
      if (std::ranges::count(qualifier_names(), qualifier) > 0) continue;
      throw usage_error(concat("the head's rmaps component ", name(), " has no qualifier ", in_quotes(qualifier)),
                        "leave it out; standing daemons load their components only when they start")
          .at("--map-by");
    }
    return mca::guarded(culprit(), [&] {
      return qualified_ != nullptr ? qualified_->map_qualified(request, given) : rmaps_.component->map(request);
    });
  }

 private:
  mca::Culprit culprit() const { return {Rmaps::framework, rmaps_.name}; }

  mca::Named<Rmaps> rmaps_;
  QualifiedRmaps* qualified_;
};

}  // namespace muster::parsing
