// Files that give every rank its host and CPUs: `rank 0=node1 slot=1:0-2`. Mistakes throw usage errors.
#pragma once

#include <muster/ras.hpp>
#include <muster/rmaps.hpp>
#include <string>
#include <vector>

#include "framework/hosts/host_identity.hpp"
#include "framework/toolbox/text_file.hpp"

namespace muster {

/// A line for each rank, in their order.
struct RankLines {
  /// The hosts that MapLine::host refers to. Each has a slot for each of its lines.
  std::vector<Host> hosts;
  std::vector<MapLine> lines;
};

RankLines parse_rankfile(const std::vector<TextLine>& lines, const std::string& file, const ThisHost& own);

/// One rank for each time that a host is listed.
RankLines sequence_of(const std::vector<Host>& listed, const ThisHost& own);

/// The numbers of a list such as "4,0-2", in that order and each once.
std::vector<std::uint32_t> parse_cpu_list(std::string_view text);

}  // namespace muster
