// Gives each rank the host and the CPUs that its line of a rankfile names.
#include <muster/rmaps.hpp>

namespace {

using namespace muster;

Error beyond(std::string_view kind, std::uint32_t number, std::size_t count, const std::string& where) {
  return usage_error(concat("expected a ", kind, " from 0 to ", count - 1, " on ", where, ", but found ", number),
                     "the numbers are logical ones, among the CPUs that the host allows; --dry-run draws them");
}

IdSet pus_of(const MapLine::Cpus& choice, const MapHost& host, bool hwthread_cpus) {
  const auto& scopes = host.topology->at(choice.package ? Level::package : Level::host);
  const std::uint32_t scope = choice.package.value_or(0);
  if (scope >= scopes.size()) throw beyond("package", scope, scopes.size(), std::string(host.name));
  if (choice.numbers.empty()) return scopes[scope];

  IdSet pus;
  std::uint32_t count = 0;
  for (const IdSet& cpu : host.topology->at(hwthread_cpus ? Level::hwthread : Level::core)) {
    if (scopes[scope].contains(cpu[0]) && choice.numbers.contains(count++)) pus.insert(cpu);
  }
  if (const std::uint32_t last = choice.numbers.ranges().back().end - 1; last >= count) {
    throw beyond(hwthread_cpus ? "hardware thread" : "core", last, count,
                 concat(choice.package ? concat("package ", scope, " of ") : "", host.name));
  }
  return pus;
}

class Rankfile final : public Rmaps {
 public:
  Refusal declines(const MapPolicy& policy) override {
    return policy.by == "rankfile" ? Refusal() : "it maps only by rankfile";
  }

  Mapping map(const MapRequest& request) override {
    Mapping mapping;
    for (const MapLine& line : request.own_lines()) {
      mapping.seats.push_back({line.host});
      const MapHost& host = request.hosts[line.host];
      if (host.topology == nullptr) continue;  // --bind-to none
      IdSet& pus = mapping.pus.emplace_back();
      try {
        for (const auto& choice : line.cpus) pus.insert(pus_of(choice, host, request.policy.hwthread_cpus));
      } catch (const Error& error) {
        throw error.at(line.place);
      }
    }
    return mapping;
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, rankfile, Rankfile, .priority = 10,
                 .summary = "gives each rank the host and CPUs that a file names");
