// A muster-pmix process, and the daemon's ends of its sockets. Dropping it ends the process.
#pragma once

#include <muster/component.hpp>

namespace muster::pmix {

struct ServerChild {
  /// Throws if the process cannot be started.
  explicit ServerChild(Context& context);
  ServerChild(const ServerChild&) = delete;
  ServerChild& operator=(const ServerChild&) = delete;

  Descriptor messages;
  /// Carries the clients' sockets.
  Descriptor handover;
  Descriptor errors;
  /// For the owner to set. It may drop this object.
  std::function<void(const Exit&)> on_exit;
  std::unique_ptr<Process> process;
};

}  // namespace muster::pmix
