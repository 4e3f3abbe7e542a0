// MPI's info keys for a spawn, as Open MPI and MPICH send them, turned into the options that say the same.
#pragma once

#include <muster/pmi_extensions.hpp>

#include "framework/hosts/host_identity.hpp"
#include "framework/mca/registry.hpp"
#include "runtime/parsing/placement_options.hpp"

namespace muster::parsing {

/// One program of a spawn, with its keys applied. Every error names the key at fault.
struct KeyedProgram {
  /// Reads no file.
  KeyedProgram(const pmi_call::Spawn& spawn, std::size_t index, mca::Registry& registry);

  bool has_host_keys() const { return !host_keys_.empty(); }
  /// Throws unless every host that the keys name is in the DVM. Reads the keys' files.
  void check_hosts(const HostFinder& dvm_hosts, mca::Registry& registry) const;

  SpawnProgram program;
  std::string process_set;
  PlacementOptions options;
  /// The files that make_request() will read for this program.
  std::vector<std::string> files;
  std::vector<std::string> unknown_keys;

 private:
  void apply(const NamedValue& key);
  void prefer_host_to_add_host();

  std::vector<NamedValue> host_keys_;
  std::vector<std::string> policy_keys_;
};

}  // namespace muster::parsing
