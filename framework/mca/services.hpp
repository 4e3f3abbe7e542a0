// All that components and the runtime get from outside. The simulator supplies its own.
#pragma once

#include <functional>
#include <map>
#include <muster/bytes.hpp>
#include <muster/environment.hpp>
#include <muster/loop.hpp>
#include <muster/process.hpp>
#include <span>
#include <string>
#include <vector>

namespace muster::mca {

/// What the name service knows of a host's name.
struct HostRecord {
  std::vector<std::string> addresses;
  bool is_this_host = false;
};

struct Services {
  Loop& loop;
  Processes& processes;
  /// Takes each finished line of the logs, without a newline.
  std::function<void(const std::string& line)> print;
  std::function<Bytes(std::size_t size)> random;
  std::string host_name;
  Environment environment;
  /// Optional. Called before a component from a file is opened.
  Callback on_plugin;
  /// Gives a record for each name. It blocks, so it is set only in a client.
  std::function<std::vector<HostRecord>(std::span<const std::string> names)> look_up_hosts;
  /// The other names of this host that the user has written.
  std::vector<std::string> host_aliases;
  /// Where the user has written several names for another host: maps each later name to the first.
  std::map<std::string, std::string> host_spellings;
  /// In a daemon of a scheduler's step: `environment` as it was before this host changed it. Empty elsewhere.
  Environment exported;
};

}  // namespace muster::mca
