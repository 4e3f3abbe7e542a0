// The services through which a component is called back.
#pragma once

#include "framework/mca/catalog.hpp"
#include "framework/mca/services.hpp"
#include "framework/os/stream_connection.hpp"

namespace muster::mca {

class Attribution {
 public:
  Attribution(Services& services, const Module& /*module*/) : services_(services) {}

  Loop& loop() { return services_.loop; }
  Processes& processes() { return services_.processes; }
  std::unique_ptr<Connection> connection_over(Descriptor in, Descriptor out) {
    return muster::connection_over(loop(), std::move(in), std::move(out));
  }

 private:
  Services& services_;
};

}  // namespace muster::mca
