// MPI's info keys for a spawn, as Open MPI and MPICH send them, turned into the options that say the same.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "runtime/head/hosts.hpp"
#include "runtime/head/placement/request.hpp"

namespace muster::head {

/// One program of a spawn, with its keys applied. Every error names the key at fault.
struct KeyedProgram {
  /// Reads no file.
  KeyedProgram(const pmi_call::Spawn& spawn, std::size_t index, mca::Registry& registry);

  /// Throws unless the keys' hosts are the DVM's. It reads the keys' files.
  void check_hosts(const Hosts& hosts, mca::Registry& registry) const;

  SpawnProgram program;
  std::string process_set;
  placement::Options options;
  /// All that placing it reads.
  std::vector<std::string> files;
  std::vector<std::string> unknown_keys;

 private:
  void apply(const NamedValue& key);
  void prefer_host_to_add_host();

  std::vector<NamedValue> host_keys_;
  std::vector<std::string> policy_keys_;
};

}  // namespace muster::head
