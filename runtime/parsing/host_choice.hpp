// From --host and the files that name hosts to the hosts that a program may use. Mistakes throw usage errors.
#pragma once

#include "framework/hosts/host_aliases.hpp"
#include "framework/hosts/named_hosts.hpp"
#include "runtime/parsing/policy.hpp"

namespace muster::parsing {

/// One instance serves a whole job, so that a host has the same name in all the job's lists.
class HostChooser {
 public:
  HostChooser(mca::Services& services, const Dialect& dialect)
      : services_(services), dialect_(dialect), aliases_(services) {}

  protocol::HostChoice choose(const PlacementOptions& options, const Policy& policy);
  /// Each host of the file once.
  std::vector<Host> read_hostfile(const std::string& path, std::string_view kind);

 private:
  NamedHosts read(const std::vector<std::string>& paths, std::string_view kind);
  std::vector<Host> usable_hosts(NamedHosts named) const;
  RankLines read_rank_lines(const Policy& policy, NamedHosts named);
  std::vector<Host> turns_of(NamedHosts named) const;
  ThisHost own() const { return ThisHost(services_); }

  mca::Services& services_;
  const Dialect& dialect_;
  HostAliases aliases_;
};

/// The error for a `binding=` in a hostfile that only says where daemons start.
Error misplaced_binding(const Host& host);

}  // namespace muster::parsing
