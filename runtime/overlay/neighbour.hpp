// One daemon's end of a link: holds frames until the link is there, and notices when the other end falls silent.
#pragma once

#include <memory>
#include <muster/loop.hpp>
#include <vector>

#include "runtime/link/link.hpp"
#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

/// Silence is counted in ticks and not read off the clock, so a process that was itself stopped accuses nobody.
inline constexpr unsigned ticks_per_timeout = 10;

/// A frame as it travels.
struct Packet {
  Bytes header;
  Buffer payload;
  link::Lane lane = link::Lane::control;
};

class Neighbour {
 public:
  struct Handlers {
    /// `header` is the frame's own encoding, for passing it on.
    std::function<void(protocol::Frame& frame, BytesView header, Payload payload)> on_frame;
    /// The link has closed, or has carried a malformed frame.
    std::function<void(const Error& why)> on_lost;
  };

  /// Sends `first`, if it has a header, and then all that has waited.
  void attach(std::unique_ptr<link::Link> link, Handlers handlers, Packet first = {});
  bool attached() const { return link_ != nullptr; }
  const std::string& transport() const { return link_->transport(); }

  void send(Packet packet);
  std::vector<Packet> take_waiting() { return std::exchange(waiting_, {}); }

  /// Sends a heartbeat if one is due. Returns false once the other end has been silent for a whole timeout.
  bool tick();

 private:
  std::unique_ptr<link::Link> link_;
  std::vector<Packet> waiting_;
  std::uint64_t bytes_heard_ = 0;
  unsigned ticks_since_heard_ = 0;
  unsigned ticks_since_sent_ = 0;
};

}  // namespace muster::overlay
