// libpmix's frames on a socket, without blocking, and within the job's budget.
//
// It is no Connection, because libpmix dictates the header, and because what a rank has sent must be read on demand
// when that rank exits.
#pragma once

#include <deque>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>
#include <vector>

#include "budget.hpp"
#include "frame.hpp"

namespace muster::pmix {

class FrameStream {
 public:
  struct Handlers {
    /// Must not drop the stream.
    std::function<void(Tag tag, Buffer body)> on_frame;
    /// May drop the stream.
    Callback on_closed;
  };

  struct Options {
    /// How many bytes to skip before the first frame.
    std::size_t preamble = 0;
    /// libpmix's clients leave Nagle's algorithm on, so a delayed TCP acknowledgement holds them up for 40 ms.
    bool acknowledge_at_once = false;
  };

  FrameStream(Loop& loop, Budget& budget, Descriptor socket, Handlers handlers, Options options);

  /// One frame that holds all the parts.
  void send(Tag tag, std::vector<Buffer> parts);
  /// As send(), for a few bytes, which mostly leave without being queued.
  void send_short(Tag tag, BytesView body);
  void send_unframed(Buffer bytes);
  /// To be called from on_frame: TCP's acknowledgement of this frame may ride on the reply, which spares a packet.
  void acknowledge_with_reply() { reply_acknowledges_ = true; }
  /// Delivers all that has arrived, but not the news that the stream has closed.
  void catch_up();

 private:
  enum class Progress : std::uint8_t { some, none, closed };

  Progress receive();
  Progress read_block();
  bool deliver();
  void enqueue(Buffer bytes);
  void flush();
  void abandon_output();

  Loop& loop_;
  Budget& budget_;
  Descriptor socket_;
  Handlers handlers_;
  Options options_;
  Handle readable_;
  Handle writable_;
  Bytes input_;
  Budget::Share input_share_{budget_, 0};
  std::deque<Buffer> output_;
  /// Counts only the queue's entries: their bytes are counted by the stream that has read them.
  Budget::Share output_share_{budget_, 0};
  std::size_t backlog_ = 0;
  bool reply_acknowledges_ = false;
};

}  // namespace muster::pmix
