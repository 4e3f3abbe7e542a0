// The receiving half of a connection: puts messages together from packets and RDMA reads.
#pragma once

#include <muster/connection.hpp>

#include "queue_pair.hpp"

namespace muster::verbs {

/// Its members throw if the peer breaks the rules of packet.hpp.
class Inbox {
 public:
  void limit_messages(std::size_t bytes) { limit_ = std::min(bytes, Connection::largest_message); }
  std::uint64_t bytes_received() const { return received_; }

  void begin(std::uint64_t length);
  void append(BytesView data);
  void fetch(QueuePair& queue_pair, const Packet& offer);
  void fetched();

  /// Answers the peer's offer, if that is due and the queue pair has room.
  void flush(QueuePair& queue_pair);
  /// The message, once it is complete.
  std::optional<Buffer> take();

 private:
  void expect(std::uint64_t size) const;

  std::size_t limit_ = Connection::largest_message;
  std::uint64_t received_ = 0;
  std::shared_ptr<char[]> block_;
  std::size_t length_ = 0;
  std::size_t filled_ = 0;
  std::size_t fetching_ = 0;
  std::optional<Packet::Kind> answer_;
};

}  // namespace muster::verbs
