// IP addresses and this host's interfaces. Only look_up_host() asks DNS.
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include <cstdint>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster {

/// An IPv4 or IPv6 address with a port.
class Endpoint {
 public:
  /// An IPv4 address that is mapped into IPv6 becomes plain IPv4.
  explicit Endpoint(const sockaddr& address);
  /// "1.2.3.4" or "::1", with port 0.
  static std::optional<Endpoint> parse_host(const std::string& host);
  /// "1.2.3.4:5" or "[::1]:5". Throws otherwise.
  static Endpoint parse(const std::string& text);

  std::string host() const;
  std::string to_string() const;
  /// In network order.
  BytesView host_bytes() const;

  int family() const { return address_.any.sa_family; }
  bool is_ipv6() const { return family() == AF_INET6; }
  std::uint16_t port() const { return ntohs(is_ipv6() ? address_.v6.sin6_port : address_.v4.sin_port); }
  Endpoint with_port(std::uint16_t port) const;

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

/// The addresses of a host's name or numeric address, with port 0 and in the order in which a program would try them.
/// There is at least one. An error has the resolver's own words. It may block for long, so never call it on a loop.
Result<std::vector<Endpoint>> look_up_host(const std::string& name);

struct InterfaceAddress {
  std::string interface;
  Endpoint endpoint;
  /// IFF_LOOPBACK, IFF_RUNNING and so on.
  unsigned flags;

  /// `pattern` is an interface's name, perhaps with wildcards ("ib*"), an address, or a subnet ("10.1.0.0/16").
  /// Throws a usage error for a malformed subnet.
  bool matches(const std::string& pattern) const;
  /// Tries all patterns, so that a malformed one is always found.
  bool matches_any(const std::vector<std::string>& patterns) const;
};

/// For Parameter::check: a list of the patterns that InterfaceAddress::matches() takes.
void check_interface_patterns(std::string_view list);

/// The addresses of the interfaces that are up, but for IPv6's link-local ones, which mean nothing to another host.
std::vector<InterfaceAddress> interface_addresses();

}  // namespace muster
