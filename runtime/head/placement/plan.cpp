#include "runtime/head/placement/plan.hpp"

#include <algorithm>
#include <map>

#include "framework/hardware/topology.hpp"
#include "framework/hosts/host_list.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

constexpr std::size_t drawing_width = 100;

struct PlannedHost {
  const Node* node = nullptr;
  IdSet ranks;
  /// By local rank; empty for one that is unbound.
  std::vector<IdSet> pus;
  std::span<const RankDevices> devices;
};

/// With what the daemon would decide in the place of a default binding.
PlannedHost planned_host(const Pool& pool, const Placement& placement, std::uint32_t host) {
  PlannedHost planned{pool.find(placement.shares[host].node), placement.map.ranks_on(host)};
  if (planned.node == nullptr) throw Error("a host of the job has left");
  planned.devices = placement.shares[host].devices;
  const Topology* topology = planned.node->topology.get();
  for (Binding& binding : placement.map.bindings_on(host)) {
    if (binding.kind == Binding::Kind::by_default && topology != nullptr)
      binding.pus = default_binding(topology->at(Level::core), planned.ranks.size(), planned.pus.size());
    planned.pus.push_back(std::move(binding.pus));
  }
  return planned;
}

/// "0-3,8", with the middle of a long list left out.
std::string short_list(const IdSet& ids) {
  constexpr std::size_t most_shown = 6;
  const auto& ranges = ids.ranges();
  if (ranges.size() <= most_shown) return ids.to_string();
  const auto show = [](IdSet::Range range) { return IdSet::between(range.first, range.end).to_string(); };
  return concat(show(ranges[0]), ',', show(ranges[1]), ',', show(ranges[2]), ",...,", show(ranges.back()));
}

/// A core's ranks, or each of its hardware threads' where they differ.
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
  const auto padded = [](const std::string& text, std::size_t width) {
    return std::string(width - text.size(), ' ') + text;
  };
  const std::size_t margin = concat("  package ", packages.size() - 1).size();

  std::string text;
  for (std::size_t package = 0, core = 0; package < packages.size(); ++package) {
    const auto in_package = [&] { return core < cores.size() && packages[package].contains(cores[core][0]); };
    for (std::string title = concat("  package ", package); in_package(); title.clear()) {
      title.resize(margin, ' ');
      std::string numbers = title + "  core ";
      std::string ranks = std::string(margin, ' ') + "  rank ";
      do {
        numbers += concat(' ', padded(std::to_string(core), cell), ' ');
        ranks += concat('[', padded(labels[core], cell), ']');
        ++core;
      } while (in_package() && ranks.size() + cell + 2 <= drawing_width);
      numbers.pop_back();
      text += concat(numbers, '\n', ranks, '\n');
    }
  }
  return text;
}

/// A row for each GPU with its card, or for each card if the ranks have no GPU.
std::string draw_devices(const PlannedHost& host) {
  if (host.devices.empty()) return {};
  const Devices& own = *host.node->devices;
  const bool has_gpus = std::ranges::any_of(host.devices, [](const RankDevices& one) { return !one.gpus.empty(); });
  const std::vector<Device>& devices = has_gpus ? own.gpus : own.nics;
  std::vector<IdSet> ranks_on(devices.size());
  for (auto has = host.devices.begin(); const Rank rank : host.ranks) {
    for (const auto gpu : has->gpus) ranks_on[gpu].insert(rank);
    if (!has_gpus && has->nic) ranks_on[*has->nic].insert(rank);
    ++has;
  }
  const auto& cores = host.node->topology->at(Level::core);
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

std::string draw_host(const PlannedHost& host) {
  const Topology* topology = host.node->topology.get();
  if (topology == nullptr) return {};
  std::vector<IdSet> ranks_on_pu(topology->at(Level::hwthread).size());
  IdSet unbound;
  auto pus = host.pus.begin();
  for (const Rank rank : host.ranks) {
    if (pus->empty()) unbound.insert(rank);
    for (const auto pu : *pus++) ranks_on_pu[pu].insert(rank);
  }
  const std::string text = draw_packages(*topology, ranks_on_pu) + draw_devices(host);
  return unbound.empty() ? text : concat(text, "  unbound: ", short_list(unbound), '\n');
}

struct LikeHosts {
  PlannedHost first;
  HostList names;
  /// The first few others and the last, with their ranks.
  std::vector<std::string> others;
};

std::string draw_group(const LikeHosts& group) {
  const PlannedHost& first = group.first;
  const std::string ranks = concat(first.ranks.size() == 1 ? "rank " : "ranks ", short_list(first.ranks));
  std::string text = concat(first.node->host.name, ": ", ranks, '\n', draw_host(first));
  if (group.others.empty()) return text;
  std::string names = group.names.to_string();
  if (names.size() > drawing_width) names = names.substr(0, names.rfind(',', drawing_width)) + ",...";
  return concat(text, "  and alike on ", wording::counted(group.names.size(), "host"), ", ", names, '\n',
                join(group.others, ""));
}

void add_alike(LikeHosts& group, const PlannedHost& host) {
  constexpr std::size_t most_listed = 6;
  group.names.push_back(host.node->host.name);
  const std::string line = concat("    ", host.node->host.name, ": ", short_list(host.ranks), '\n');
  if (group.others.size() < most_listed) {
    group.others.push_back(line);
  } else {
    group.others.back() = "    ...\n" + line;
  }
}

std::string json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    const bool plain = letter >= ' ' && letter < 0x7f && letter != '"' && letter != '\\';
    quoted += plain ? std::string(1, static_cast<char>(letter)) : concat("\\u00", hex[letter / 16], hex[letter % 16]);
  }
  return quoted + '"';
}

/// The members "gpus" and "nic".
std::string devices_in_json(const PlannedHost& host, std::size_t local_rank) {
  const RankDevices has = host.devices.empty() ? RankDevices() : host.devices[local_rank];
  std::vector<std::string> gpus;
  gpus.reserve(has.gpus.size());
  for (const auto gpu : has.gpus) gpus.push_back(json_string(host.node->devices->gpus[gpu].label()));
  return concat("\"gpus\": [", join(gpus, ", "),
                "], \"nic\": ", has.nic ? json_string(host.node->devices->nics.at(*has.nic).name) : "null");
}

}  // namespace

std::string draw(const Pool& pool, const Placement& placement) {
  const RankMap& map = placement.map;
  // The pool keeps its nodes in one array, in the order in which they were given.
  std::vector<std::pair<const Node*, std::uint32_t>> in_order;
  in_order.reserve(placement.shares.size());
  for (const Share& share : placement.shares) in_order.emplace_back(pool.find(share.node), in_order.size());
  std::ranges::sort(in_order);

  std::vector<LikeHosts> groups;
  std::map<std::tuple<const Topology*, const Devices*, Bytes>, std::size_t> kinds;
  for (const auto& [node, number] : in_order) {
    PlannedHost host = planned_host(pool, placement, number);
    const auto [kind, fresh] =
        kinds.try_emplace({node->topology.get(), host.devices.empty() ? nullptr : node->devices.get(),
                           encode(host.pus) + encode(placement.shares[number].devices)},
                          groups.size());
    fresh ? groups.push_back({std::move(host)}) : add_alike(groups[kind->second], host);
  }
  std::string text =
      concat(wording::counted(map.size(), "rank"), " on ", wording::counted(map.host_count(), "host"), '\n');
  for (const LikeHosts& group : groups) text += '\n' + draw_group(group);
  return text;
}

// Written as text, since a tree of a million objects would take several times the memory.
std::string to_json(const Pool& pool, const Placement& placement, std::size_t launch_message_bytes) {
  const RankMap& map = placement.map;
  std::vector<std::string> names;
  // The members from "pus" on, each text once.
  std::map<std::string, std::uint32_t> numbers;
  std::vector<const std::string*> endings;
  std::vector<std::uint32_t> ending_of_rank(map.size());
  for (std::uint32_t number = 0; number < map.host_count(); ++number) {
    const PlannedHost host = planned_host(pool, placement, number);
    names.push_back(json_string(host.node->host.name));
    for (std::size_t local = 0; const Rank rank : host.ranks) {
      const std::string pus = host.pus[local].empty() ? "null" : json_string(host.pus[local].to_string());
      const auto [ending, fresh] =
          numbers.try_emplace(concat(pus, ", ", devices_in_json(host, local++)), endings.size());
      if (fresh) endings.push_back(&ending->first);
      ending_of_rank[rank] = ending->second;
    }
  }
  std::string text = "{\"ranks\": [";
  for (Rank rank = 0; rank < map.size(); ++rank) {
    text += concat(rank == 0 ? "\n" : ",\n", "  {\"rank\": ", rank, ", \"host\": ", names[map.host_of(rank)],
                   ", \"pus\": ", *endings[ending_of_rank[rank]], '}');
  }
  text += concat("],\n \"launch_message_bytes\": ", launch_message_bytes, "}\n");
  return text;
}

}  // namespace muster::placement
