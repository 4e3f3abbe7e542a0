// Hosts as users name them: --host, and hostfiles in Open MPI's and Hydra's dialects. Mistakes throw usage errors.
#pragma once

#include <map>
#include <muster/ras.hpp>
#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"

namespace muster {

struct NamedHosts {
  /// In order, and as often as each was named.
  std::vector<Host> listed;
  /// The names after ^.
  std::vector<std::string> excluded;
  /// Whether any host was given a count of slots, even if that count is `auto`.
  bool has_counts = false;
  /// Hydra's binding=, by positions in `listed`.
  std::map<std::size_t, std::string> bindings;
};

/// Each value is a list of [^][USER@]HOST[:SLOTS]. A host without a count has one slot.
NamedHosts parse_host_options(const std::vector<std::string>& values);

struct Hostfile {
  std::string name;
  std::vector<TextLine> lines;
};

/// A host without a count has a slot for each core.
NamedHosts parse_hostfiles(const std::vector<Hostfile>& files);

}  // namespace muster
