#include "framework/toolbox/network.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <muster/error.hpp>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

bool share_leading_bits(BytesView one, BytesView other, std::size_t bits) {
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((one[bit / 8] ^ other[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool means_something_elsewhere(const sockaddr& address) {
  if (address.sa_family != AF_INET6) return address.sa_family == AF_INET;
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
}

}  // namespace

Endpoint::Endpoint(const sockaddr& address) {
  std::memcpy(&address_, &address, address.sa_family == AF_INET6 ? sizeof address_.v6 : sizeof address_.v4);
  if (is_ipv6() && IN6_IS_ADDR_V4MAPPED(&address_.v6.sin6_addr))
    address_.v4 = sockaddr_in{AF_INET, address_.v6.sin6_port, {address_.v6.sin6_addr.s6_addr32[3]}, {}};
}

std::optional<Endpoint> Endpoint::parse_host(const std::string& host) {
  Storage parsed{};
  const bool ipv6 = host.find(':') != std::string::npos;
  parsed.any.sa_family = ipv6 ? AF_INET6 : AF_INET;
  void* bytes = ipv6 ? static_cast<void*>(&parsed.v6.sin6_addr) : &parsed.v4.sin_addr;
  if (::inet_pton(parsed.any.sa_family, host.c_str(), bytes) != 1) return std::nullopt;
  return Endpoint(parsed.any);
}

Endpoint Endpoint::parse(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const auto parsed = parse_host(bracketed ? host.substr(1, host.size() - 2) : host);
  const auto port = whole_number<std::uint16_t>(text.substr(colon + 1));
  if (!parsed || !port || (host.find(':') != std::string::npos) != bracketed)
    throw Error(concat("'", text, "' is not a numeric address with a port"));
  return parsed->with_port(*port);
}

std::string Endpoint::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(family(), host_bytes().data(), text.data(), text.size());
}

std::string Endpoint::to_string() const {
  return is_ipv6() ? concat('[', host(), "]:", port()) : concat(host(), ':', port());
}

BytesView Endpoint::host_bytes() const {
  if (is_ipv6()) return {reinterpret_cast<const char*>(&address_.v6.sin6_addr), sizeof(in6_addr)};
  return {reinterpret_cast<const char*>(&address_.v4.sin_addr), sizeof(in_addr)};
}

Endpoint Endpoint::with_port(std::uint16_t port) const {
  Endpoint other = *this;
  if (is_ipv6()) {
    other.address_.v6.sin6_port = htons(port);
  } else {
    other.address_.v4.sin_port = htons(port);
  }
  return other;
}

Result<std::vector<Endpoint>> look_up_host(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int failure = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); failure != 0)
    return Error(::gai_strerror(failure));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<Endpoint> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) found.emplace_back(*entry->ai_addr);
  return found;
}

bool InterfaceAddress::matches(const std::string& pattern) const {
  const std::size_t slash = pattern.find('/');
  const auto subnet = Endpoint::parse_host(pattern.substr(0, slash));
  if (!subnet && slash == std::string::npos) return ::fnmatch(pattern.c_str(), interface.c_str(), 0) == 0;

  const std::size_t all_bits = subnet ? subnet->host_bytes().size() * 8 : 0;
  const auto bits = slash == std::string::npos ? all_bits : whole_number<std::size_t>(pattern.substr(slash + 1));
  if (!subnet || !bits || *bits > all_bits)
    throw usage_error(concat("'", pattern, "' is not a subnet"), "write it like 10.1.0.0/16 or fd00::/64");
  return subnet->family() == endpoint.family() &&
         share_leading_bits(subnet->host_bytes(), endpoint.host_bytes(), *bits);
}

bool InterfaceAddress::matches_any(const std::vector<std::string>& patterns) const {
  return std::ranges::count_if(patterns, [this](const auto& each) { return matches(each); }) > 0;
}

void check_interface_patterns(std::string_view list) {
  const InterfaceAddress any{"", Endpoint::parse("0.0.0.0:0"), 0};
  any.matches_any(split(list, ','));
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw os_error("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && (entry->ifa_flags & IFF_UP) != 0 && means_something_elsewhere(*entry->ifa_addr))
      found.push_back({entry->ifa_name, Endpoint(*entry->ifa_addr), entry->ifa_flags});
  }
  return found;
}

}  // namespace muster
