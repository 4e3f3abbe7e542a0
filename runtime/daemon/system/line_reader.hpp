// Reads a rank's output in large blocks, and passes it on in whole lines.
#pragma once

#include <muster/bytes.hpp>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>
#include <optional>

#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

class LineReader {
 public:
  /// A line that has reached this length is passed on unfinished.
  static constexpr std::size_t longest_line = std::size_t{1} << 20;

  struct Handlers {
    std::function<std::size_t()> may_read;
    std::function<void(Buffer)> on_lines;
    Callback on_ended;
  };

  LineReader(Loop& loop, Descriptor source, const RankStreams::Options& options, Handlers handlers);

  void resume();
  void drain();
  bool ended() const { return !source_; }
  int source() const { return source_.get(); }

 private:
  /// Bytes with room behind them. A string would first fill that room with zeros.
  class Block {
   public:
    BytesView view() const { return {bytes_.get(), size_}; }
    std::size_t size() const { return size_; }
    char* room_for(std::size_t more);
    void grow(std::size_t more) { size_ += more; }
    /// Removes so many bytes from the front.
    Buffer take(std::size_t size);

   private:
    std::shared_ptr<char[]> bytes_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
  };

  void pump();
  std::size_t read_block(std::size_t most);
  void pass_lines(std::size_t fresh);
  void pass(std::size_t size);
  void end();

  Loop& loop_;
  Descriptor source_;
  bool show_unfinished_;
  bool shows_at_once_;
  std::size_t busy_pipe_;  ///< see RankStreams::Options; 0 once the pipe is enlarged
  Handlers handlers_;
  Block unfinished_;
  bool at_end_ = false;
  /// While draining: the most bytes that can be left of what was written before the drain began.
  std::optional<std::size_t> left_to_drain_;
  Handle reading_;
  Handle showing_;
};

}  // namespace muster::daemon
