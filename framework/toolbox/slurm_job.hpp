// How the variables of a Slurm job describe it.
#pragma once

#include <muster/environment.hpp>
#include <string>
#include <vector>

namespace muster::slurm {

/// What follows the names of each component's variables: "_HET_GROUP_0" and so on, or just "" for a plain job.
std::vector<std::string> component_suffixes(const Environment& environment);

/// "n[1-2],gpu7" is n1, n2 and gpu7.
std::vector<std::string> expand_nodes(std::string_view text);
/// Throws for more than any list may have.
void check_length(std::uint64_t nodes);

}  // namespace muster::slurm
