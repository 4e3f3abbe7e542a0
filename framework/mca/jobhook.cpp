#include "framework/mca/jobhook.hpp"

#include <algorithm>
#include <cstring>

#include "framework/mca/context.hpp"

namespace muster::mca {

namespace {

constexpr std::size_t largest_state = std::size_t{64} << 10;

const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

/// Copies a structure of an earlier release into this release's, with zeros for the members that it lacks.
template <class Structure>
Structure grown(const void* theirs, std::size_t size) {
  Structure structure{};
  std::memcpy(&structure, theirs, std::min(size, sizeof structure));
  return structure;
}

muster_jobhook copy_of_table(const void* exported) {
  // `size` and `version` stay first in every version.
  const auto& theirs = *static_cast<const muster_jobhook*>(exported);
  if (theirs.version > MUSTER_JOBHOOK_VERSION) {
    throw Error(concat("it was built for jobhook interface version ", theirs.version, ", and this Muster has ",
                       MUSTER_JOBHOOK_VERSION, "; rebuild it against this installation"));
  }
  const auto table = grown<muster_jobhook>(exported, theirs.size);
  if (table.name == nullptr || table.parameter_size == 0)
    throw Error("its table is incomplete; declare it with MUSTER_JOBHOOK");
  if (table.state_size > largest_state) throw Error(concat("its state has over ", largest_state, " bytes"));
  return table;
}

Parameter parameter_of(const muster_parameter& declared) {
  if (static_cast<unsigned>(declared.type) > MUSTER_PATH)
    throw Error(concat("its parameter ", declared.name, " has no type"));
  return {.name = declared.name,
          .type = static_cast<Parameter::Type>(declared.type),
          .default_value = or_empty(declared.default_value),
          .help = or_empty(declared.help),
          .level = 2,
          .minimum = declared.type == MUSTER_INTEGER ? std::numeric_limits<std::int64_t>::min() : 0,
          .choices = or_empty(declared.choices),
          .synonyms = or_empty(declared.option)};
}

Component* open_hook(Context& context) {
  const ComponentDescriptor& declared = static_cast<ComponentContext&>(context).descriptor();
  return new JobHook(static_cast<const JobHookDescriptor&>(declared), context.parameters());
}

}  // namespace

JobHookDescriptor::JobHookDescriptor(const void* exported)
    : ComponentDescriptor{muster::abi_version, JobHook::framework_version, JobHook::framework, nullptr, open_hook},
      table(copy_of_table(exported)) {
  for (const auto* next = reinterpret_cast<const char*>(table.parameters); next != nullptr;
       next += table.parameter_size) {
    const auto declared = grown<muster_parameter>(next, table.parameter_size);
    if (declared.name == nullptr) break;
    parameters.push_back(parameter_of(declared));
  }
  name = table.name;
  info = {table.priority, or_empty(table.summary), parameters, table.release != nullptr ? table.release : "1.0.0"};
}

}  // namespace muster::mca
