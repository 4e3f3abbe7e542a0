// Puts the same number of ranks on every object: ppr:N:OBJECT, and -N.
#include <algorithm>
#include <muster/rmaps.hpp>

namespace {

using namespace muster;

std::uint64_t pattern_size(const MapRequest& request, const MapHost& host) {
  return std::uint64_t{request.policy.per_object} * host.room.size();
}

/// With `skips_full_hosts`, goes on after earlier programs' ranks and passes over a host that has no room for its part.
Mapping lay_pattern(const MapRequest& request, std::uint64_t ranks, bool skips_full_hosts) {
  Mapping mapping;
  const std::uint32_t each = request.policy.per_object;
  for (std::uint32_t number = 0; number < request.hosts.size() && mapping.seats.size() < ranks; ++number) {
    const MapHost& host = request.hosts[number];
    const std::uint64_t first =
        skips_full_hosts ? std::min<std::uint64_t>(host.placed, pattern_size(request, host)) : 0;
    const std::uint64_t end = std::min(pattern_size(request, host), first + ranks - mapping.seats.size());
    bool fits = end - first <= host.limit;
    for (std::uint64_t at = first; at < end && fits; ++at)
      fits = at - std::max(first, at / each * each) < host.room[at / each];
    if (skips_full_hosts && !fits) continue;
    for (std::uint64_t at = first; at < end; ++at) mapping.seats.push_back({number, std::uint32_t(at / each)});
  }
  return mapping;
}

/// Lays the whole pattern again and again.
Mapping wrap_pattern(const MapRequest& request, std::uint64_t all) {
  Mapping mapping = lay_pattern(request, all, false);
  mapping.seats.resize(request.count);
  for (std::size_t rank = all; rank < request.count; ++rank) mapping.seats[rank] = mapping.seats[rank - all];
  return mapping;
}

Error pattern_too_small(const MapRequest& request, std::uint64_t all) {
  const std::uint32_t each = request.policy.per_object;
  const bool by_host = request.policy.level == Level::host;
  return usage_error(
      concat("-n asks for ", request.count, " ranks, but ", by_host ? "-N or " : "", "ppr gives only ", all, ": ", each,
             " on each of ", all / each, by_host ? " host" : " object", all == each ? "" : "s"),
      "lower -n, raise the ranks on each, or add hosts");
}

class Ppr final : public Rmaps {
 public:
  Refusal declines(const MapPolicy& policy) override {
    return policy.by == "ppr" ? Refusal() : "it maps only by ppr:N:OBJECT";
  }

  Mapping map(const MapRequest& request) override {
    std::uint64_t all = 0;
    for (const MapHost& host : request.hosts) all += pattern_size(request, host);
    if (request.count == 0 && all > max_ranks)
      throw usage_error(concat("the job would have ", all, " ranks, past the limit of ", max_ranks), "give -n");
    if (request.count == 0 || all == 0) return lay_pattern(request, all, false);
    if (request.count > all && request.policy.wraps) return wrap_pattern(request, all);
    if (request.count > all) throw pattern_too_small(request, all);
    Mapping mapping = lay_pattern(request, request.count, true);
    // If that falls short, the plain pattern shows Muster which limit is in the way.
    return mapping.seats.size() == request.count ? mapping : lay_pattern(request, request.count, false);
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, ppr, Ppr, .priority = 30, .summary = "puts the same number of ranks on every object");
