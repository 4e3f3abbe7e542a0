#include "test/unit/placing.hpp"

#include <sys/mman.h>

#include <map>

#include "framework/hosts/host_identity.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/head/placement/plan.hpp"

namespace muster::test::placing_tests {

using parsing::PlacementOptions;
using placement::Placement;

TextInMemory::TextInMemory(std::string_view text) : file_(::memfd_create("text", MFD_CLOEXEC)) {
  CHECK(::write(file_.get(), text.data(), text.size()) == std::ssize(text));
}

protocol::PlacementRequest Placing::request(const std::string& line) {
  const std::map<std::string, std::string PlacementOptions::*> texts{{"--map-by", &PlacementOptions::map_by},
                                                                     {"--rank-by", &PlacementOptions::rank_by},
                                                                     {"--bind-to", &PlacementOptions::bind_to},
                                                                     {"--cpu-list", &PlacementOptions::cpu_list},
                                                                     {"--rankfile", &PlacementOptions::rankfile}};
  const std::map<std::string, bool PlacementOptions::*> flags{
      {"--oversubscribe", &PlacementOptions::oversubscribe},
      {"--nolocal", &PlacementOptions::no_local},
      {"--use-hwthread-cpus", &PlacementOptions::hwthread_cpus}};
  std::vector<PlacementOptions> programs(1);
  const auto words = split_words(line);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    PlacementOptions& options = programs.back();
    if (word == ":") {
      programs.emplace_back();
    } else if (word == "-n" || word == "-N") {
      (word == "-n" ? options.count : options.per_host) = static_cast<std::uint32_t>(std::stoul(words.at(++at)));
    } else if (word == "-H" || word == "-f") {
      (word == "-H" ? options.hosts : options.hostfiles).push_back(words.at(++at));
    } else if (word == "--gpus-per-rank") {
      options.gpus_per_rank = std::stoul(words.at(++at));
    } else if (flags.contains(word)) {
      options.*flags.at(word) = true;
    } else {
      options.*texts.at(word) = words.at(++at);
    }
  }
  return decode<protocol::PlacementRequest>(encode(parsing::make_request(registry, programs)));
}

void Placing::start(const std::string& line, const std::string& topology) {
  std::uint32_t next = 1;
  for (Host& host : placement::allocate(registry, request(line))) {
    const std::uint32_t node = ThisHost(services).is(host.name) ? 0 : next++;
    nodes_.insert(node);
    pool.add(node, std::move(host), node == 0);
  }
  topology_ = topology;
}

placement::Pool::Outcome Placing::try_place(const std::string& line) {
  const auto job = request(line);
  if (const auto missing = pool.missing_info(job); missing != placement::MissingInfo::nothing) {
    const Bytes topology = parsing::read_topology(registry, topology_);
    const auto cores = static_cast<std::uint32_t>(decode_topology(topology).at(Level::core).size());
    if (missing == placement::MissingInfo::cores_and_memory) {
      pool.set_cores(nodes_, cores);
    } else {
      pool.set_topology(nodes_, topology);
    }
  }
  CHECK(pool.missing_info(job) == placement::MissingInfo::nothing);
  auto outcome = pool.place(registry, job);
  if (!outcome.needs_topologies) return outcome;
  pool.set_topology(nodes_, parsing::read_topology(registry, topology_));
  return pool.place(registry, job);
}

Placement Placing::place(const std::string& line) {
  auto outcome = try_place(line);
  if (!outcome.placement) throw Failure{concat(line, " waits: ", outcome.obstacle)};
  return std::move(*outcome.placement);
}

Placement Placing::run(const std::string& line) {
  Placement placement = place(line);
  pool.hold(placement);
  return placement;
}

std::vector<std::string> Placing::ranks_of(const Placement& placement) const {
  const auto map = decode<RankMap>(encode(placement.map));
  CHECK_EQUAL(map.host_count(), placement.nodes.size());
  std::vector<std::string> ranks(map.size());
  for (std::uint32_t host = 0; host < map.host_count(); ++host) {
    const auto bindings = map.bindings_on(host);
    auto binding = bindings.begin();
    for (const Rank rank : map.ranks_on(host)) {
      CHECK(map.host_of(rank) == host && ranks[rank].empty());
      const auto& [kind, pus] = *binding++;
      const char* otherwise = kind == Binding::Kind::none ? "none" : "*";
      ranks[rank] = concat(pool.find(placement.nodes[host])->host.name, ':', pus.empty() ? otherwise : pus.to_string());
    }
  }
  return ranks;
}

protocol::client::Plan Placing::plan(const std::string& line) {
  return decode<protocol::client::Plan>(encode(placement::plan_of(pool, place(line))));
}

std::string placed(const std::string& line, const std::string& topology) {
  Placing placing;
  placing.start(line, topology);
  return placing.show(placing.place(line));
}

std::string hosts_placed(const std::string& line, const std::string& topology) {
  std::string hosts;
  for (const std::string& rank : split(placed(line, topology), ' ')) hosts += rank.substr(0, rank.rfind(':'));
  return hosts;
}

std::string refusal_of(const std::string& line, const std::string& topology) {
  const Error error = ERROR_OF(placed(line, topology));
  CHECK_EQUAL(error.status(), status::usage);
  return concat(error.what(), "; ", error.remedy());
}

}  // namespace muster::test::placing_tests
