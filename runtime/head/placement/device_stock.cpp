#include "runtime/head/placement/device_stock.hpp"

#include <algorithm>

#include "framework/hardware/gpu_lists.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

using protocol::DeviceRequest;

bool has_name(const Device& device, const std::string& name) {
  return device.name == name || std::ranges::count(device.other_names, name) > 0;
}

/// Devices with the same CPUs beside them split those cores evenly. The split does not depend on the job, so the jobs
/// on a host never compete for a core. Devices beside the fewest CPUs are served first, and devices
/// whose CPUs are unknown get the cores that are left.
std::vector<IdSet> shares_of_cores(const std::vector<Device>& devices, const Topology& topology) {
  IdSet left = topology.at(Level::host)[0];
  std::map<std::pair<std::uint32_t, std::string>, std::vector<std::size_t>> neighbours;
  for (std::size_t device = 0; device < devices.size(); ++device) {
    const IdSet& place = devices[device].pus.empty() ? left : devices[device].pus;
    neighbours[{place.size(), place.to_string()}].push_back(device);
  }
  std::vector<IdSet> shares(devices.size());
  for (const auto& [key, together] : neighbours) {
    const IdSet& place = devices[together[0]].pus;
    const auto cores = restricted(topology, place.empty() ? left : place & left).at(Level::core);
    for (std::size_t core = 0; core < cores.size(); ++core) {
      shares[together[core * together.size() / cores.size()]].insert(cores[core]);
      left.erase(cores[core]);
    }
  }
  return shares;
}

/// Reorders the devices: one from beside each of the objects in turn.
void interleave(std::vector<DeviceGroup>& singles, const std::vector<IdSet>& objects) {
  std::map<std::string, std::uint32_t> seen;
  std::vector<std::pair<std::uint32_t, DeviceGroup>> turns;
  turns.reserve(singles.size());
  for (DeviceGroup& single : singles) {
    const std::uint32_t turn = seen[covering(objects, single.near).to_string()]++;
    turns.emplace_back(turn, std::move(single));
  }
  std::ranges::stable_sort(turns, {}, [](const auto& one) { return one.first; });
  std::ranges::transform(turns, singles.begin(), [](auto& one) { return std::move(one.second); });
}

DeviceGroup joined(std::span<const DeviceGroup> singles) {
  DeviceGroup group = singles.front();
  for (const DeviceGroup& single : singles.subspan(1)) {
    std::ranges::copy(single.devices.gpus, std::back_inserter(group.devices.gpus));
    group.near.insert(single.near);
    group.share.insert(single.share);
    group.load = std::max(group.load, single.load);
    group.room = std::min(group.room, single.room);
  }
  return group;
}

}  // namespace

std::string_view device_word(const DeviceRequest& request) {
  if (request.kind == DeviceRequest::Kind::named) return "device";
  return request.kind == DeviceRequest::Kind::nic ? "fast network card" : "GPU";
}

DeviceStock::DeviceStock(const DeviceRequest& request, const Node& node, const Environment& lists,
                         const GpuHolds& holds)
    : request_(request) {
  std::vector<DeviceGroup> all = singles(node, lists, holds);
  count_ = static_cast<std::uint32_t>(all.size());
  if (request.interleave != Level::host) interleave(all, node.topology->at(request.interleave));
  form_groups(all);
  std::ranges::stable_sort(groups_, {}, &DeviceGroup::load);
}

std::vector<DeviceGroup> DeviceStock::singles(const Node& node, const Environment& lists, const GpuHolds& holds) {
  using enum DeviceRequest::Kind;
  const Devices& own = *node.devices;
  const auto is_named = [this](const Device& device) { return has_name(device, request_.name); };
  const bool are_cards = request_.kind == nic || std::ranges::any_of(own.nics, is_named);
  const std::vector<Device>& devices = are_cards ? own.nics : own.gpus;
  const auto list = are_cards ? std::nullopt : gpu_list(own.vendor, lists);
  const std::vector<IdSet> shares = shares_of_cores(devices, *node.topology);
  // One number may stand for a tile in the job's list, and for a whole GPU in the host's.
  const bool has_hosts_numbering = !own.origin.empty() && !lists.get("ZE_FLAT_DEVICE_HIERARCHY");
  const bool counts_otherwise = list && list->counts_tiles != own.counts_tiles && !has_hosts_numbering;
  origin_ = request_.kind == gpu ? own.origin : "";

  std::vector<DeviceGroup> all;
  for (std::uint32_t at = 0; at < devices.size(); ++at) {
    const Device& device = devices[at];
    if (list && (counts_otherwise || std::ranges::count(list->names, device.name) == 0)) {
      origin_ = concat("of its ", devices.size(), ", by the job's ", list->variable);
      continue;
    }
    if (request_.kind == named && !is_named(device)) continue;
    all.push_back({.devices = are_cards ? RankDevices{.nic = at} : RankDevices{{at}, device.nic},
                   .near = device.pus.empty() ? node.topology->at(Level::host)[0] : device.pus,
                   .share = shares[at],
                   .load = are_cards ? 0 : holds.ranks_on(at),
                   .room = are_cards ? request_.ranks_each : holds.room_on(at, request_.ranks_each)});
    if (request_.is_the_jobs_alone && all.back().load > 0) all.back().room = 0;
  }
  return all;
}

/// First come the groups that an idle host would have, where all their devices are free. The other free devices then
/// form further groups.
void DeviceStock::form_groups(const std::vector<DeviceGroup>& singles) {
  const std::size_t size = request_.per_rank;
  std::vector<DeviceGroup> rest;
  for (std::size_t first = 0; first < singles.size(); first += size) {
    const auto some = std::span(singles).subspan(first, std::min(size, singles.size() - first));
    if (DeviceGroup group = joined(some); some.size() == size && group.room > 0) {
      groups_.push_back(std::move(group));
    } else {
      std::ranges::copy_if(some, std::back_inserter(rest), [](const DeviceGroup& one) { return one.room > 0; });
    }
  }
  for (std::size_t first = 0; first + size <= rest.size(); first += size)
    groups_.push_back(joined(std::span(rest).subspan(first, size)));
}

std::uint32_t DeviceStock::ranks_with(std::uint32_t most_each) const {
  std::uint64_t ranks = 0;
  for (const DeviceGroup& group : groups_) ranks += std::min(group.room, most_each);
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(ranks, max_ranks));
}

std::string DeviceStock::describe() const {
  if (request_.kind == DeviceRequest::Kind::named) return concat(count_ > 0 ? "" : "no ", request_.name);
  return concat(wording::counted(count_, device_word(request_)), origin_.empty() ? "" : concat(" (", origin_, ')'));
}

/// ppr fills one group after another, and SHARED goes round them.
std::vector<const DeviceGroup*> DeviceStock::deal(std::uint32_t ranks,
                                                  const std::function<bool(const DeviceGroup&)>& suits) const {
  const std::uint32_t per_turn = request_.is_shared_by_any() ? 1 : request_.ranks_each;
  std::vector<const DeviceGroup*> dealt;
  std::vector<std::uint32_t> taken(groups_.size());
  std::uint32_t surplus = suits && !request_.is_shared_by_any() ? room() - ranks : 0;
  for (std::size_t at = groups_.size(); at-- > 0;) {
    if (groups_[at].room > surplus || suits(groups_[at])) continue;
    taken[at] = groups_[at].room;
    surplus -= taken[at];
  }
  for (std::size_t turn = 0; dealt.size() < ranks; ++turn) {
    const std::size_t at = turn % groups_.size();
    const auto left = static_cast<std::uint32_t>(ranks - dealt.size());
    const std::uint32_t given = std::min({per_turn, groups_[at].room - taken[at], left});
    taken[at] += given;
    dealt.insert(dealt.end(), given, &groups_[at]);
  }
  return dealt;
}

std::vector<const DeviceGroup*> DeviceStock::deal_beside(std::span<const Binding> bindings) const {
  std::vector<const DeviceGroup*> dealt(bindings.size());
  std::vector<std::uint32_t> taken(groups_.size());
  const auto give = [&](std::size_t rank, const auto& suits) {
    std::optional<std::size_t> best;
    for (std::size_t at = 0; at < groups_.size() && dealt[rank] == nullptr; ++at) {
      if (taken[at] < groups_[at].room && suits(groups_[at]) && (!best || taken[at] < taken[*best])) best = at;
    }
    if (!best) return;
    ++taken[*best];
    dealt[rank] = &groups_[*best];
  };
  for (std::size_t rank = 0; rank < dealt.size(); ++rank)
    give(rank, [&](const DeviceGroup& group) { return !(group.near & bindings[rank].pus).empty(); });
  for (std::size_t rank = 0; rank < dealt.size(); ++rank) give(rank, [](const DeviceGroup& /*any*/) { return true; });
  return dealt;
}

}  // namespace muster::placement
