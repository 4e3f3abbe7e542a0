// On a stream, a message is its length in four bytes, low byte first, and then its bytes.
#pragma once

#include <endian.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <muster/bytes.hpp>
#include <span>

namespace muster {

using FrameLength = std::uint32_t;

/// The frames that have not left.
class FrameQueue {
 public:
  std::size_t size() const { return size_; }

  void push(Bytes head, Buffer body) {
    const auto length = static_cast<FrameLength>(head.size() + body.size());
    size_ += sizeof length + length;
    frames_.push_back({htole32(length), std::move(head), std::move(body)});
  }

  /// Fills `parts` from the front of the queue.
  std::span<iovec> gather(std::span<iovec> parts) const {
    std::size_t used = 0;
    std::size_t skip = written_;
    for (auto frame = frames_.begin(); frame != frames_.end() && used + 3 <= parts.size(); ++frame) {
      const BytesView length(reinterpret_cast<const char*>(&frame->length), sizeof frame->length);
      for (const BytesView part : {length, BytesView(frame->head), frame->body.view()}) {
        if (part.size() > skip) parts[used++] = {const_cast<char*>(part.data()) + skip, part.size() - skip};
        skip -= std::min(skip, part.size());
      }
    }
    return parts.first(used);
  }

  void consume(std::size_t bytes) {
    size_ -= bytes;
    written_ += bytes;
    while (!frames_.empty() && written_ >= frames_.front().size()) {
      written_ -= frames_.front().size();
      frames_.pop_front();
    }
  }

 private:
  struct Frame {
    FrameLength length;
    Bytes head;
    Buffer body;

    std::size_t size() const { return sizeof length + head.size() + body.size(); }
  };

  std::list<Frame> frames_;
  std::size_t written_ = 0;  ///< of the first frame
  std::size_t size_ = 0;
};

/// The frame that is arriving. Each message gets a block of its own, so keeping one pins no other.
class ArrivingFrame {
 public:
  /// Where the next bytes of the stream belong.
  std::span<char> room() {
    if (has_block()) return {block_.get() + filled_, length() - filled_};
    return {reinterpret_cast<char*>(&length_) + filled_, sizeof length_ - filled_};
  }
  void advance(std::size_t bytes) { filled_ += bytes; }

  std::size_t length() const { return le32toh(length_); }
  bool has_block() const { return block_ != nullptr; }
  bool begun() const { return has_block() || filled_ > 0; }

  void make_block() {
    block_ = std::make_shared_for_overwrite<char[]>(std::max<std::size_t>(length(), 1));
    filled_ = 0;
  }

  Buffer take() {
    const BytesView message(block_.get(), std::exchange(filled_, 0));
    return {std::move(block_), message};
  }

 private:
  FrameLength length_ = 0;
  std::size_t filled_ = 0;
  std::shared_ptr<char[]> block_;
};

}  // namespace muster
