#include "runtime/head/placement/offer.hpp"

#include <algorithm>

#include "framework/hosts/host_identity.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "runtime/head/placement/request.hpp"

namespace muster::placement {

namespace {

std::uint32_t left_of(std::uint32_t all, std::uint32_t used) { return all - std::min(all, used); }

/// Finds names among some of the pool's nodes.
class CandidateFinder {
 public:
  CandidateFinder(std::span<const Candidate> among, std::span<const Node> nodes, const std::string& own_name)
      : among_(among), nodes_(nodes), finder_(own_name) {
    for (std::uint32_t at = 0; at < among.size(); ++at) finder_.add(nodes[among[at].position].host, at);
  }

  std::optional<std::uint32_t> find(const Host& host) const {
    if (!is_relative_host(host.name)) return finder_.find(host);
    const std::uint32_t at = parse_number(host.name.substr(2), "a relative host", 0, max_hosts);
    return at < among_.size() ? std::optional(at) : std::nullopt;
  }

  std::uint32_t require(const Host& host) const {
    if (const auto at = find(host)) return *at;
    std::vector<Host> hosts;
    for (const Candidate& candidate : among_) hosts.push_back(nodes_[candidate.position].host);
    throw not_among(host, hosts);
  }

 private:
  std::span<const Candidate> among_;
  std::span<const Node> nodes_;
  HostFinder finder_;
};

std::vector<Candidate> narrowed(const std::vector<Candidate>& all, const protocol::HostChoice& choice,
                                std::span<const Node> nodes, const std::string& own_name) {
  const CandidateFinder finder(all, nodes, own_name);
  std::vector<bool> passed(all.size());
  for (const std::string& name : choice.excluded) {
    if (const auto at = finder.find({.name = name})) passed[*at] = true;
  }
  std::vector<Candidate> kept;
  for (std::size_t at = 0; at < (choice.hosts.empty() ? all.size() : choice.hosts.size()); ++at) {
    const Host* named = choice.hosts.empty() ? nullptr : &choice.hosts[at];
    const std::uint32_t position = named != nullptr ? finder.require(*named) : all[at].position;
    if (!passed[position]) kept.push_back({.position = position, .named = named});
    passed[position] = true;
  }
  return kept;
}

/// The slots of a host that has one for each CPU.
std::uint32_t cpu_slots(const protocol::ProgramRequest& program, const Node& node) {
  if (!program.map.hwthread_cpus || !node.topology) return node.cores;
  return static_cast<std::uint32_t>(node.topology->at(Level::hwthread).size());
}

void limit_by(Offer& offer, const Host& host, std::uint32_t used, bool oversubscribe) {
  const auto lower = [&](std::uint32_t count, bool is_max) {
    if (left_of(count, used) >= offer.limit) return;
    offer.limit = left_of(count, used);
    offer.limited_by = &host;
    offer.by_max_slots = is_max;
  };
  if (host.slots_are_limit) offer.granted = std::min(offer.granted, left_of(host.slots, used));
  if (host.slots_are_limit && !oversubscribe) lower(host.slots, false);
  if (host.max_slots > 0) lower(host.max_slots, true);
}

}  // namespace

Candidates candidates_for(const protocol::HostChoice& choice, std::span<const Node> nodes,
                          const std::string& own_name) {
  Candidates candidates{.hosts = std::vector<Candidate>(nodes.size()), .lines = choice.ranks.lines};
  for (std::uint32_t position = 0; position < nodes.size(); ++position) candidates.hosts[position].position = position;
  if (!choice.hosts.empty() || !choice.excluded.empty())
    candidates.hosts = narrowed(candidates.hosts, choice, nodes, own_name);
  if (candidates.lines.empty()) return candidates;

  const CandidateFinder finder(candidates.hosts, nodes, own_name);
  std::vector<std::uint32_t> positions;
  positions.reserve(choice.ranks.hosts.size());
  for (const Host& host : choice.ranks.hosts) positions.push_back(finder.require(host));
  for (MapLine& line : candidates.lines) {
    Reader::require(line.host < positions.size(), "a rank's line has no host");
    line.host = positions[line.host];
  }
  return candidates;
}

Offer make_offer(const protocol::ProgramRequest& program, const Candidate& candidate, const Node& node,
                 const Layout& layout, std::uint32_t placed, Company company) {
  Offer offer{.node = &node, .layout = &layout};
  offer.barred = (program.no_local && node.number == 0) || (node.host.slots_are_limit && node.host.slots == 0);
  if (offer.barred) {
    offer.limit = 0;
    return offer;
  }
  const std::uint32_t used = placed + (company == Company::none ? 0 : node.busy);
  const std::uint32_t free = left_of(node.has_slot_for_each_core() ? cpu_slots(program, node) : node.host.slots, used);
  offer.slots = free;
  limit_by(offer, node.host, used, program.oversubscribe);
  bool by_cpus = node.has_slot_for_each_core();
  if (const Host* named = candidate.named; named != nullptr && named->slots > 0) {
    by_cpus = false;
    offer.slots = left_of(named->slots, candidate.taken);
    limit_by(offer, *named, candidate.taken, program.oversubscribe);
  }
  if (by_cpus || program.cpus_per_rank > 0 || !program.cpu_list.empty())
    offer.slots = std::min(offer.slots, layout.capacity);
  if (program.per_host > 0) offer.slots = program.per_host;
  if (company == Company::other_jobs) offer.limit = std::min(offer.limit, free);
  if (company == Company::parent && program.count > 0) offer.slots = std::min(offer.slots, free);
  return offer;
}

}  // namespace muster::placement
