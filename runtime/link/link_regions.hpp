// Memory regions on any link: the connection's own where they work, and messages otherwise.
#pragma once

#include <map>
#include <muster/connection.hpp>
#include <muster/regions.hpp>

namespace muster::link {

class LinkRegions final : public Regions {
 public:
  using Sender = std::function<void(Bytes header, Buffer payload)>;

  /// `connection` is the link's own, which becomes null when it closes.
  LinkRegions(const std::unique_ptr<Connection>& connection, Sender send)
      : connection_(connection), send_(std::move(send)) {}

  std::unique_ptr<Region> expose(std::span<char> memory, NoticeHandler on_notice) override;
  void write(BytesView key, std::size_t offset, Buffer data) override;
  void notify(BytesView key, std::uint64_t value) override;

  /// Takes what the peer's Sender was given, and returns the call that a notice asks for. Throws if it is malformed.
  Callback receive(BytesView header, BytesView payload);

 private:
  class Exposure;
  using Table = std::map<std::uint64_t, Exposure*>;

  Regions* native() const { return connection_ ? connection_->extension<Regions>() : nullptr; }

  const std::unique_ptr<Connection>& connection_;
  Sender send_;
  /// Shared with the regions, which may outlive the link.
  std::shared_ptr<Table> exposed_ = std::make_shared<Table>();
  std::uint64_t next_id_ = 0;
};

}  // namespace muster::link
