// Tagged messages between two ranks. They are sent at once, on credit, and wait at the receiver for a buffer.
#pragma once

#include <list>
#include <map>

#include "runtime/library/messaging/peers.hpp"
#include "runtime/library/progress/promise.hpp"

namespace muster::library {

class Channels {
 public:
  Channels(Driver& driver, Peers& peers, Directory& directory, std::size_t limit)
      : driver_(driver), peers_(peers), directory_(directory), limit_(limit) {}

  /// Whether send() would take a message, if only to fail it.
  bool has_room(Rank to) const;
  /// Null if there is no room.
  std::shared_ptr<Promise> send(Rank to, Tag tag, BytesView data);
  std::shared_ptr<Promise> receive(Rank from, Tag tag, std::span<char> buffer);

  void arrive(Rank from, Tag tag, Buffer data);
  void credit(Rank from, Credit credit);
  void peer_gone(Rank rank, const Error& why);
  /// Cancels all receives.
  void close();

 private:
  class Receive;
  struct Early {
    Rank from;
    Buffer data;
  };
  struct Account {
    /// Sent to the peer, and not known to be received.
    std::size_t in_flight = 0;
    /// Received from the peer, which has not been told.
    std::size_t owed = 0;
  };
  struct Sent {
    Rank to;
    std::shared_ptr<Promise> promise;
  };

  void take(Receive& receive, Rank from, const Buffer& data);
  void fail_receives(const std::function<bool(const Receive&)>& which, const Error& why);
  void returned(Sent sent);
  void settle();

  Driver& driver_;
  Peers& peers_;
  Directory& directory_;
  std::size_t limit_;
  std::map<Tag, std::list<std::shared_ptr<Receive>>> posted_;
  std::map<Tag, std::list<Early>> early_;
  std::map<Rank, Account> accounts_;
  /// The sends whose buffers the links have let go of.
  std::vector<Sent> returned_;
  Handle settling_;
  bool sending_ = false;
};

}  // namespace muster::library
