// The ras framework: which hosts and slots are mine. The first that finds an allocation is chosen. Experimental.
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
  /// 0 means one a core, unless it is a limit.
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

}  // namespace muster
