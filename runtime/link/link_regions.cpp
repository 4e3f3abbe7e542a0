#include "runtime/link/link_regions.hpp"

#include <muster/codec.hpp>

namespace muster::link {

namespace {

/// A write travels in pieces, so that control gets between them and the receiver holds little beside the region.
constexpr std::size_t region_piece = std::size_t{256} << 10;

struct RegionKey {
  std::uint64_t id;
  std::uint64_t size;
  /// Empty if the connection has not registered the memory.
  Bytes native;
};

struct RegionMessage {
  std::uint64_t id;
  bool is_notice;
  /// A write's offset, or a notice's value.
  std::uint64_t number;
};

}  // namespace

class LinkRegions::Exposure final : public Region {
 public:
  Exposure(std::shared_ptr<Table> table, std::uint64_t id, std::span<char> memory, NoticeHandler on_notice)
      : table_(std::move(table)), id_(id), memory_(memory), on_notice_(std::move(on_notice)) {
    table_->emplace(id_, this);
  }
  ~Exposure() override { table_->erase(id_); }

  void try_to_register(Regions& native) {
    try {
      native_ = native.expose(memory_, on_notice_);
    } catch (const Error&) {
      native_ = nullptr;  // past the locked-memory limit, say: messages do the work
    }
  }

  Bytes key() const override { return encode(RegionKey{id_, memory_.size(), native_ ? native_->key() : Bytes()}); }

  void store(std::uint64_t offset, BytesView data) const {
    check_fit(memory_.size(), offset, data.size());
    data.copy(memory_.data() + offset, data.size());
  }

  Callback notice(std::uint64_t value) const {
    if (!on_notice_) return {};
    return [handler = on_notice_, value] { handler(value); };
  }

 private:
  std::shared_ptr<Table> table_;
  std::uint64_t id_;
  std::span<char> memory_;
  NoticeHandler on_notice_;
  std::unique_ptr<Region> native_;
};

std::unique_ptr<Region> LinkRegions::expose(std::span<char> memory, NoticeHandler on_notice) {
  auto exposure = std::make_unique<Exposure>(exposed_, next_id_++, memory, std::move(on_notice));
  if (Regions* regions = native()) exposure->try_to_register(*regions);
  return exposure;
}

void LinkRegions::write(BytesView key, std::size_t offset, Buffer data) {
  const auto region = decode<RegionKey>(key);
  check_fit(region.size, offset, data.size());
  if (Regions* regions = native(); regions != nullptr && !region.native.empty()) {
    return regions->write(region.native, offset, std::move(data));
  }
  for (std::size_t done = 0; done < data.size(); done += region_piece) {
    send_(encode(RegionMessage{region.id, false, offset + done}), data.slice(done, region_piece));
  }
}

void LinkRegions::notify(BytesView key, std::uint64_t value) {
  const auto region = decode<RegionKey>(key);
  if (Regions* regions = native(); regions != nullptr && !region.native.empty()) {
    return regions->notify(region.native, value);
  }
  send_(encode(RegionMessage{region.id, true, value}), {});
}

Callback LinkRegions::receive(BytesView header, BytesView payload) {
  const auto message = decode<RegionMessage>(header);
  const auto region = exposed_->find(message.id);
  if (region == exposed_->end()) return {};
  if (message.is_notice) return region->second->notice(message.number);
  region->second->store(message.number, payload);
  return {};
}

}  // namespace muster::link
