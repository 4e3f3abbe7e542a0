// The services through which a component is called back. They record whose callback runs, so that a plugin is named if
// its callback throws, crashes or hangs. A built-in component gets the plain services.
#pragma once

#include "framework/mca/catalog.hpp"
#include "framework/mca/services.hpp"

namespace muster::mca {

class Attribution {
 public:
  Attribution(Services& services, const Module& module);

  Loop& loop() { return loop_ ? *loop_ : services_.loop; }
  Processes& processes() { return processes_ ? *processes_ : services_.processes; }
  std::unique_ptr<Connection> connection_over(Descriptor in, Descriptor out);

 private:
  Services& services_;
  std::unique_ptr<Loop> loop_;
  std::unique_ptr<Processes> processes_;
};

}  // namespace muster::mca
