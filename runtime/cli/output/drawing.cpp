#include "runtime/cli/output/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/output/like_hosts.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

using protocol::client::Plan;

constexpr std::size_t drawing_width = 100;

/// "0-3,8", with the middle of a long list left out.
std::string short_list(const IdSet& ids) {
  constexpr std::size_t most_shown = 6;
  const auto& ranges = ids.ranges();
  if (ranges.size() <= most_shown) return ids.to_string();
  const auto show = [](IdSet::Range range) { return IdSet::between(range.first, range.end).to_string(); };
  return concat(show(ranges[0]), ',', show(ranges[1]), ',', show(ranges[2]), ",...,", show(ranges.back()));
}

/// The ranks on a core. If its hardware threads have different ranks, those of each thread, with slashes between.
std::string core_label(const IdSet& core, const std::vector<IdSet>& ranks_on_pu) {
  std::vector<std::string> labels;
  for (const auto pu : core) labels.push_back(ranks_on_pu[pu].empty() ? "." : short_list(ranks_on_pu[pu]));
  return std::ranges::count(labels, labels[0]) == std::ssize(labels) ? labels[0] : join(labels, "/");
}

/// Two rows for each package, folded to the width: the cores' numbers, and under them their ranks.
std::string draw_packages(const Topology& topology, const std::vector<IdSet>& ranks_on_pu) {
  const auto& cores = topology.at(Level::core);
  const auto& packages = topology.at(Level::package);
  std::vector<std::string> labels;
  std::size_t cell = std::to_string(cores.size() - 1).size();
  for (const IdSet& core : cores) cell = std::max(cell, labels.emplace_back(core_label(core, ranks_on_pu)).size());
  const std::size_t margin = concat("  package ", packages.size() - 1).size();

  std::string text;
  for (std::size_t package = 0, core = 0; package < packages.size(); ++package) {
    const auto in_package = [&] { return core < cores.size() && packages[package].contains(cores[core][0]); };
    for (std::string title = concat("  package ", package); in_package(); title.clear()) {
      std::string numbers = fmt::format("{:{}}  core ", title, margin);
      std::string ranks = fmt::format("{:{}}  rank ", "", margin);
      do {
        numbers += fmt::format(" {:>{}} ", core, cell);
        ranks += fmt::format("[{:>{}}]", labels[core], cell);
        ++core;
      } while (in_package() && ranks.size() + cell + 2 <= drawing_width);
      numbers.pop_back();
      text += concat(numbers, '\n', ranks, '\n');
    }
  }
  return text;
}

/// A row for each GPU with its card, or for each card if the ranks have no GPU.
std::string draw_devices(const LikeHosts& group, const IdSet& ranks) {
  if (group.devices == nullptr) return {};
  const Devices& own = group.devices->devices;
  const std::vector<RankDevices>& of_ranks = group.devices->of_ranks;
  const bool has_gpus = std::ranges::any_of(of_ranks, [](const RankDevices& one) { return !one.gpus.empty(); });
  const std::vector<Device>& devices = has_gpus ? own.gpus : own.nics;
  std::vector<IdSet> ranks_on(devices.size());
  for (auto has = of_ranks.begin(); const Rank rank : ranks) {
    for (const auto gpu : has->gpus) ranks_on[gpu].insert(rank);
    if (!has_gpus && has->nic) ranks_on[*has->nic].insert(rank);
    ++has;
  }
  const auto& cores = group.topology->at(Level::core);
  std::vector<std::vector<std::string>> rows;
  for (std::size_t at = 0; at < devices.size(); ++at) {
    const Device& device = devices[at];
    IdSet near;
    for (std::uint32_t core = 0; core < cores.size(); ++core) {
      if (device.pus.contains(cores[core][0])) near.insert(core);
    }
    rows.push_back({"", (has_gpus ? "GPU " : "card ") + device.name, device.address,
                    near.empty() ? "" : "beside " + wording::numbered("core", near),
                    device.nic ? "card " + own.nics.at(*device.nic).name : "",
                    ranks_on[at].empty() ? "no rank" : wording::ranks(ranks_on[at])});
  }
  return table(std::move(rows));
}

/// Draws one host of the group, whose ranks are `ranks`.
std::string draw_host(const LikeHosts& group, const IdSet& ranks) {
  const Topology* topology = group.topology;
  if (topology == nullptr) return {};
  std::vector<IdSet> ranks_on_pu(topology->at(Level::hwthread).size());
  IdSet unbound;
  auto pus = group.pus.begin();
  for (const Rank rank : ranks) {
    if (pus->empty()) unbound.insert(rank);
    for (const auto pu : *pus++) ranks_on_pu[pu].insert(rank);
  }
  const std::string text = draw_packages(*topology, ranks_on_pu) + draw_devices(group, ranks);
  return unbound.empty() ? text : concat(text, "  unbound: ", short_list(unbound), '\n');
}

/// Names the hosts that are drawn like another one, and lists the ranks of the first few and the last.
std::string list_others(const Plan& plan, std::span<const std::uint32_t> hosts) {
  constexpr std::size_t most_listed = 6;
  if (hosts.empty()) return {};
  HostList all;
  for (const auto host : hosts) all.push_back(plan.hosts[host]);
  std::string names = all.to_string();
  if (names.size() > drawing_width) names = names.substr(0, names.rfind(',', drawing_width)) + ",...";
  const auto line_of = [&plan](std::uint32_t host) {
    return concat("    ", plan.hosts[host], ": ", short_list(plan.map.ranks_on(host)), '\n');
  };
  std::string text = concat("  and alike on ", wording::counted(hosts.size(), "host"), ", ", names, '\n');
  for (const auto host : hosts.first(std::min(hosts.size(), most_listed) - 1)) text += line_of(host);
  if (hosts.size() > most_listed) text += "    ...\n";
  return text + line_of(hosts.back());
}

}  // namespace

std::string draw(const Plan& plan) {
  std::string text =
      concat(wording::counted(plan.map.size(), "rank"), " on ", wording::counted(plan.map.host_count(), "host"), '\n');
  for (const LikeHosts& group : like_hosts_in(plan)) {
    const std::uint32_t first = group.hosts.front();
    const IdSet ranks = plan.map.ranks_on(first);
    text += concat('\n', plan.hosts[first], ranks.size() == 1 ? ": rank " : ": ranks ", short_list(ranks), '\n',
                   draw_host(group, ranks), list_others(plan, std::span(group.hosts).subspan(1)));
  }
  return text;
}

}  // namespace muster::cli
