// What a daemon has from the head, and passes on to the daemons that it welcomes.
#pragma once

#include "runtime/overlay/shape.hpp"

namespace muster::overlay {

struct DvmConfig {
  Bytes key;
  protocol::DvmIdentity identity;
  /// This loop's time when the head started.
  Duration epoch{};

  Shape shape() const { return {identity.first_joiner, identity.fan_out}; }
};

}  // namespace muster::overlay
