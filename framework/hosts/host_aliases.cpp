#include "framework/hosts/host_aliases.hpp"

#include <unordered_set>

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/network.hpp"

namespace muster {

namespace {

/// For each short name, how many of the names consist of it and a domain.
std::unordered_map<std::string_view, std::uint32_t> count_long_names(const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, std::uint32_t> counts;
  for (const std::string& name : names) {
    if (short_name(name) != name) ++counts[short_name(name)];
  }
  return counts;
}

/// Keeps the numeric addresses, and the names that share their short name with another name or with this host.
void keep_likely_aliases(std::vector<std::string>& names, const std::string& own_name) {
  std::unordered_map<std::string, std::uint32_t> alike{{std::string(short_name(own_name)), 1}};
  for (const std::string& name : names) {
    if (short_name(name) != name) ++alike[std::string(short_name(name))];
  }
  for (const std::string& name : names) {
    if (const auto found = alike.find(name); found != alike.end()) ++found->second;
  }
  std::erase_if(names, [&](const std::string& name) {
    const auto found = alike.find(std::string(short_name(name)));
    return (found == alike.end() || found->second < 2) && !Endpoint::parse_host(name);
  });
}

}  // namespace

void HostAliases::unify(std::vector<Host>& hosts) {
  const ThisHost own(services_);
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  for (const Host& host : hosts) {
    const bool needs_no_look_up =
        host.port != 0 || is_relative_host(host.name) || own.is(host.name) || spellings_.contains(host.name);
    if (!needs_no_look_up && seen.insert(host.name).second) names.push_back(host.name);
  }
  if (names.size() > most_look_ups) keep_likely_aliases(names, services_.host_name);
  const auto records = services_.look_up_hosts && !names.empty() ? services_.look_up_hosts(names)
                                                                 : std::vector<mca::HostRecord>(names.size());
  auto long_names = count_long_names(names);
  for (std::size_t at = 0; at < names.size(); ++at)
    add_name(names[at], records[at], long_names[short_name(names[at])] <= 1);
  for (Host& host : hosts) {
    if (host.port == 0) host.name = spelling_of(host.name);
  }
}

void HostAliases::add_name(const std::string& name, const mca::HostRecord& record, bool is_unambiguous) {
  if (record.is_this_host) return services_.host_aliases.push_back(name);
  std::string& spelling = spellings_[name] = name;
  const bool is_known = !record.addresses.empty();
  if (is_unambiguous) {
    // A short and a long name count as one host, unless the name service knows both: then their addresses decide.
    const auto& [namesake, is_namesake_known] =
        by_short_name_.try_emplace(std::string(short_name(name)), name, is_known).first->second;
    const bool is_short_and_long = namesake == short_name(name) || name == short_name(namesake);
    if (is_short_and_long && (!is_known || !is_namesake_known)) spelling = spelling_of(namesake);
  }
  const std::set addresses(record.addresses.begin(), record.addresses.end());
  for (const std::string& address : addresses) {
    const auto& [other, other_addresses] = by_address_.try_emplace(address, name, addresses).first->second;
    if (other != name &&
        (std::ranges::includes(other_addresses, addresses) || std::ranges::includes(addresses, other_addresses)))
      spelling = spelling_of(other);
  }
  if (spelling != name) services_.host_spellings[name] = spelling;
}

std::string HostAliases::spelling_of(const std::string& name) const {
  const auto found = spellings_.find(name);
  return found != spellings_.end() ? found->second : name;
}

void respell_as_in(const std::vector<std::string>& members, std::vector<Host>& hosts, mca::Services& services) {
  const std::unordered_set<std::string_view> known(members.begin(), members.end());
  const auto is_new = [&known](const Host& host) { return host.port == 0 && !known.contains(host.name); };
  if (std::ranges::none_of(hosts, is_new)) return;
  std::vector<Host> all;
  all.reserve(members.size() + hosts.size());
  for (const std::string& name : members) all.push_back({.name = name});
  all.insert(all.end(), hosts.begin(), hosts.end());
  HostAliases(services).unify(all);
  std::unordered_set<std::string_view> ambiguous;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (all[at].name != members[at]) ambiguous.insert(all[at].name);
  }
  for (std::size_t at = 0; at < hosts.size(); ++at) {
    const std::string& spelling = all[members.size() + at].name;
    if (!is_new(hosts[at]) || ambiguous.contains(spelling)) continue;
    const bool is_own_alias = std::ranges::count(services.host_aliases, hosts[at].name) > 0;
    hosts[at].name = is_own_alias ? services.host_name : spelling;
  }
}

void note_own_long_name(const std::vector<Host>& allocation, mca::Services& services) {
  const ThisHost own(services);
  const Host* found = nullptr;
  for (const Host& host : allocation) {
    if (own.is(host.name)) return;
    if (short_name(host.name) != services.host_name) continue;
    if (found != nullptr && found->name != host.name) return;
    found = &host;
  }
  if (found != nullptr) services.host_aliases.push_back(found->name);
}

}  // namespace muster
