// Messages framed on a byte stream.
#pragma once

#include <muster/connection.hpp>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>

#include "framework/os/spool.hpp"

namespace muster {

/// An extension of these connections, for a receiver that passes most bytes on to a pipe unseen.
class Spooling : public Interface {
 public:
  static constexpr const char* extension_name = "muster.spooling.1";

  /// From now on a large message comes here, in its turn, whenever a spool could take it. `spools` must outlive this.
  virtual void spool_large_messages(const Spools& spools, std::function<void(Payload)> on_message) = 0;
};

/// Over a socket (leave `out` empty) or two pipes. Makes them non-blocking.
std::unique_ptr<Connection> connection_over(Loop& loop, Descriptor in, Descriptor out = {});

}  // namespace muster
