// One link to each rank that this one deals with, made on demand.
#pragma once

#include <map>
#include <optional>

#include "runtime/library/bootstrap/directory.hpp"
#include "runtime/library/messaging/messages.hpp"
#include "runtime/link/switchboard.hpp"

namespace muster::library {

/// Handlers are called from the loop alone. A peer whose message makes one throw an Error is lost.
class Peers {
 public:
  struct Handlers {
    std::function<void(Rank from, Message message, Buffer payload)> on_message;
    std::function<void(Rank from, Tag tag, Buffer data)> on_data;
    /// The peer has said goodbye or is lost, whichever came first.
    std::function<void(Rank, const Error& why)> on_gone;
    std::function<void(Rank, const Error& why)> on_lost;
  };

  Peers(mca::Registry& registry, Directory& directory, Bytes key, Handlers handlers);

  const link::Contact& listen() { return switchboard_.listen(directory_.rank()); }
  /// Makes a link if there is none, so that the peer's loss will be noticed.
  void watch(Rank rank);
  /// The same for some other rank that is not gone. Returns whether there is one.
  bool watch_anyone();

  /// What is sent to a lost peer is dropped.
  void send(Rank to, const Message& message, Buffer payload = {});
  void send_data(Rank to, Tag tag, Buffer data);
  /// Null until the link is there, and once it is lost.
  link::Link* link_to(Rank rank);

  /// Why the rank has left or is lost; null if it is neither, as far as this rank knows.
  const Error* gone(Rank rank) const;
  bool is_lost(Rank rank) const;
  bool said_goodbye(Rank rank) const;

  void lose(Rank rank, const Error& cause);
  /// Tells all peers, also those to come.
  void say_goodbye();
  /// Drops all links and what waits for them, and calls no handler.
  void close() { peers_.clear(); }

 private:
  struct Outgoing {
    Bytes header;
    Buffer payload;
    bool clear = false;
  };

  struct Peer {
    Handle dialing;
    /// A link that the higher rank has dialed and the lower has not welcomed.
    std::unique_ptr<link::Link> candidate;
    std::unique_ptr<link::Link> link;
    std::vector<Outgoing> waiting;
    std::optional<Error> gone;
    bool said_goodbye = false;
    bool lost = false;
  };

  Peer& reach(Rank rank);
  void dialed(Rank rank, Result<std::unique_ptr<link::Link>> result);
  void accepted(std::unique_ptr<link::Link> link, BytesView greeting);
  void adopt(Rank rank, std::unique_ptr<link::Link> link, bool welcome);
  void post(Peer& peer, Outgoing message);
  void arrive(Rank from, BytesView header, Buffer payload, bool clear);
  const Peer* find(Rank rank) const;

  Loop& loop_;
  Directory& directory_;
  Handlers handlers_;
  link::Switchboard switchboard_;
  std::map<Rank, Peer> peers_;
  Rank last_watched_;
  bool leaving_ = false;
};

}  // namespace muster::library
