// All that this rank and one peer say to each other: once and in order, also if their link is replaced.
//
// 1. A link is replaceable if the two ranks have a transport to fall back on, and both ends agree on that. A link is
//    replaced at most once.
// 2. Each end counts its messages from 0. The numbers do not travel, since a link keeps the order.
// 3. A message is kept while there is no link, and on a replaceable link until the peer acknowledges it. Nothing is
//    kept or acknowledged on a link that cannot be replaced.
// 4. On the second link each end sends a Replay with the number of its first kept message, and then all that it has
//    kept. The peer skips as many as it has already delivered. A Replay that would leave a gap is a fault.
// 5. The sender of a borrowed buffer never waits for the peer, which may be computing. A payload that is still kept
//    when the link has released it is copied, and the buffer goes back.
#pragma once

#include <deque>

#include "runtime/library/messaging/messages.hpp"
#include "runtime/link/link.hpp"

namespace muster::library {

class ReplayStream {
 public:
  /// A handler may call any member of the stream.
  struct Handlers {
    std::function<void(Message message, Buffer payload)> on_message;
    std::function<void(Tag tag, Buffer data)> on_data;
    /// The peer's message is malformed, or has made a handler throw an Error.
    std::function<void(const Error& why)> on_fault;
    std::function<void(const Error& why)> on_closed;
  };

  ReplayStream(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}
  ReplayStream(const ReplayStream&) = delete;
  ReplayStream& operator=(const ReplayStream&) = delete;
  ~ReplayStream() { close(); }

  /// Sends what has waited. Both ends must agree on whether the link can be replaced.
  void attach(std::unique_ptr<link::Link> link, bool is_replaceable);
  /// Drops a link that can be replaced. What is sent from then on waits for the next link.
  void detach();
  /// Drops the link, and all that waits or is sent later.
  void close();

  void send(const Message& message, Buffer payload = {});
  void send_data(Tag tag, Buffer data);

  link::Link* link() const { return link_.get(); }
  bool is_replaceable() const { return is_replaceable_; }
  bool has_lost_a_link() const { return has_lost_a_link_; }
  /// The bytes that have not left.
  std::size_t backlog() const { return link_ ? link_->backlog() : kept_bytes_; }

 private:
  struct Outgoing {
    Bytes header;
    Buffer payload;
    bool clear = false;
    Handle copying;

    std::size_t size() const { return header.size() + payload.size(); }
  };

  void post(Outgoing message);
  void transmit(Bytes header, Buffer payload, bool clear);
  void transmit_kept(std::uint64_t number);
  void copy_soon(std::uint64_t number);
  void forget_before(std::uint64_t number);

  void arrive(BytesView header, Buffer payload, bool clear);
  bool count_arrival(std::size_t size);

  Loop& loop_;
  Handlers handlers_;
  std::unique_ptr<link::Link> link_;
  bool is_replaceable_ = false;
  bool has_lost_a_link_ = false;
  bool is_closed_ = false;

  /// Not sent, or not acknowledged. Messages are numbered from 0.
  std::deque<Outgoing> kept_;
  std::uint64_t first_kept_ = 0;
  std::size_t kept_bytes_ = 0;

  std::uint64_t delivered_ = 0;
  /// How many messages at the start of a replay are still to be skipped, since they were delivered before.
  std::uint64_t repeats_ = 0;
  std::size_t unacknowledged_bytes_ = 0;
};

}  // namespace muster::library
