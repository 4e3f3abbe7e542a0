#include "runtime/library/messaging/remote_memory.hpp"

namespace muster::library {

namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10;

struct BufferKey {
  std::uint64_t buffer;
  /// Empty if the buffer was exposed while the first link was not there.
  Bytes region;
};

}  // namespace

class RemoteMemory::Exposure final : public Region {
 public:
  Exposure(std::shared_ptr<Table> table, std::uint64_t number, std::span<char> room, Callback when_filled)
      : memory(room), on_filled(std::move(when_filled)), table_(std::move(table)), number_(number) {
    table_->emplace(number_, this);
  }
  ~Exposure() override { table_->erase(number_); }

  Bytes key() const override { return encode(BufferKey{number_, region ? region->key() : Bytes()}); }

  std::span<char> memory;
  Callback on_filled;
  std::unique_ptr<Region> region;

 private:
  std::shared_ptr<Table> table_;
  std::uint64_t number_;
};

Regions* RemoteMemory::regions() const {
  return stream_.link() != nullptr && !stream_.has_lost_a_link() ? &stream_.link()->regions() : nullptr;
}

std::unique_ptr<Region> RemoteMemory::expose(std::span<char> memory, Callback on_filled) {
  auto exposure = std::make_unique<Exposure>(open_, ++last_buffer_, memory, std::move(on_filled));
  if (Regions* direct = regions())
    exposure->region = direct->expose(memory, [this, buffer = last_buffer_](std::uint64_t) { conclude(buffer); });
  return exposure;
}

void RemoteMemory::fill(BytesView key, Buffer data) {
  const auto [buffer, region] = decode<BufferKey>(key);
  Regions* direct = regions();
  if (direct == nullptr || region.empty()) return send_in_pieces(buffer, data);
  direct->write(region, 0, data);
  direct->notify(region, 0);
  if (stream_.is_replaceable()) unconfirmed_.emplace(buffer, std::move(data));
}

void RemoteMemory::repeat_unconfirmed() {
  for (const auto& [buffer, data] : std::exchange(unconfirmed_, {})) send_in_pieces(buffer, data);
}

void RemoteMemory::send_in_pieces(std::uint64_t buffer, const Buffer& data) {
  for (std::size_t offset = 0; offset < data.size(); offset += piece_bytes)
    stream_.send(Piece{buffer, offset}, data.slice(offset, piece_bytes));
}

void RemoteMemory::arrive(const Piece& piece, BytesView data) {
  const auto open = open_->find(piece.buffer);
  if (open == open_->end()) return;  // the buffer was revoked, or the first write had arrived after all
  const std::span<char> memory = open->second->memory;
  Reader::require(piece.offset <= memory.size() && data.size() <= memory.size() - piece.offset,
                  "it does not fit its buffer");
  data.copy(memory.data() + piece.offset, data.size());
  if (piece.offset + data.size() == memory.size()) conclude(piece.buffer);
}

void RemoteMemory::conclude(std::uint64_t buffer) {
  const auto open = open_->extract(buffer);
  if (!open) return;
  if (stream_.is_replaceable()) stream_.send(Filled{buffer});
  std::exchange(open.mapped()->on_filled, nullptr)();
}

}  // namespace muster::library
