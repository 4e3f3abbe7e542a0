// Which names mean the same host. Two do only where that is certain without DNS.
#pragma once

#include <cstdint>
#include <muster/ras.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace muster {

bool is_this_host(const std::string& name, const std::string& own_name);

/// Finds hosts by name. One name with two ports is two hosts, as when ports are forwarded.
class HostFinder {
 public:
  explicit HostFinder(std::string own_name) : own_name_(std::move(own_name)) {}

  /// Returns the number that the host has from now on: `number`, unless it has been added before.
  std::uint32_t add(const Host& host, std::uint32_t number);
  /// A host without a port is the first of its name.
  std::optional<std::uint32_t> find(const Host& host) const;

 private:
  std::string key_of(const Host& host) const;

  std::string own_name_;
  std::unordered_map<std::string, std::uint32_t> exact_;
  std::unordered_map<std::string, std::uint32_t> with_any_port_;
};

/// Each host once, where and as it was first named, with its counts added up.
std::vector<Host> merge_hosts(const std::vector<Host>& listed, const std::string& own_name);

void exclude_hosts(std::vector<Host>& hosts, const std::vector<std::string>& names, const std::string& own_name);

}  // namespace muster
