// Listening on TCP, and choosing the addresses to tell peers.
#pragma once

#include <muster/transport.hpp>

#include "framework/toolbox/network.hpp"

namespace muster::tcp {

struct ListenOptions {
  /// Interfaces and subnets. An empty list includes all.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  /// "FIRST-LAST" or one port. If empty, the kernel chooses.
  std::string port_range;
};

/// The first port and the last; zeros for empty text. Throws a usage error.
std::pair<std::uint16_t, std::uint16_t> parse_port_range(std::string_view text);

/// Non-blocking, and without Nagle's delay. Empty, with errno set, if there is none to be had.
Descriptor open_socket(int family);

void set_option(const Descriptor& socket, int level, int name, int value);

using SocketHandler = std::function<void(Descriptor socket, const Endpoint& peer)>;

std::unique_ptr<Listener> listen(Context& context, const ListenOptions& options, SocketHandler on_accept);

}  // namespace muster::tcp
