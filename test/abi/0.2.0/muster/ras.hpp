// The ras framework: finds hosts and slots. The first component that finds an allocation is chosen.
//
// The contract suite enforces the rules below. It runs in the environment of `make check`.
// - It names each host once.
// - It finds at least one host, even if the user names none.
// - A name is not empty, does not start with '-', and holds no blank or comma.
// - Slots that are a limit are more than 0.
// - max_slots is 0, or at least as large as slots.
// - It gives the same allocation each time, also from another object of the component.
// - A host of its allocation stays in it, once, when the user names that host.
#pragma once

#include <cstdint>
#include <muster/component.hpp>
#include <string>
#include <vector>

namespace muster {

struct Host {
  /// As the user or the scheduler wrote it.
  std::string name;
  /// For logging in; empty and 0 leave them to the launch agent.
  std::string user;
  std::uint16_t port = 0;
  /// 0 means one slot for each core, unless `slots_are_limit` is set.
  std::uint32_t slots = 0;
  /// Whether the user or a scheduler gave `slots` as a count. Only such a count is a limit.
  bool slots_are_limit = false;
  /// A limit that holds even under oversubscription; 0 for none.
  std::uint32_t max_slots = 0;
  /// Where the counts came from, for messages: "hosts.txt:3". A scheduler's component may leave it empty.
  std::string origin;
};

class Ras : public Component {
 public:
  static constexpr const char* framework = "ras";
  static constexpr std::uint32_t framework_version = 1;

  /// The allocation, in order. `named` are the hosts that the user named, if any; Muster filters a scheduler's
  /// allocation by them afterwards. A component that finds no allocation says so in unavailable().
  virtual std::vector<Host> allocate(const std::vector<Host>& named) = 0;
};

/// Derive from this extension instead of Ras if the allocation is a scheduler's job. A DVM that is started in that job
/// without a name then belongs to it.
class SchedulerRas : public Ras {
 public:
  static constexpr const char* extension_name = "muster.ras.scheduler.1";

  /// An id that tells the scheduler's job from all others that may share a host with it. Empty if it is not known.
  virtual std::string job_id() const = 0;

  void* find_extension(std::string_view name) override { return name == extension_name ? this : nullptr; }
};

}  // namespace muster
