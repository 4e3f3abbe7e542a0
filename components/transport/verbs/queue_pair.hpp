// A reliable-connected queue pair with its pool of buffers, and the credits that keep a receiver from being overrun.
//
// 1. A credit stands for one receive buffer that the peer has posted. Each end starts with `receive_buffers` of them,
//    and posts its own buffers before it connects or accepts.
// 2. Each packet takes one credit, so the device never finds a receiver that is not ready. RDMA reads and writes take
//    none.
// 3. A buffer is posted again once its packet has been handled, and only then is its credit owed. Every packet returns
//    all the credits that are owed.
// 4. An end with nothing to say sends a `credit` packet once half of its buffers are owed. That packet leaves the peer
//    owing only one more, so credit packets do not answer each other for ever.
// 5. Only a `credit` packet may take the last credit. So two ends that both have data waiting can still return credits.
#pragma once

#include <array>
#include <span>

#include "packet.hpp"
#include "resources.hpp"

namespace muster::verbs {

/// Its members throw when the connection has failed.
class QueuePair {
 public:
  static constexpr std::size_t buffer_size = 4096;
  static constexpr std::size_t packet_room = buffer_size - sizeof(Packet);

  struct Completion {
    enum class Kind : std::uint8_t { sent, received, read };

    Kind kind;
    Packet packet;
    /// Valid until the next poll().
    BytesView data;
  };

  /// The id must have found its device, and must outlive this object.
  QueuePair(rdma_cm_id& id, Allowance allowance);

  const Domain& domain() const { return domain_; }
  /// Readable when a completion has come since rearm().
  int descriptor() const { return channel_->fd; }
  /// False, with errno set, if the device is gone. The descriptor then stays readable.
  bool rearm();
  std::optional<Completion> poll();

  bool can_write() const { return posted_ - completed_ < send_buffers; }
  /// The last credit is kept for returning credits, or both ends could wait for ever.
  bool can_send() const { return can_write() && credits_ > 1; }
  /// The bytes of messages, writes and notices that are posted and not yet acknowledged.
  std::size_t in_flight() const { return in_flight_; }

  /// Copies the data, at most packet_room bytes in all.
  void send(Packet packet, BytesView first = {}, BytesView second = {});
  /// Sends a `credit` packet if the peer may be waiting for credits.
  void return_credits();
  /// From the data itself if it is registered, and otherwise from a copy of at most buffer_size bytes.
  void write(Remote target, Buffer data, Registration registration);
  /// Has the peer's device acknowledge something, which takes neither a credit nor the peer's process.
  void probe();
  /// How the target of a read must be registered.
  unsigned read_target_access() const;
  /// Only one read may be under way at a time.
  void read(Remote source, Buffer target, Registration registration);

 private:
  /// 64 KiB a link, so that 64 links leave half of the usual locked-memory limit of 8 MiB.
  static constexpr std::size_t receive_buffers = 10;
  static constexpr std::size_t send_buffers = 6;

  struct alignas(buffer_size) BufferPool {
    std::array<std::array<char, buffer_size>, receive_buffers> receive;
    std::array<std::array<char, buffer_size>, send_buffers> send;
  };

  /// What must stay until a work request has completed.
  struct Held {
    std::size_t size = 0;
    Buffer memory;
    Registration registration;
  };

  std::span<char> next_send_buffer() { return pool_->send[posted_ % send_buffers]; }
  void post(ibv_wr_opcode operation, BytesView memory, Remote remote, Held held);
  void post_receive();
  Completion take_packet(std::size_t size);

  Domain domain_;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  Owned<ibv_cq, ibv_destroy_cq> completions_;
  std::unique_ptr<BufferPool> pool_;
  Owned<ibv_mr, ibv_dereg_mr> pool_registration_;

  /// Both kinds of buffer are used in turn, and complete in that order.
  std::array<Held, send_buffers> sending_;
  Held reading_;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  std::uint64_t receives_posted_ = 0;
  std::uint64_t received_ = 0;
  std::size_t in_flight_ = 0;

  std::size_t credits_ = receive_buffers;
  std::size_t credits_owed_ = 0;

  /// Last, so that the device has let go of all memory before any is freed.
  Owned<rdma_cm_id, rdma_destroy_qp> queue_pair_;
};

}  // namespace muster::verbs
