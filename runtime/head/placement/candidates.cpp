#include "runtime/head/placement/candidates.hpp"

#include <unordered_set>

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/numbers.hpp"
#include "runtime/head/placement/allocation.hpp"

namespace muster::placement {

namespace {

/// Finds names among some of the pool's nodes.
class CandidateFinder {
 public:
  CandidateFinder(std::span<const Candidate> among, std::span<const Node> nodes, const ThisHost& own,
                  const mca::Services& services)
      : among_(among), nodes_(nodes), finder_(own), spellings_(services.host_spellings) {
    for (std::uint32_t at = 0; at < among.size(); ++at) finder_.add(nodes[among[at].position].host, at);
  }

  std::optional<std::uint32_t> find(const Host& host) const {
    if (const auto first = spellings_.find(host.name); first != spellings_.end() && !finder_.find(host))
      return finder_.find({.name = first->second});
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
  const std::map<std::string, std::string>& spellings_;
};

std::vector<Candidate> narrowed(const std::vector<Candidate>& all, const protocol::HostChoice& choice,
                                const CandidateFinder& finder, bool skips_missing = false) {
  std::unordered_set<std::uint32_t> passed;
  for (const std::string& name : choice.excluded) {
    if (const auto at = finder.find({.name = name})) passed.insert(*at);
  }
  std::vector<Candidate> kept;
  for (std::size_t at = 0; at < (choice.hosts.empty() ? all.size() : choice.hosts.size()); ++at) {
    const Host* named = choice.hosts.empty() ? nullptr : &choice.hosts[at];
    if (skips_missing && named != nullptr && !finder.find(*named)) continue;
    const std::uint32_t position = named != nullptr ? finder.require(*named) : all[at].position;
    if (passed.insert(position).second) kept.push_back({.position = position, .named = named});
  }
  return kept;
}

void add_lists(Candidates& candidates, const protocol::HostChoice& choice, const CandidateFinder& finder) {
  std::vector<std::uint32_t> positions;
  positions.reserve(choice.ranks.hosts.size());
  // A +nK keeps a rankfile from choosing the job's hosts, so it is checked first, as the likelier cause.
  for (const Host& host : choice.ranks.hosts) {
    if (is_relative_host(host.name)) finder.require(host);
  }
  for (const Host& host : choice.ranks.hosts) positions.push_back(finder.require(host));
  candidates.lines = choice.ranks.lines;
  for (MapLine& line : candidates.lines) {
    Reader::require(line.host < positions.size(), "a rank's line has no host");
    line.host = positions[line.host];
  }
  for (const Host& host : choice.turns) {
    if (const auto at = finder.find(host)) candidates.turns.push_back({*at, host.slots});
  }
  for (const auto& [host, cycle] : choice.bindings) {
    if (const auto at = finder.find(host)) candidates.hosts[*at].binding = &cycle;
  }
}

ThisHost own_host_for(const protocol::PlacementRequest& request, const mca::Services& services) {
  std::vector<std::string> aliases = services.host_aliases;
  aliases.insert(aliases.end(), request.host_aliases.begin(), request.host_aliases.end());
  return ThisHost(services.host_name, std::move(aliases));
}

std::vector<Candidate> all_as_candidates(std::span<const Node> nodes) {
  std::vector<Candidate> all(nodes.size());
  for (std::uint32_t position = 0; position < nodes.size(); ++position) all[position].position = position;
  return all;
}

}  // namespace

std::vector<Candidate> present_hosts(const protocol::PlacementRequest& request, std::uint32_t choice,
                                     std::span<const Node> nodes, const mca::Services& services) {
  std::vector<Candidate> all = all_as_candidates(nodes);
  if (request.choices.empty()) return all;
  const ThisHost own = own_host_for(request, services);
  return narrowed(all, request.choices.at(choice), CandidateFinder(all, nodes, own, services), true);
}

std::vector<Candidates> candidates_for(const protocol::PlacementRequest& request, std::span<const Node> nodes,
                                       const mca::Services& services) {
  const ThisHost own = own_host_for(request, services);
  const std::vector<Candidate> all = all_as_candidates(nodes);

  static const protocol::HostChoice any_host;
  std::optional<CandidateFinder> among_all;
  std::vector<Candidates> choices;
  for (const auto& choice : request.choices.empty() ? std::span(&any_host, 1) : std::span(request.choices)) {
    const bool narrows = !choice.hosts.empty() || !choice.excluded.empty();
    if (narrows && !among_all) among_all.emplace(all, nodes, own, services);
    Candidates& candidates = choices.emplace_back(Candidates{narrows ? narrowed(all, choice, *among_all) : all});
    if (request.own_host_first && choice.ranks.lines.empty())
      std::ranges::stable_partition(candidates.hosts, [&](const Candidate& one) { return nodes[one.position].is_own; });
    if (!choice.ranks.lines.empty() || !choice.turns.empty() || !choice.bindings.empty())
      add_lists(candidates, choice, CandidateFinder(candidates.hosts, nodes, own, services));
  }
  return choices;
}

std::vector<MapLine> deal_turns(std::span<const Candidates::Turn> turns, std::uint32_t done, std::uint32_t count) {
  std::uint64_t round = 0;
  for (const auto turn : turns) round += turn.ranks;
  if (round == 0) return {};
  const std::uint64_t wanted = count > 0 ? count : round;
  if (wanted > max_ranks)
    throw usage_error(concat("the job would have ", wanted, " ranks, past the limit of ", max_ranks), "give -n");
  std::vector<MapLine> lines;
  lines.reserve(wanted);
  for (std::uint64_t next = 0, passed = done % round; lines.size() < wanted; ++next) {
    const auto turn = turns[next % turns.size()];
    const std::uint64_t used = std::min<std::uint64_t>(passed, turn.ranks);
    passed -= used;
    lines.insert(lines.end(), std::min(turn.ranks - used, wanted - lines.size()), {turn.host});
  }
  return lines;
}

}  // namespace muster::placement
