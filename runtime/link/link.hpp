// A connection on which both ends have proved the key.
#pragma once

#include <cstdint>
#include <functional>
#include <muster/connection.hpp>
#include <string>

namespace muster::link {

/// Order holds within a lane. Control overtakes what waits in the bulk lane.
enum class Lane : std::uint8_t { control, bulk };

/// Dropping a link closes it at once, and may be done from inside its handlers. No handler is called from inside one
/// of its members.
class Link {
 public:
  struct Handlers {
    std::function<void(BytesView header, Buffer payload)> on_message;
    /// Nothing waits to be sent any more. Optional.
    Callback on_drained;
    std::function<void(const Error& why)> on_closed;
  };

  /// Starts delivery, or replaces the handlers.
  void start(Handlers handlers);
  /// The header travels sealed, the payload in the clear and without a copy.
  void send(Bytes header, Buffer payload = {}, Lane lane = Lane::control);
  std::size_t backlog() const;
  /// Grows whenever bytes arrive: a sign of life.
  std::uint64_t bytes_received() const;
  /// The name of the component that carries it.
  const std::string& transport() const;
};

}  // namespace muster::link
