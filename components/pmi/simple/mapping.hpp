// PMI_process_mapping, which tells MPICH which ranks share a host.
#pragma once

#include <muster/job.hpp>
#include <vector>

namespace muster::simple {

/// `hosts` has each rank's host. Nothing if the mapping would not fit in a reply; MPICH then compares host names.
std::optional<std::string> process_mapping(const std::vector<std::uint32_t>& hosts);
std::optional<std::string> process_mapping(const Job& job);

}  // namespace muster::simple
