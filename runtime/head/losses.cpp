#include "runtime/head/losses.hpp"

#include "framework/hosts/host_identity.hpp"

namespace muster::head {

namespace {

std::string were_lost(const Hosts& hosts, const IdSet& daemons) {
  return concat(hosts.place_of(daemons), daemons.size() == 1 ? " was lost" : " were lost");
}

bool may_use_any_host(const protocol::PlacementRequest& request, const protocol::ProgramRequest& program) {
  return request.choices.empty() || request.choices.at(program.choice).hosts.empty();
}

}  // namespace

std::string without_name(std::string text, const std::string& name) {
  auto is_part_of_name = [&](std::size_t at) { return at < text.size() && std::isalnum(text[at] & 0xff) != 0; };
  for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    if (!is_part_of_name(at - 1) && !is_part_of_name(at + name.size())) text.replace(at, name.size(), "HOST");
  }
  return text;
}

std::vector<Error> causes_of_losses(const Hosts& hosts, const IdSet& daemons) {
  std::map<std::string, IdSet> by_cause;
  for (const DaemonId id : daemons) {
    const Hosts::Record& record = hosts.records()[id];
    if (record.loss) by_cause[without_name(record.loss->why.cause(), record.host.name)].insert(id);
  }
  std::vector<Error> causes;
  for (const auto& [cause, alike] : by_cause) {
    const Error own = hosts.records()[alike[0]].loss.value_or(Hosts::Loss()).why;
    causes.push_back(Error(alike.size() == 1 ? own.cause() : cause, own.remedy()).at(hosts.place_of(alike)));
  }
  return causes;
}

std::optional<DaemonId> named_and_lost(const Hosts& hosts, const protocol::PlacementRequest& request) {
  HostFinder finder(ThisHost(hosts.records().front().host.name, request.host_aliases));
  for (const DaemonId id : hosts.present()) finder.add(hosts.records()[id].host, id);
  for (const DaemonId id : hosts.missing()) finder.add(hosts.records()[id].host, id);
  for (const protocol::HostChoice& choice : request.choices) {
    for (const Host& host : choice.hosts) {
      if (const auto id = finder.find(host); id && hosts.lost().contains(*id)) return id;
    }
  }
  return std::nullopt;
}

Error explained_by_losses(const Error& refusal, const Hosts& hosts, const protocol::PlacementRequest& request) {
  const IdSet drained = hosts.lately_drained();
  if (hosts.missing().empty() && drained.empty()) return refusal;
  if (const auto id = named_and_lost(hosts, request)) {
    const auto& loss = hosts.records()[*id].loss;
    return Error(concat(were_lost(hosts, IdSet::of(*id)), ": ", loss ? loss->why.cause() : ""),
                 "name other hosts, or take that one back with `muster grow` once it is up");
  }
  if (refusal.kind() != Error::Kind::usage ||
      std::ranges::none_of(request.programs, std::bind_front(may_use_any_host, std::cref(request))))
    return refusal;
  std::string cause = refusal.cause();
  if (!hosts.missing().empty()) cause += concat("; ", were_lost(hosts, hosts.missing()));
  if (!drained.empty()) cause += concat("; `muster drain` has taken ", hosts.place_of(drained));
  return usage_error(cause, drained.empty() ? refusal.remedy() : "add hosts with `muster grow`").at(refusal.place());
}

std::optional<std::string> warning_of_losses(const Hosts& hosts, const protocol::PlacementRequest& request,
                                             std::size_t hosts_at_first) {
  IdSet missing = hosts.missing();
  missing.erase(hosts.joiners());
  const bool fills_all_hosts = std::ranges::any_of(
      request.programs, [&](const auto& program) { return program.count == 0 && may_use_any_host(request, program); });
  constexpr const char* fewer = "this job has fewer ranks, since ";
  if (!fills_all_hosts) return std::nullopt;
  if (!missing.empty()) return concat(fewer, were_lost(hosts, missing));
  if (hosts.pool().nodes().size() >= hosts_at_first || hosts.lately_drained().empty()) return std::nullopt;
  return concat(fewer, "`muster drain` has taken ", hosts.place_of(hosts.lately_drained()));
}

}  // namespace muster::head
