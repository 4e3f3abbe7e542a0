// All that components and the runtime get from outside. The simulator supplies its own.
#pragma once

#include <functional>
#include <muster/bytes.hpp>
#include <muster/environment.hpp>
#include <muster/loop.hpp>
#include <muster/process.hpp>
#include <string>

namespace muster::mca {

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
};

}  // namespace muster::mca
