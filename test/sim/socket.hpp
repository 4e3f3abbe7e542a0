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
  /// The peer gets what was sent, and then the end of the stream.
  void hang_up();
  /// This end loses what is under way, and gets the end of the stream.
  void reset(const Error& why);

 private:
  struct Arrival {
    Duration time;
    Result<Buffer> message;
  };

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
  Handle next_;
  Handle drained_;
  std::size_t backlog_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::size_t limit_ = largest_message;
  bool closed_ = false;
};

}  // namespace muster::sim
