// A connection on one queue pair, driven by two descriptors on the loop: its completions and its connection events.
#pragma once

#include <map>
#include <muster/regions.hpp>

#include "framework/toolbox/lifetime.hpp"
#include "inbox.hpp"
#include "outbox.hpp"
#include "support.hpp"

namespace muster::verbs {

/// An id of the RDMA connection manager, with an event channel to itself.
struct CmEndpoint {
  CmChannel channel;
  CmId id;
};

/// What the connections of one process have in common.
struct ConnectionSettings {
  Loop& loop;
  std::size_t rdma_threshold;
  Allowance allowance;
  /// For the connections that watch their peers' hosts.
  std::optional<Duration> probe_interval;
};

class VerbsConnection final : public Connection, public Regions {
 public:
  /// Posts its receives, so make it before connecting or accepting.
  VerbsConnection(const ConnectionSettings& settings, std::shared_ptr<CmEndpoint> endpoint);
  ~VerbsConnection() override;

  void start(Handlers handlers) override;
  void send(Bytes head, Buffer body) override;
  std::size_t backlog() const override;
  std::uint64_t bytes_received() const override { return inbox_.bytes_received(); }
  void limit_messages(std::size_t bytes) override { inbox_.limit_messages(bytes); }
  void* find_extension(std::string_view name) override;

  std::unique_ptr<Region> expose(std::span<char> memory, NoticeHandler on_notice) override;
  void write(BytesView key, std::size_t offset, Buffer data) override;
  void notify(BytesView key, std::uint64_t value) override;

 private:
  class Exposure;
  using NoticeTable = std::map<std::uint64_t, NoticeHandler>;

  bool is_open() const { return queue_pair_ && !end_; }
  void flush();
  void flush_addition();
  void end(Error why);

  void probe_later();
  void handle_cm_events();
  void turn();
  std::optional<Callback> next_delivery();
  Callback handle(const Packet& packet, BytesView data);
  void close();

  Loop& loop_;
  std::optional<Duration> probe_interval_;
  std::shared_ptr<CmEndpoint> endpoint_;
  Inbox inbox_;
  std::optional<Outbox> outbox_;
  /// After the outbox, so that the device lets go of offered memory first. Both are empty once closed.
  std::optional<QueuePair> queue_pair_;

  std::shared_ptr<const Handlers> handlers_;
  /// Why the connection has ended. It is reported once all that arrived before is delivered.
  std::optional<Error> end_;
  bool owes_drained_ = false;
  /// Shared with the regions, which may outlive the connection.
  std::shared_ptr<NoticeTable> notices_ = std::make_shared<NoticeTable>();
  std::uint64_t next_region_ = 0;

  Handle events_watch_;
  Handle completions_watch_;
  Handle next_turn_;
  Handle next_probe_;
  Lifetime lifetime_;
};

}  // namespace muster::verbs
