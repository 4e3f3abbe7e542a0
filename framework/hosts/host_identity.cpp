#include "framework/hosts/host_identity.hpp"

#include <strings.h>

#include <algorithm>
#include <muster/rmaps.hpp>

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

bool is_this_host(const std::string& name, const std::string& own_name) {
  const auto is = [&name](std::string_view other) {
    return name.size() == other.size() && ::strncasecmp(name.data(), other.data(), name.size()) == 0;
  };
  return is("localhost") || is("127.0.0.1") || is("::1") || is(own_name) ||
         is(std::string_view(own_name).substr(0, own_name.find('.')));
}

std::string HostFinder::key_of(const Host& host) const {
  return host.port != 0 ? concat(host.name, ' ', host.port) : is_this_host(host.name, own_name_) ? "" : host.name;
}

std::uint32_t HostFinder::add(const Host& host, std::uint32_t number) {
  if (host.port != 0) with_any_port_.try_emplace(host.name, number);
  return exact_.try_emplace(key_of(host), number).first->second;
}

std::optional<std::uint32_t> HostFinder::find(const Host& host) const {
  if (const auto found = exact_.find(key_of(host)); found != exact_.end()) return found->second;
  const auto& others = host.port == 0 ? with_any_port_ : exact_;
  if (const auto found = others.find(host.name); found != others.end()) return found->second;
  return std::nullopt;
}

std::vector<Host> merge_hosts(const std::vector<Host>& listed, const std::string& own_name) {
  HostFinder finder(own_name);
  std::vector<Host> hosts;
  for (const Host& host : listed) {
    const std::uint32_t number = finder.add(host, static_cast<std::uint32_t>(hosts.size()));
    number == hosts.size() ? hosts.push_back(host) : add_up(hosts[number], host);
  }
  return hosts;
}

void exclude_hosts(std::vector<Host>& hosts, const std::vector<std::string>& names, const std::string& own_name) {
  if (names.empty()) return;
  HostFinder excluded(own_name);
  for (const std::string& name : names) excluded.add({.name = name}, 0);
  std::erase_if(hosts, [&](const Host& host) { return excluded.find(host).has_value(); });
}

}  // namespace muster
