#include "runtime/parsing/host_choice.hpp"

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parsing/binding_cycle.hpp"
#include "runtime/parsing/map_words.hpp"

namespace muster::parsing {

namespace {

/// In bytes. It leaves room for a line for each of `max_hosts` hosts.
constexpr std::size_t host_file_limit = std::size_t{64} << 20;

bool has_no_slots(const Host& host) { return host.slots_are_limit && host.slots == 0; }
bool is_relative(const Host& host) { return is_relative_host(host.name); }

Error no_host_in(const std::string& place) {
  return usage_error("expected at least one host with a slot", "list a host, without ^ or a count of 0").at(place);
}

/// Beside a hostfile, --host picks from it, and keeps the file's logins and limits.
void pick_from(const std::vector<Host>& file, std::vector<Host>& picked, bool oversubscribe, const ThisHost& own) {
  HostFinder finder(own);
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

void add_bindings(protocol::HostChoice& choice, const NamedHosts& named, const PlacementOptions& options) {
  for (const auto& [position, text] : named.bindings) {
    try {
      const auto cycle = parse_cycle(text, is_object_count(options.map_by) ? options.map_by : "");
      const protocol::BindingCycle whole_host{{Level::host}, {Level::host}};
      choice.bindings.emplace_back(named.listed[position], cycle.value_or(whole_host));
    } catch (const Error& error) {
      throw error.at(named.listed[position].origin);
    }
  }
}

}  // namespace

Error misplaced_binding(const Host& host) {
  return usage_error("binding= holds only in a job's own hostfile",
                     "give the job this file with --hostfile, or --binding")
      .at(host.origin);
}

NamedHosts HostChooser::read(const std::vector<std::string>& paths, std::string_view kind) {
  std::vector<Hostfile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back({path, read_lines(path, kind, host_file_limit)});
  NamedHosts named = parse_hostfiles(files);
  aliases_.unify(named.listed);
  return named;
}

std::vector<Host> HostChooser::read_hostfile(const std::string& path, std::string_view kind) {
  NamedHosts named = read({path}, kind);
  if (!named.bindings.empty()) throw misplaced_binding(named.listed[named.bindings.begin()->first]);
  return usable_hosts(std::move(named));
}

std::vector<Host> HostChooser::usable_hosts(NamedHosts named) const {
  if (named.listed.empty()) return {};
  const std::string place = named.listed[0].origin;
  exclude_hosts(named.listed, named.excluded, own());
  std::vector<Host> hosts = merge_hosts(named.listed, own());
  if (dialect_.counts_lines && !named.has_counts && hosts.size() < named.listed.size()) {
    for (Host& host : hosts) host.slots = std::max(host.slots, 1U);
  }
  std::erase_if(hosts, has_no_slots);
  if (hosts.empty()) throw no_host_in(place);
  return hosts;
}

RankLines HostChooser::read_rank_lines(const Policy& policy, NamedHosts named) {
  if (policy.program.lines_give_cpus()) {
    RankLines ranks =
        parse_rankfile(read_lines(policy.file, map_word::rankfile.text, host_file_limit), policy.file, own());
    aliases_.unify(ranks.hosts);
    return ranks;
  }
  if (!policy.file.empty()) named = read({policy.file}, "sequence file");
  exclude_hosts(named.listed, named.excluded, own());
  std::erase_if(named.listed, has_no_slots);
  if (!named.listed.empty()) return sequence_of(named.listed, own());
  if (!policy.file.empty()) throw no_host_in(policy.file);
  throw usage_error("--map-by seq needs a list of hosts", "give --hostfile FILE, or --map-by seq:file=FILE");
}

std::vector<Host> HostChooser::turns_of(NamedHosts named) const {
  exclude_hosts(named.listed, named.excluded, own());
  std::erase_if(named.listed, has_no_slots);
  std::vector<Host> turns;
  for (Host& host : named.listed) {
    host.slots = std::max(host.slots, 1U);
    if (!turns.empty() && turns.back().name == host.name && turns.back().port == host.port) {
      turns.back().slots = std::min(turns.back().slots + host.slots, max_ranks);
    } else {
      turns.push_back(std::move(host));
    }
  }
  return turns;
}

protocol::HostChoice HostChooser::choose(const PlacementOptions& options, const Policy& policy) {
  NamedHosts named = read(options.hostfiles, "hostfile");
  if (!options.hostfiles.empty() && named.listed.empty() && named.excluded.empty())
    throw no_host_in(options.hostfiles[0]);
  NamedHosts picked = parse_host_options(options.hosts);
  aliases_.unify(picked.listed);
  named.excluded.insert(named.excluded.end(), picked.excluded.begin(), picked.excluded.end());
  std::vector<Host> excluded;
  excluded.reserve(named.excluded.size());
  for (const std::string& name : named.excluded) excluded.push_back({.name = name});
  aliases_.unify(excluded);
  // An allocation or a DVM may know an excluded host by the name that was typed, or by the unified one.
  for (const Host& host : excluded) named.excluded.push_back(host.name);
  protocol::HostChoice choice{.hosts = usable_hosts(named), .excluded = named.excluded};
  add_bindings(choice, named, options);
  if (!picked.listed.empty()) {
    named.listed = std::move(picked.listed);
    const auto file = std::exchange(choice.hosts, usable_hosts(named));
    if (!file.empty()) pick_from(file, choice.hosts, policy.program.oversubscribe, own());
  }
  // The excluded hosts are already gone from `hosts`. If the head excluded them again, a short name could match the
  // long name of another host.
  if (!choice.hosts.empty() && std::ranges::none_of(choice.hosts, is_relative)) choice.excluded.clear();
  if (dialect_.takes_turns) choice.turns = turns_of(named);
  if (policy.reads_lines()) {
    choice.ranks = read_rank_lines(policy, std::move(named));
    if (choice.hosts.empty() && std::ranges::none_of(choice.ranks.hosts, is_relative))
      choice.hosts = merge_hosts(choice.ranks.hosts, own());
  }
  return choice;
}

}  // namespace muster::parsing
