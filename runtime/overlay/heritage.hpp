// What a daemon has from the head, and passes on to those that it welcomes.
#pragma once

#include "runtime/overlay/shape.hpp"

namespace muster::overlay {

struct Heritage {
  Bytes key;
  protocol::Charter charter;
  /// This loop's time when the head started.
  Duration epoch{};

  Shape shape() const { return {charter.first_joiner, charter.fan_out}; }
};

}  // namespace muster::overlay
