// IP addresses and this host's interfaces, for the transports that use them. Nothing here asks DNS.
#pragma once

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <optional>
#include <vector>

namespace muster {

namespace detail {
template <class Number>
bool parse_whole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}
}  // namespace detail

/// An IPv4 or IPv6 address with a port.
class Endpoint {
 public:
  /// An IPv4 address that is mapped into IPv6 becomes plain IPv4.
  explicit Endpoint(const sockaddr& address) {
    std::memcpy(&address_, &address, address.sa_family == AF_INET6 ? sizeof address_.v6 : sizeof address_.v4);
    if (is_ipv6() && IN6_IS_ADDR_V4MAPPED(&address_.v6.sin6_addr)) {
      address_.v4 = sockaddr_in{AF_INET, address_.v6.sin6_port, {address_.v6.sin6_addr.s6_addr32[3]}, {}};
    }
  }

  /// "1.2.3.4" or "::1", with port 0.
  static std::optional<Endpoint> parse_host(const std::string& host) {
    Storage parsed{};
    const bool ipv6 = host.find(':') != std::string::npos;
    parsed.any.sa_family = ipv6 ? AF_INET6 : AF_INET;
    void* bytes = ipv6 ? static_cast<void*>(&parsed.v6.sin6_addr) : &parsed.v4.sin_addr;
    if (::inet_pton(parsed.any.sa_family, host.c_str(), bytes) != 1) return std::nullopt;
    return Endpoint(parsed.any);
  }

  /// "1.2.3.4:5" or "[::1]:5". Throws otherwise.
  static Endpoint parse(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    const std::string host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    const auto parsed = parse_host(bracketed ? host.substr(1, host.size() - 2) : host);
    std::uint16_t port = 0;
    if (!parsed || (host.find(':') != std::string::npos) != bracketed ||
        !detail::parse_whole(text.substr(colon + 1), port)) {
      throw Error(concat("'", text, "' is not a numeric address with a port"));
    }
    return parsed->with_port(port);
  }

  std::string host() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return ::inet_ntop(family(), host_bytes().data(), text.data(), text.size());
  }
  std::string to_string() const { return is_ipv6() ? concat('[', host(), "]:", port()) : concat(host(), ':', port()); }

  int family() const { return address_.any.sa_family; }
  bool is_ipv6() const { return family() == AF_INET6; }
  std::uint16_t port() const { return ntohs(is_ipv6() ? address_.v6.sin6_port : address_.v4.sin_port); }
  Endpoint with_port(std::uint16_t port) const {
    Endpoint other = *this;
    (is_ipv6() ? other.address_.v6.sin6_port : other.address_.v4.sin_port) = htons(port);
    return other;
  }

  /// In network order.
  BytesView host_bytes() const {
    if (is_ipv6()) return {reinterpret_cast<const char*>(&address_.v6.sin6_addr), sizeof(in6_addr)};
    return {reinterpret_cast<const char*>(&address_.v4.sin_addr), sizeof(in_addr)};
  }
  sockaddr* get() { return &address_.any; }
  socklen_t size() const { return is_ipv6() ? sizeof address_.v6 : sizeof address_.v4; }

 private:
  union Storage {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  };
  Storage address_{};
};

struct InterfaceAddress {
  std::string interface;
  Endpoint endpoint;
  /// IFF_LOOPBACK, IFF_RUNNING and so on.
  unsigned flags;

  /// `pattern` is an interface's name, perhaps with wildcards ("ib*"), an address, or a subnet ("10.1.0.0/16").
  /// Throws a usage error for a malformed subnet.
  bool matches(const std::string& pattern) const {
    const std::size_t slash = pattern.find('/');
    const auto subnet = Endpoint::parse_host(pattern.substr(0, slash));
    if (!subnet && slash == std::string::npos) return ::fnmatch(pattern.c_str(), interface.c_str(), 0) == 0;

    const std::size_t all_bits = subnet ? subnet->host_bytes().size() * 8 : 0;
    std::size_t bits = all_bits;
    if (!subnet || (slash != std::string::npos && !detail::parse_whole(pattern.substr(slash + 1), bits)) ||
        bits > all_bits) {
      throw usage_error(concat("'", pattern, "' is not a subnet"), "Write it like 10.1.0.0/16 or fd00::/64.");
    }
    if (subnet->family() != endpoint.family()) return false;
    for (std::size_t bit = 0; bit < bits; ++bit) {
      if (((subnet->host_bytes()[bit / 8] ^ endpoint.host_bytes()[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }

  bool matches_any(const std::vector<std::string>& patterns) const {
    // Tries them all, so that a malformed one is always found.
    return std::count_if(patterns.begin(), patterns.end(), [this](const auto& each) { return matches(each); }) > 0;
  }
};

/// The addresses of the interfaces that are up, but for IPv6's link-local ones, which mean nothing to another host.
inline std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw os_error("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* address = entry->ifa_addr;
    if (address == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    if (address->sa_family == AF_INET ||
        (address->sa_family == AF_INET6 &&
         !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr))) {
      found.push_back({entry->ifa_name, Endpoint(*address), entry->ifa_flags});
    }
  }
  return found;
}

}  // namespace muster
