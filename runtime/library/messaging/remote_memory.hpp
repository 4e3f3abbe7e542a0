// Buffers that one peer fills, each once and whole: through the link's regions, which may mean RDMA.
//
// A region goes with its link, and the stream does not replay writes. So while the link can be replaced, the writer
// keeps the data until it hears that the buffer is filled. From the next link on, data travels as messages.
#pragma once

#include <map>

#include "runtime/library/messaging/replay_stream.hpp"

namespace muster::library {

class RemoteMemory {
 public:
  explicit RemoteMemory(ReplayStream& stream) : stream_(stream) {}

  /// The region may outlive this object. `on_filled` is called at most once, from the loop.
  std::unique_ptr<Region> expose(std::span<char> memory, Callback on_filled);
  /// Takes the key of the peer's region. Throws if it is malformed or the data does not fit.
  void fill(BytesView key, Buffer data);

  void arrive(const Piece& piece, BytesView data);
  void arrive(Filled filled) { unconfirmed_.erase(filled.buffer); }
  /// The link is gone: sends again, as messages, the data that the peer has not confirmed.
  void repeat_unconfirmed();
  /// The peer is lost.
  void close() { unconfirmed_.clear(); }

 private:
  class Exposure;
  using Table = std::map<std::uint64_t, Exposure*>;

  /// Null once the first link is gone.
  Regions* regions() const;
  void send_in_pieces(std::uint64_t buffer, const Buffer& data);
  void conclude(std::uint64_t buffer);

  ReplayStream& stream_;
  /// The buffers that are not filled yet.
  std::shared_ptr<Table> open_ = std::make_shared<Table>();
  std::uint64_t last_buffer_ = 0;
  std::map<std::uint64_t, Buffer> unconfirmed_;
};

}  // namespace muster::library
