// The UDP sockets on which workers find a head, by its address or on a multicast group.
#pragma once

#include <muster/descriptor.hpp>
#include <optional>
#include <vector>

#include "framework/toolbox/network.hpp"
#include "runtime/cli/options/command_line.hpp"

namespace muster::cli {

struct Datagram {
  Bytes bytes;
  /// Kept as received, since an IPv6 socket answers an IPv4 sender only by its mapped address.
  sockaddr_in6 sender{};

  std::string sender_host() const { return Endpoint(reinterpret_cast<const sockaddr&>(sender)).host(); }
};

std::optional<Datagram> receive_datagram(const Descriptor& socket);
void answer_datagram(const Descriptor& socket, const Datagram& received, BytesView answer);

/// The head's socket. Throws a usage error for a bad group or interface.
Descriptor open_discovery_socket(const JoinOptions& joining);

/// A worker's socket for one of the head's addresses, or for the group.
class WorkerSocket {
 public:
  /// Blocks while it looks up the head's name, for at most `limit` unless that is 0.
  static std::vector<WorkerSocket> open_all(const JoinOptions& joining, Duration limit);

  /// A datagram to a group goes out on each chosen interface. What cannot be sent is lost, as any datagram may be.
  void send(BytesView bytes);
  const Descriptor& descriptor() const { return socket_; }

 private:
  WorkerSocket(Endpoint target, std::string interface);

  Endpoint target_;
  std::string interface_;
  Descriptor socket_;
};

}  // namespace muster::cli
