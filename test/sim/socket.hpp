// One end of a simulated connection.
#pragma once

#include <list>
#include <muster/connection.hpp>
#include <optional>

#include "test/sim/network.hpp"

namespace muster::sim {

/// A message counts as backlog until the peer has taken it, so a frozen peer or a stalled link shows.
class Socket final : public Connection {
 public:
  static std::pair<std::unique_ptr<Socket>, std::unique_ptr<Socket>> pair(Node& one, Node& other);

  Socket(Node& node, Node& remote);
  ~Socket() override;

  void start(Handlers handlers) override;
  void send(Bytes head, Buffer body) override;
  std::size_t backlog() const override { return backlog_; }
  std::uint64_t bytes_received() const override { return bytes_received_; }
  void limit_messages(std::size_t bytes) override { limit_ = bytes; }

  const Node& remote() const { return remote_; }
  bool closed() const { return closed_; }
  /// The peer gets what was sent, and then the end of the stream: a reset if something lies unread here.
  void hang_up();
  /// Both ends lose what is under way. This one gets the reset at once, and the peer through the network.
  void reset();

 private:
  struct Arrival {
    /// If no packet is dropped.
    Duration time;
    Result<Buffer> message;
    /// It comes from this host's kernel, so no fault of the network delays it.
    bool is_local = false;
  };

  void abort(Arrival reset);
  Duration first_attempt() const;
  Duration next_due() const;
  void expect(Arrival arrival);
  void await_next();
  void take_next();
  void acknowledge(std::size_t size);

  Node& node_;
  Node& remote_;
  std::uint64_t number_;
  Socket* peer_ = nullptr;
  std::shared_ptr<const Handlers> handlers_;
  std::list<Arrival> incoming_;
  /// The first attempt at the message that was taken last.
  std::optional<Duration> last_attempt_;
  Handle next_;
  Handle drained_;
  std::size_t backlog_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::size_t limit_ = largest_message;
  bool closed_ = false;
};

}  // namespace muster::sim
