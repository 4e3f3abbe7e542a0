#include "runtime/job/component_check.hpp"

#include "framework/mca/guard.hpp"
#include "framework/mca/wanted.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parameters/all.hpp"

namespace muster {

std::optional<protocol::client::CheckRow> check_components(mca::Registry& registry,
                                                           std::vector<std::string> required_hooks) {
  const auto failure = mca::guard({}, [&] {
    for (const char* framework : {"odls", "jobhook", "pmi", "grpcomm"})
      mca::require_included(registry.catalog(), registry.settings(), framework, "this host");
    std::ranges::move(registry.parameters().list(parameter::required_hooks), std::back_inserter(required_hooks));
    for (const std::string& name : required_hooks) {
      const auto why = mca::why_unused(registry, {.framework = "jobhook", .name = name, .minds_losing = true});
      if (why.empty()) continue;
      throw Error(concat("the required jobhook ", in_quotes(name), " cannot serve: ", why),
                  concat("no job runs without the hooks of ", parameter::required_hooks.name));
    }
  });
  if (!failure) return std::nullopt;
  return protocol::client::CheckRow{{}, "components", failure->what(), failure->remedy()};
}

}  // namespace muster
