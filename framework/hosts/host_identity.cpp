#include "framework/hosts/host_identity.hpp"

#include <strings.h>

#include <algorithm>
#include <muster/rmaps.hpp>
#include <set>

namespace muster {

namespace {

/// A host that is named several times has one slot for each time that gives no count.
std::uint32_t counted_slots(const Host& host) { return host.slots_are_limit ? host.slots : std::max(host.slots, 1U); }

void add_up(Host& host, const Host& again) {
  if (!host.user.empty() && !again.user.empty() && host.user != again.user) {
    throw usage_error(concat("expected one user for ", host.name, ", but found ", host.user, " and ", again.user))
        .at(again.origin);
  }
  if (host.user.empty()) host.user = again.user;
  const auto most = [](const Host& one) { return std::max(one.max_slots, counted_slots(one)); };
  if (host.max_slots > 0 || again.max_slots > 0) host.max_slots = std::min(most(host) + most(again), max_ranks);
  host.slots = std::min(counted_slots(host) + counted_slots(again), max_ranks);
  host.slots_are_limit = host.slots_are_limit || again.slots_are_limit;
}

}  // namespace

bool ThisHost::is(const std::string& name) const {
  const auto is_spelled = [&name](std::string_view other) {
    return name.size() == other.size() && ::strncasecmp(name.data(), other.data(), name.size()) == 0;
  };
  return is_spelled("localhost") || is_spelled("127.0.0.1") || is_spelled("::1") || is_spelled(name_) ||
         is_spelled(short_name(name_)) || std::ranges::any_of(aliases_, is_spelled);
}

std::string_view short_name(std::string_view name) {
  const bool is_address =
      name.find_first_not_of("0123456789.") == std::string_view::npos || name.find(':') < name.size();
  return is_address ? name : name.substr(0, name.find('.'));
}

std::string HostFinder::key_of(const Host& host) const {
  return host.port != 0 ? concat(host.name, ' ', host.port) : own_.is(host.name) ? "" : host.name;
}

std::uint32_t HostFinder::add(const Host& host, std::uint32_t number) {
  if (host.port != 0) with_any_port_.try_emplace(host.name, number);
  const auto [known, is_new] = exact_.try_emplace(key_of(host), number);
  if (const auto name = short_name(host.name); is_new && name != host.name) {
    if (const auto [entry, is_first] = by_short_name_.try_emplace(std::string(name), number); !is_first)
      entry->second.reset();
  }
  return known->second;
}

std::optional<std::uint32_t> HostFinder::find(const Host& host) const {
  if (const auto found = exact_.find(key_of(host)); found != exact_.end()) return found->second;
  const auto& others = host.port == 0 ? with_any_port_ : exact_;
  if (const auto found = others.find(host.name); found != others.end()) return found->second;
  if (const auto name = short_name(host.name); name != host.name && !by_short_name_.contains(std::string(name))) {
    const auto found = exact_.find(key_of({.name = std::string(name), .port = host.port}));
    return found != exact_.end() ? std::optional(found->second) : std::nullopt;
  }
  const auto found = by_short_name_.find(host.name);
  return found != by_short_name_.end() ? found->second : std::nullopt;
}

std::vector<Host> merge_hosts(const std::vector<Host>& listed, const ThisHost& own) {
  HostFinder finder(own);
  std::vector<Host> hosts;
  for (const Host& host : listed) {
    const std::uint32_t number = finder.add(host, static_cast<std::uint32_t>(hosts.size()));
    if (number == hosts.size()) {
      hosts.push_back(host);
    } else {
      add_up(hosts[number], host);
    }
  }
  return hosts;
}

void exclude_hosts(std::vector<Host>& hosts, const std::vector<std::string>& names, const ThisHost& own) {
  if (names.empty()) return;
  HostFinder listed(own);
  for (std::uint32_t number = 0; number < hosts.size(); ++number) listed.add({.name = hosts[number].name}, number);
  std::set<std::optional<std::uint32_t>> excluded;
  std::set<std::string_view> ambiguous;
  for (const std::string& name : names) {
    if (const auto number = listed.find({.name = name})) {
      excluded.insert(number);
    } else {
      ambiguous.insert(name);
    }
  }
  std::erase_if(hosts, [&](const Host& host) {
    return excluded.contains(listed.find({.name = host.name})) || ambiguous.contains(short_name(host.name));
  });
}

}  // namespace muster
