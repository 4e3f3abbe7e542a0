// What Muster knows of Open MPI's parameters. Most are for the MPI library and are passed on. Those of its launcher are
// synonyms of Muster's, or in the table of foreign.hpp.
#pragma once

#include <muster/environment.hpp>
#include <string_view>

namespace muster::mca {

/// Whether the prefix is one that Open MPI is known to use.
bool has_open_mpi_prefix(std::string_view name);
bool is_for_open_mpi_launcher(std::string_view name);

/// NAME, if the variable is an OMPI_MCA_NAME or PRTE_MCA_NAME that the user meant for a launcher; or else empty.
std::string_view launcher_parameter_in(std::string_view variable, const Environment& environment);

}  // namespace muster::mca
