// The sending half of a connection: turns messages, writes and notices into work for the queue pair, in order.
#pragma once

#include <list>

#include "queue_pair.hpp"

namespace muster::verbs {

/// The most that is registered for one transfer.
inline constexpr std::size_t largest_piece = std::size_t{1} << 20;

class Outbox {
 public:
  explicit Outbox(std::size_t rdma_threshold) : rdma_threshold_(rdma_threshold) {}

  void add_message(Bytes head, Buffer body);
  void add_write(Remote target, Buffer data);
  void add_notice(std::uint64_t region, std::uint64_t value);
  /// Never 0 while anything waits.
  std::size_t size() const { return size_ + items_.size() * sizeof(Packet); }

  /// Posts all that the queue pair has room for.
  void flush(QueuePair& queue_pair);
  /// The peer's answer to the open offer.
  void offer_answered(bool taken);

 private:
  struct Item {
    enum class Kind : std::uint8_t { message, write };

    Kind kind;
    /// What starts the item, until it has been sent.
    std::optional<Packet> opening;
    /// What is left of the data.
    Buffer first;
    Buffer second;
    Remote target;
  };

  bool post_message_part(QueuePair& queue_pair, Item& item);
  bool post_write_part(QueuePair& queue_pair, Item& item);
  Registration register_piece(const QueuePair& queue_pair, const Buffer& data, unsigned access);
  void consume(Item& item, std::size_t size);

  std::size_t rdma_threshold_;
  std::list<Item> items_;
  std::size_t size_ = 0;
  /// The bytes that go by copy before RDMA is tried again, after one end could not register them.
  std::size_t to_copy_ = 0;
  /// After items_, so that it is deregistered before its memory is freed.
  Registration offered_;
};

}  // namespace muster::verbs
