// How to reach a peer.
#pragma once

#include <string>
#include <vector>

namespace muster::link {

struct Address {
  std::string transport;
  /// As that transport's connect() takes it. For a tunnel: "IN,OUT", two descriptors that it duplicates.
  std::string address;
};

/// The addresses of one transport are adjacent, the best first; the transports are in falling priority.
using Contact = std::vector<Address>;

/// The address of a tunnel: a link on a launch agent's own streams, which cannot be dialled a second time.
Address tunnel_on(int in, int out);
bool is_tunnel(const std::string& transport);

/// The addresses of the transport of lowest priority, which is the likeliest to work.
Contact fallback_of(const Contact& contact);

/// The addresses of what a user wrote: "HOST:PORT", "1.2.3.4:PORT" or "[::1]:PORT". A name is looked up, which
/// blocks, so call this before the loop runs. Throws a usage error.
Contact resolve_contact(const std::string& host_and_port);

}  // namespace muster::link
