// Asks for the addresses of hosts, and does not wait long for a name server.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "framework/mca/services.hpp"

namespace muster::cli {

/// For Services::look_up_hosts. It asks for each name once, and has one second for all that it is ever asked. A name
/// that gets no answer in that time is taken for unknown.
class NameService {
 public:
  std::vector<mca::HostRecord> operator()(std::span<const std::string> names);

 private:
  std::map<std::string, std::vector<std::string>> addresses_;
  std::set<std::string> own_;
  std::chrono::steady_clock::duration time_left_ = std::chrono::seconds(1);
};

}  // namespace muster::cli
