// One link to each rank that this one deals with, made on demand.
//
// Where two ranks dial each other, the lower rank's link wins. So the higher rank uses a link that it has dialed only
// once the lower has sent Welcome on it.
//
// A link that closes means that the peer is lost, unless the two share a transport of lower priority than that link's.
// Then whichever end notices dials the last transport that both have, and says that it falls back. The other end drops
// the old link if it still has it, and from then on neither takes a link on another transport. A dead peer refuses that
// dial.
#pragma once

#include <map>
#include <optional>

#include "runtime/library/bootstrap/directory.hpp"
#include "runtime/library/messaging/remote_memory.hpp"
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

  const link::Contact& listen();
  /// Makes a link if there is none, so that the peer's loss will be noticed.
  void watch(Rank rank);
  /// Watches some other rank that is not gone. Returns whether there is one.
  bool watch_anyone();

  /// What is sent to a lost peer is dropped.
  void send(Rank to, const Message& message, Buffer payload = {});
  void send_data(Rank to, Tag tag, Buffer data);
  std::size_t backlog(Rank to) { return reach(to).stream.backlog(); }
  /// For the buffers that either rank opens to the other.
  RemoteMemory& memory_of(Rank rank) { return reach(rank).memory; }

  /// Why the rank has left or is lost; null if it is neither, as far as this rank knows.
  const Error* gone(Rank rank) const;
  bool is_lost(Rank rank) const;
  bool said_goodbye(Rank rank) const;

  void lose(Rank rank, const Error& cause);
  /// Sends Goodbye to all peers, also to those that connect later.
  void say_goodbye();
  /// All ranks are leaving, so a link that closes is not worth a dial, which could take the whole host timeout.
  void expect_closing() { expects_closing_ = true; }
  /// Drops all links and what waits for them, and calls no handler.
  void close() { peers_.clear(); }

 private:
  struct Peer {
    Peer(Loop& loop, ReplayStream::Handlers handlers) : stream(loop, std::move(handlers)) {}

    Handle dialing;
    /// A link that the higher rank has dialed and the lower has not welcomed.
    std::unique_ptr<link::Link> candidate;
    ReplayStream stream;
    RemoteMemory memory{stream};
    bool has_fallen_back = false;
    std::optional<Error> gone;
    bool said_goodbye = false;
    bool was_told_goodbye = false;
    bool lost = false;
  };

  Peer& entry(Rank rank);
  Peer& reach(Rank rank);
  void dial(Rank rank);
  void dialed(Rank rank, Result<std::unique_ptr<link::Link>> result);
  void accepted(std::unique_ptr<link::Link> link, BytesView greeting);
  void admit(Rank rank, std::unique_ptr<link::Link> link);
  void adopt(Rank rank, std::unique_ptr<link::Link> link, bool welcome);

  std::string last_transport(Rank rank);
  bool is_replaceable(Rank rank, const link::Link& link) { return link.transport() != last_transport(rank); }
  void broke(Rank rank, const link::Link& link, const Error& why);
  void fall_back(Rank rank);

  void arrive(Rank from, Message message, Buffer payload);
  static void tell_goodbye(Peer& peer);
  const Peer* find(Rank rank) const;

  mca::Registry& registry_;
  Loop& loop_;
  Directory& directory_;
  Handlers handlers_;
  link::Switchboard switchboard_;
  std::map<Rank, Peer> peers_;
  Rank last_watched_;
  bool leaving_ = false;
  bool expects_closing_ = false;
};

}  // namespace muster::library
