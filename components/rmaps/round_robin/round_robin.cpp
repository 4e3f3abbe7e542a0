// Deals ranks out to the hosts' slots, and within each host to its objects in turn.
#include <algorithm>
#include <muster/rmaps.hpp>
#include <utility>

#include "framework/toolbox/speed_hints.hpp"

namespace {

using namespace muster;

/// How many ranks each host gets.
class Deal {
 public:
  Deal(std::span<const MapHost> hosts, std::uint32_t ranks) : hosts_(hosts), counts_(hosts.size()), left_(ranks) {}

  /// Goes round from host `first`, giving each host `portion(host)` ranks at a time, until no rank is left or every
  /// host has the number in its member `full`.
  template <class Portion>
  void go_round(std::size_t first, std::uint32_t MapHost::*full, Portion portion) {
    std::vector<std::size_t> not_yet_full;
    const auto serve = [&](std::size_t host) {
      const std::uint32_t given = std::min({portion(hosts_[host]), hosts_[host].*full - counts_[host], left_});
      counts_[host] += given;
      left_ -= given;
      if (given > 0) not_yet_full.push_back(host);
    };
    for (std::size_t step = 0; step < hosts_.size() && left_ > 0; ++step) serve((first + step) % hosts_.size());
    while (left_ > 0 && !not_yet_full.empty()) std::ranges::for_each(std::exchange(not_yet_full, {}), serve);
  }

  /// Shares the ranks that are left among the hosts that may have more than their slots.
  void spread_surplus(std::size_t first) {
    std::uint32_t open = 0;
    for (std::size_t host = 0; host < hosts_.size(); ++host) open += hosts_[host].limit > counts_[host] ? 1 : 0;
    if (open == 0) return;
    const std::uint32_t remainder = left_ % open;
    left_ -= remainder;
    go_round(first, &MapHost::limit, [](const MapHost& /*host*/) { return 1U; });
    left_ += remainder;
    go_round(first, &MapHost::limit, [](const MapHost& host) { return host.remainder; });
  }

  std::uint32_t count_on(std::size_t host) const { return counts_[host]; }
  std::uint32_t left() const { return left_; }

 private:
  std::span<const MapHost> hosts_;
  std::vector<std::uint32_t> counts_;
  std::uint32_t left_;
};

/// An object that is full is passed over, for as long as another has room.
void seat_on_objects(std::uint32_t number, const MapHost& host, std::uint32_t ranks, std::vector<Seat>& seats) {
  const auto objects = static_cast<std::uint32_t>(host.room.size());
  const std::uint32_t most_room = std::ranges::max(host.room);
  for (std::uint32_t round = 0; ranks > 0; ++round) {
    for (std::uint32_t step = 0; step < objects && ranks > 0; ++step) {
      const std::uint32_t object = (host.placed + step) % objects;
      if (round >= host.room[object] && round < most_room) continue;
      seats.push_back({number, object});
      --ranks;
    }
  }
}

class RoundRobin final : public OrderedRmaps {
 public:
  Refusal declines(const MapPolicy& policy) override {
    // Its own name stands for `slot`, as any mapper can be asked for by name.
    if (policy.by == "slot" || policy.by == "node" || policy.by == "object" || policy.by == "round_robin")
      return std::nullopt;
    return "it maps only by slot, node or object";
  }

  bool fills_hosts_in_order(const MapPolicy& policy) const override { return policy.by != "node" && !policy.span; }

  Mapping map(const MapRequest& request) override {
    const auto hosts = request.hosts;
    const std::uint32_t ranks = request.count > 0 ? request.count : request.default_count;

    // A later program goes on where the last round of the one before stopped.
    const auto next = static_cast<std::size_t>(std::ranges::min_element(hosts, {}, &MapHost::placed) - hosts.begin());

    Deal deal(hosts, ranks);
    if (request.policy.by == "node") {
      deal.go_round(next, &MapHost::slots, [](const MapHost& /*host*/) { return 1U; });
    } else if (request.policy.span) {
      deal.go_round(next, &MapHost::slots, [](const MapHost& host) { return std::uint32_t(host.room.size()); });
    } else {
      deal.go_round(0, &MapHost::slots, [](const MapHost& host) { return host.slots; });
    }
    if (deal.left() > 0) deal.spread_surplus(deal.left() == ranks ? next : 0);

    Mapping mapping;
    if (deal.left() > 0) return mapping;
    mapping.seats.reserve(ranks);
    for (std::uint32_t host = 0; host < hosts.size(); ++host) {
      if (deal.count_on(host) > 0) seat_on_objects(host, hosts[host], deal.count_on(host), mapping.seats);
    }
    return mapping;
  }
};

}  // namespace

MUSTER_COMPONENT(rmaps, round_robin, RoundRobin, .priority = 40,
                 .summary = "deals ranks out by slot, by node or by hardware object");
