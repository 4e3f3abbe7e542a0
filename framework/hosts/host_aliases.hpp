// Finds the names in users' lists that mean one host: by the name service, or else by their domains.
#pragma once

#include <map>
#include <set>

#include "framework/hosts/host_identity.hpp"

namespace muster {

class HostAliases {
 public:
  /// In a longer list, only addresses and names that begin alike are looked up.
  static constexpr std::size_t most_look_ups = 256;

  explicit HostAliases(mca::Services& services) : services_(services) {}

  /// Gives each host the name under which it was first seen, in this list or an earlier one. This host's names stay as
  /// they are, and join the services' host_aliases.
  void unify(std::vector<Host>& hosts);

 private:
  std::string spelling_of(const std::string& name) const;
  void add_name(const std::string& name, const mca::HostRecord& record, bool is_unambiguous);

  mca::Services& services_;
  std::map<std::string, std::string> spellings_;
  /// For each address: the first name that has it, and all addresses of that name.
  std::map<std::string, std::pair<std::string, std::set<std::string>>> by_address_;
  /// For each short name: the first name that has it, and whether the name service knows that name.
  std::map<std::string, std::pair<std::string, bool>> by_short_name_;
};

/// Gives each of the hosts that is one of the members, under another name, that member's name. Members that
/// share an address with each other are known by their own names alone. HostAliases::most_look_ups holds for both lists
/// together.
void respell_as_in(const std::vector<std::string>& members, std::vector<Host>& hosts, mca::Services& services);

/// A scheduler may give this host's name with a domain that the host itself leaves out. This needs no name service.
void note_own_long_name(const std::vector<Host>& allocation, mca::Services& services);

}  // namespace muster
