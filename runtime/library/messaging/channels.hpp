// Tagged messages between two ranks. They are sent at once, on credit, and wait at the receiver for a buffer.
#pragma once

#include <compare>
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
  /// Orders receives and messages by sender and tag, so that a match never searches through those of others.
  struct Key {
    Rank from;
    Tag tag;
    /// Grows with each receive and each early message.
    std::uint64_t number;

    auto operator<=>(const Key&) const = default;
  };
  using Posted = std::map<Key, std::shared_ptr<Receive>>;
  using Early = std::map<Key, Buffer>;

  struct Account {
    /// Sent to the peer, and not known to be received.
    std::size_t in_flight = 0;
    /// Received from the peer, and not yet credited to it.
    std::size_t owed = 0;
  };
  struct Sent {
    Rank to;
    std::shared_ptr<Promise> promise;
  };

  /// These remove the oldest that matches, if any.
  Early::node_type take_early(Rank from, Tag tag);
  Posted::node_type take_posted(Rank from, Tag tag);
  void take(Receive& receive, Rank from, const Buffer& data);
  Posted::iterator first_posted(Rank from);
  void fail_receives(Rank from, const Error& why);
  void returned(Sent sent);
  void complete_sends();

  Driver& driver_;
  Peers& peers_;
  Directory& directory_;
  std::size_t limit_;
  Posted posted_;
  /// The messages that came before their receives.
  Early early_;
  /// The senders of the early messages, by tag and number, for a receive from any rank.
  std::map<std::pair<Tag, std::uint64_t>, Rank> senders_;
  std::uint64_t last_number_ = 0;
  std::map<Rank, Account> accounts_;
  /// The sends whose buffers the links have let go of.
  std::vector<Sent> returned_;
  Handle completing_;
  bool sending_ = false;
};

}  // namespace muster::library
