// How the variables of a Slurm job describe it.
#pragma once

#include <muster/environment.hpp>
#include <string>
#include <vector>

namespace muster::slurm {

/// The endings of the variables' names, one for each component of a heterogeneous job: "_HET_GROUP_0" and so on, or
/// just "" for a plain job.
std::vector<std::string> component_suffixes(const Environment& environment);

/// "n[1-2],gpu7" is n1, n2 and gpu7.
std::vector<std::string> expand_nodes(std::string_view text);
/// Throws if that is more than max_hosts.
void check_length(std::uint64_t nodes);

}  // namespace muster::slurm
