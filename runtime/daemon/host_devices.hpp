// This host's GPUs and cards, which are looked for when the head first asks.
#pragma once

#include <muster/codec.hpp>

#include "runtime/daemon/machine.hpp"

namespace muster::daemon {

class HostDevices {
 public:
  explicit HostDevices(Machine& machine) : machine_(machine) {}

  /// Calls back, perhaps at once, when known() has the devices. See Hardware::devices() for the lists. A host that
  /// fails to find its devices has none, and Devices::origin says why.
  void discover(const Environment& lists, Callback on_known) {
    if (known_) return on_known();
    waiting_.push_back(std::move(on_known));
    if (work_) return;
    const auto find = [this, lists] { return encode(machine_.hardware().devices(lists)); };
    work_ = machine_.offload({find, "/sys/bus/pci", time_for_discovery}, [this](const Result<Bytes>& found) {
      known_ = found.ok() ? decode<Devices>(found.value()) : Devices{.origin = found.error().cause()};
      for (const Callback& waiter : std::exchange(waiting_, {})) waiter();
    });
  }

  const std::optional<Devices>& known() const { return known_; }

 private:
  static constexpr Duration time_for_discovery = std::chrono::seconds(20);

  Machine& machine_;
  std::optional<Devices> known_;
  std::vector<Callback> waiting_;
  Handle work_;
};

}  // namespace muster::daemon
