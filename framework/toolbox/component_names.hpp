// The few names of components that have a meaning outside the component.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

// An address says which transport takes it. These two take the addresses that no listener has made: HOST:PORT as a user
// writes it, and IN,OUT for a launch agent's streams. The name decides, since a plugin may replace either.
inline constexpr const char* transport_of_ip_addresses = "tcp";
inline constexpr const char* transport_of_descriptors = "pipe";

/// Open MPI's name for a component that Muster calls otherwise. Users' scripts still pass it.
struct OpenMpiName {
  std::string_view framework;
  std::string_view in_open_mpi;
  std::string_view in_muster;
};

inline constexpr std::array open_mpi_names{OpenMpiName{"plm", "rsh", "ssh"},
                                           OpenMpiName{"rmaps", "rank_file", "rankfile"}};

/// Replaces Open MPI's names in a list of that framework's components. Returns whether there were any.
inline bool translate_open_mpi_names(std::string_view framework, std::vector<std::string>& components) {
  bool has_translated = false;
  for (std::string& component : components) {
    for (const OpenMpiName& name : open_mpi_names) {
      if (name.framework != framework || name.in_open_mpi != component) continue;
      component = name.in_muster;
      has_translated = true;
    }
  }
  return has_translated;
}

}  // namespace muster
