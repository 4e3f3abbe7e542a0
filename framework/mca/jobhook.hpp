// Job hooks are tables in C. This makes each a component like any other, for the catalog and the selector.
#pragma once

#include <muster/jobhook.h>

#include <muster/component.hpp>
#include <vector>

namespace muster::mca {

struct JobHookDescriptor : ComponentDescriptor {
  /// Throws if the table is not one that this Muster can serve.
  explicit JobHookDescriptor(const void* exported);
  JobHookDescriptor(const JobHookDescriptor&) = delete;
  JobHookDescriptor& operator=(const JobHookDescriptor&) = delete;

  /// A copy of the hook's table, with zeros for the members that its release did not have.
  muster_jobhook table{};
  std::vector<Parameter> parameters;
};

class JobHook final : public Component {
 public:
  static constexpr const char* framework = "jobhook";
  static constexpr std::uint32_t framework_version = 1;

  JobHook(const JobHookDescriptor& declared, const Parameters& in_force) : descriptor(declared), values(in_force) {}

  const JobHookDescriptor& descriptor;
  const Parameters& values;
};

}  // namespace muster::mca
