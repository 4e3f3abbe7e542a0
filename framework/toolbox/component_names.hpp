// Open MPI's names for components that Muster calls otherwise. Users' scripts still pass them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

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
