// Which names mean the same host, as far as that is certain without a name service. HostAliases asks the name service.
#pragma once

#include <cstdint>
#include <muster/ras.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "framework/mca/services.hpp"

namespace muster {

class ThisHost {
 public:
  /// Without a name, it is known only as localhost.
  explicit ThisHost(std::string name = {}, std::vector<std::string> aliases = {})
      : name_(std::move(name)), aliases_(std::move(aliases)) {}
  explicit ThisHost(const mca::Services& services) : ThisHost(services.host_name, services.host_aliases) {}

  bool is(const std::string& name) const;

 private:
  std::string name_;
  std::vector<std::string> aliases_;
};

/// "n1" of "n1.example.org". An address has no shorter form.
std::string_view short_name(std::string_view name);

/// Finds hosts by name. One name with two ports is two hosts, as when ports are forwarded.
class HostFinder {
 public:
  explicit HostFinder(ThisHost own) : own_(std::move(own)) {}

  /// Returns the number that the host has from now on: `number`, unless it has been added before.
  std::uint32_t add(const Host& host, std::uint32_t number);
  /// A host without a port finds the first that was added under its name. A short name finds its long form if only one
  /// was added, and a long name finds its short form.
  std::optional<std::uint32_t> find(const Host& host) const;

 private:
  std::string key_of(const Host& host) const;

  ThisHost own_;
  std::unordered_map<std::string, std::uint32_t> exact_;
  std::unordered_map<std::string, std::uint32_t> with_any_port_;
  /// The hosts that have long names, by their short names. Nothing for a short name that several share.
  std::unordered_map<std::string, std::optional<std::uint32_t>> by_short_name_;
};

/// Each host once, where and as it was first named, with its counts added up.
std::vector<Host> merge_hosts(const std::vector<Host>& listed, const ThisHost& own);

void exclude_hosts(std::vector<Host>& hosts, const std::vector<std::string>& names, const ThisHost& own);

}  // namespace muster
