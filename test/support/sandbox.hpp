// A registry for a test, in one line: `Sandbox box({{"grpcomm", "ring"}}); box.registry.select<Grpcomm>();`
#pragma once

#include <string>

#include "framework/mca/registry.hpp"
#include "framework/os/event_loop.hpp"
#include "test/support/values.hpp"

namespace muster::test {

/// Has the preloaded components and the modules that lie in the build folder. Until a component is opened, a test may
/// still add to `catalog` and change `services`, whose host is "here" and whose environment is only PATH.
class Sandbox {
  struct RealWorld;
  std::unique_ptr<RealWorld> real_;

 public:
  /// On a real loop of its own, with real child processes.
  explicit Sandbox(const Values& values = {});
  explicit Sandbox(std::initializer_list<Values::value_type> values) : Sandbox(Values(values)) {}
  /// On another loop, such as a virtual one or another sandbox's. It cannot start processes.
  explicit Sandbox(Loop& loop, const Values& values = {});
  ~Sandbox();

  /// These two need the real loop.
  EventLoop& loop();
  /// Fails the test if `done` does not come to hold in time.
  void run_until(const std::function<bool()>& done, Duration patience = std::chrono::seconds(60));

  /// All lines of the logs, each with its newline.
  std::string printed;
  mca::Services services;
  mca::Catalog catalog;
  mca::Registry registry;

 private:
  Sandbox(Loop* loop, const Values& values);
};

}  // namespace muster::test
