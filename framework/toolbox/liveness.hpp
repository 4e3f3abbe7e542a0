// Extensions by which a transport finds that a peer's host is out of reach, with no help from the peer's process.
//
// A rank may compute or be stopped for any length of time, so it cannot be asked for heartbeats as a daemon is. Its
// host's kernel or network adapter answers all the same.
#pragma once

#include <muster/loop.hpp>
#include <string>

namespace muster {

/// An extension of a transport.
class Liveness : public Interface {
 public:
  static constexpr const char* extension_name = "muster.liveness.1";

  /// Call it once, before listen() and connect(). Connects and connections then fail when the peer's host has not
  /// answered for about `timeout`, and outlast an outage of four fifths of that.
  virtual void watch_hosts(Duration timeout) = 0;
};

/// An extension of a connection that was accepted under Liveness, and so does not know where its peer listens.
class ReturnAddress : public Interface {
 public:
  static constexpr const char* extension_name = "muster.return_address.1";

  /// Any address of the peer's listener on this transport.
  virtual void peer_listens_at(const std::string& address) = 0;
};

}  // namespace muster
