#include "runtime/head/placement/request.hpp"

#include <algorithm>

#include "framework/hosts/host_identity.hpp"
#include "framework/hosts/host_list.hpp"
#include "framework/hosts/named_hosts.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/head/placement/policy.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::placement {

namespace {

using protocol::HostChoice;

/// Room for a line for each of the most hosts.
constexpr std::size_t host_file_limit = std::size_t{64} << 20;

bool has_no_slots(const Host& host) { return host.slots_are_limit && host.slots == 0; }
bool is_relative(const Host& host) { return is_relative_host(host.name); }

NamedHosts read_hostfiles(const std::vector<std::string>& paths, std::string_view kind) {
  std::vector<Hostfile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back({path, read_lines(path, kind, host_file_limit)});
  return parse_hostfiles(files);
}

Error no_host_in(const std::string& place) {
  return usage_error("expected at least one host with a slot", "list a host, without ^ or a count of 0").at(place);
}

std::vector<Host> usable_hosts(NamedHosts named, const std::string& own_name) {
  if (named.listed.empty()) return {};
  const std::string place = named.listed[0].origin;
  exclude_hosts(named.listed, named.excluded, own_name);
  std::vector<Host> hosts = merge_hosts(named.listed, own_name);
  std::erase_if(hosts, has_no_slots);
  if (hosts.empty()) throw no_host_in(place);
  return hosts;
}

/// Beside a hostfile, --host picks from it, and keeps the file's logins and limits.
void pick_from(const std::vector<Host>& file, std::vector<Host>& picked, bool oversubscribe,
               const std::string& own_name) {
  HostFinder finder(own_name);
  for (std::uint32_t number = 0; number < file.size(); ++number) finder.add(file[number], number);
  for (Host& host : picked) {
    const auto number = is_relative(host) ? std::optional(std::stoul(host.name.substr(2)))
                                          : std::optional<unsigned long>(finder.find(host));
    if (!number || *number >= file.size())
      throw usage_error(concat(host.name, " is not in the hostfile"), "beside a hostfile, --host only picks from it")
          .at(host.origin);
    const Host& listed = file[*number];
    host.name = listed.name;
    if (host.user.empty()) host.user = listed.user;
    host.port = listed.port;
    host.max_slots = listed.slots_are_limit && !oversubscribe ? listed.slots : listed.max_slots;
    if (!host.slots_are_limit) host.origin = listed.origin;
  }
}

RankLines read_rank_lines(const Policy& policy, NamedHosts named, const std::string& own_name) {
  if (policy.program.map.by == "rankfile")
    return parse_rankfile(read_lines(policy.file, "rankfile", host_file_limit), policy.file, own_name);
  if (!policy.file.empty()) named = read_hostfiles({policy.file}, "sequence file");
  exclude_hosts(named.listed, named.excluded, own_name);
  std::erase_if(named.listed, has_no_slots);
  if (!named.listed.empty()) return sequence_of(named.listed, own_name);
  if (!policy.file.empty()) throw no_host_in(policy.file);
  throw usage_error("--map-by seq needs a list of hosts", "give --hostfile FILE, or --map-by seq:file=FILE");
}

HostChoice choose_hosts(const Options& options, const Policy& policy, const std::string& own_name) {
  NamedHosts named = read_hostfiles(options.hostfiles, "hostfile");
  if (!options.hostfiles.empty() && named.listed.empty() && named.excluded.empty())
    throw no_host_in(options.hostfiles[0]);
  NamedHosts picked = parse_host_options(options.hosts);
  named.excluded.insert(named.excluded.end(), picked.excluded.begin(), picked.excluded.end());
  HostChoice choice{.hosts = usable_hosts(named, own_name), .excluded = named.excluded};
  if (!picked.listed.empty()) {
    named.listed = std::move(picked.listed);
    const auto file = std::exchange(choice.hosts, usable_hosts(named, own_name));
    if (!file.empty()) pick_from(file, choice.hosts, policy.program.oversubscribe, own_name);
  }
  if (policy.program.map.by == "rankfile" || policy.program.map.by == "seq") {
    choice.ranks = read_rank_lines(policy, std::move(named), own_name);
    if (choice.hosts.empty() && std::ranges::none_of(choice.ranks.hosts, is_relative))
      choice.hosts = choice.ranks.hosts;
  }
  return choice;
}

bool names_hosts(const Options& options) { return !options.hosts.empty() || !options.hostfiles.empty(); }

Options inheriting(Options own, const Options& first) {
  const auto inherit = [&](auto member) {
    if (own.*member == Options().*member) own.*member = first.*member;
  };
  if (own.map_by.empty() && own.rankfile.empty() && own.per_host == 0) {
    inherit(&Options::map_by);
    inherit(&Options::rankfile);
    inherit(&Options::per_host);
    inherit(&Options::per_host_wraps);
    inherit(&Options::cpus_per_rank);
  }
  if (!names_hosts(own)) {
    inherit(&Options::hosts);
    inherit(&Options::hostfiles);
  }
  inherit(&Options::rank_by);
  inherit(&Options::bind_to);
  inherit(&Options::cpu_list);
  inherit(&Options::oversubscribe);
  inherit(&Options::no_local);
  inherit(&Options::hwthread_cpus);
  return own;
}

/// The hosts that any program names, and whether they are all that the job can use.
std::pair<std::vector<Host>, bool> named_hosts(const protocol::PlacementRequest& request, const std::string& own_name) {
  std::vector<Host> hosts;
  bool complete = !request.choices.empty();
  for (const HostChoice& choice : request.choices) {
    hosts.insert(hosts.end(), choice.hosts.begin(), choice.hosts.end());
    complete = complete && !choice.hosts.empty();
  }
  complete = std::erase_if(hosts, is_relative) == 0 && complete;
  return {request.choices.size() > 1 ? merge_hosts(hosts, own_name) : std::move(hosts), complete};
}

/// A scheduler's slots stay as they are. The counts that the user gave limit each job.
std::vector<Host> filter_allocation(const std::vector<Host>& allocation, const std::vector<Host>& named,
                                    const std::string& own_name) {
  HostFinder finder(own_name);
  for (std::uint32_t number = 0; number < allocation.size(); ++number) finder.add(allocation[number], number);
  std::vector<Host> kept;
  IdSet seen;
  for (const Host& host : named) {
    const auto number = finder.find(host);
    if (!number) throw not_among(host, allocation);
    if (!seen.contains(*number)) kept.push_back(allocation[*number]);
    seen.insert(*number);
  }
  return kept;
}

}  // namespace

protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<Options>& programs) {
  protocol::PlacementRequest request;
  request.programs.reserve(programs.size());
  std::string first_lines;
  for (const Options& typed : programs) {
    const bool is_first = request.programs.empty();
    Options options = is_first ? typed : inheriting(typed, programs[0]);
    options.oversubscribe = options.oversubscribe || (is_first ? registry.parameters().boolean(parameter::oversubscribe)
                                                               : request.programs[0].oversubscribe);
    Policy policy = parse_policy(options, registry);
    const std::string lines = policy.program.map.by == "seq" ? "seq " + policy.file : policy.file;
    if (is_first) first_lines = lines;
    if (names_hosts(typed) || (!lines.empty() && (is_first || lines != first_lines))) {
      if (!is_first && policy.program.map.by == "rankfile")
        throw usage_error("a rankfile places the whole job", "give it, and the hosts, with the first program alone");
      if (!is_first && request.choices.empty()) request.choices.emplace_back();
      policy.program.choice = static_cast<std::uint32_t>(request.choices.size());
      request.choices.push_back(choose_hosts(options, policy, registry.services().host_name));
    }
    request.programs.push_back(std::move(policy.program));
  }
  return request;
}

Error not_among(const Host& host, const std::vector<Host>& hosts) {
  constexpr std::size_t most_shown = 200;
  HostList names;
  for (const Host& other : hosts) names.push_back(other.name);
  const std::string all = names.to_string();
  return usage_error(concat(host.name, " is not among the hosts that this job can use (", all.substr(0, most_shown),
                            all.size() > most_shown ? "...)" : ")"),
                     "name only those hosts, spelled as they are here")
      .at(host.origin);
}

std::vector<Host> allocate(mca::Registry& registry, const protocol::PlacementRequest& request) {
  const std::string& own_name = registry.services().host_name;
  auto [named, complete] = named_hosts(request, own_name);
  if (const auto path = registry.parameters().string(parameter::default_hostfile); named.empty() && !path.empty())
    named = usable_hosts(read_hostfiles({path}, "default hostfile"), own_name);

  const auto ras = registry.select<Ras>();
  std::vector<Host> hosts =
      mca::guarded({Ras::framework, ras.name}, [&, &wanted = named] { return ras.component->allocate(wanted); });
  for (Host& host : hosts) {
    if (host.origin.empty()) host.origin = concat("the ", ras.name, " allocation");
  }
  hosts = complete ? filter_allocation(hosts, named, own_name) : merge_hosts(hosts, own_name);
  if (request.choices.size() == 1) exclude_hosts(hosts, request.choices[0].excluded, own_name);
  if (hosts.empty()) throw usage_error("every host is excluded", "take a ^ out of the list of hosts");
  return hosts;
}

}  // namespace muster::placement
