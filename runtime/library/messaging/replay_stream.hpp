// All that this rank and one peer say to each other: once and in order, also if their link is replaced.
//
// While the link has a transport to fall back on, each end keeps what it has sent until the peer acknowledges it. On
// the next link it sends all of that again, behind a Replay with the number of the first message, and the peer skips
// those that it has had. That link is the last, so nothing is kept for it. Nor is anything kept for a first link
// that has nothing to fall back on.
//
// The sender of a borrowed buffer must not wait for the acknowledgement, since the peer may be computing. So what is
// kept is copied once the link has let go of it.
#pragma once

#include <deque>

#include "runtime/library/messaging/messages.hpp"
#include "runtime/link/link.hpp"

namespace muster::library {

class ReplayStream {
 public:
  /// They may call any member.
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
  /// Drops a link that can be replaced. What is sent waits for the next.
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
  /// Those at the start of a replay that were delivered before.
  std::uint64_t repeats_ = 0;
  std::size_t unacknowledged_bytes_ = 0;
};

}  // namespace muster::library
