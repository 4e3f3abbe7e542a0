#include "framework/mca/frameworks.hpp"

#include <algorithm>
#include <array>
#include <muster/grpcomm.hpp>
#include <muster/odls.hpp>
#include <muster/plm.hpp>
#include <muster/pmi.hpp>
#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <muster/transport.hpp>

#include "framework/mca/jobhook.hpp"

namespace muster::mca {

namespace {

template <class Framework>
constexpr FrameworkInfo framework_row(const char* job, const char* choice, bool takes_first) {
  return {Framework::framework, Framework::framework_version, job, choice, takes_first};
}

constexpr std::array framework_table{
    framework_row<Ras>("finds the hosts and their slots", "the first to find an allocation serves", true),
    framework_row<Plm>("starts the daemons", "chosen once", true),
    framework_row<Rmaps>("places the ranks", "chosen for each job", false),
    framework_row<Odls>("starts, signals and reaps a host's ranks", "chosen once on each host", true),
    framework_row<JobHook>("acts around a job and its ranks", "all serve, in order", false),
    framework_row<Pmi>("serves the ranks' wire-up", "all serve at once", false),
    framework_row<Transport>("carries messages to one peer", "chosen for each link", false),
    framework_row<Grpcomm>("runs collectives over a group", "chosen for each operation", false),
};

constexpr auto other_own_prefixes = std::to_array<std::string_view>({"mca", "runtime", "muster"});

}  // namespace

std::span<const FrameworkInfo> frameworks() { return framework_table; }

std::vector<std::string> framework_names() {
  std::vector<std::string> names;
  for (const auto& framework : frameworks()) names.emplace_back(framework.name);
  return names;
}

const FrameworkInfo* find_framework(std::string_view name) {
  const auto* found = std::ranges::find_if(framework_table, [name](const auto& row) { return row.name == name; });
  return found == framework_table.end() ? nullptr : found;
}

std::string_view prefix_of(std::string_view name) { return name.substr(0, name.find('_')); }

std::vector<std::string> own_prefixes() {
  auto prefixes = framework_names();
  prefixes.insert(prefixes.end(), other_own_prefixes.begin(), other_own_prefixes.end());
  return prefixes;
}

bool has_own_prefix(std::string_view name) {
  return find_framework(prefix_of(name)) != nullptr || std::ranges::count(other_own_prefixes, prefix_of(name)) > 0;
}

}  // namespace muster::mca
