// Tells libraries, and their functions, by their names.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include "framework/toolbox/words.hpp"

namespace muster::stacks {

/// The file's name in a path that /proc gives.
inline std::string module_name(std::string_view path) {
  path = path.substr(0, path.rfind(" (deleted)"));
  return std::string(path.substr(path.rfind('/') + 1));
}

inline bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Python's wheels give the libraries that they bundle names such as libgomp-a34b3233.so.1.
inline bool is_communication_library(std::string_view module) {
  return starts_with_any(module,
                         {"libmpi.",     "libmpi-", "libmpi_", "libmpich", "libmpifort", "libmpicxx", "libopen-pal",
                          "libopen-rte", "libpmix", "libpmi.", "libpmi2",  "liboshmem",  "libnccl",   "librccl",
                          "libgloo",     "libucp",  "libuct",  "libucc",   "libfabric",  "libmuster."});
}

/// For the libraries that are linked into a program, or into PyTorch.
inline bool is_communication_call(std::string_view function) {
  return starts_with_any(function,
                         {"MPI_", "PMPI_", "PMIx_", "gloo::", "c10d::ProcessGroup", "c10d::Work::", "c10d::TCPStore"});
}

/// Any MPI function but those with which a program polls, in C's spelling or in Fortran's.
inline bool is_blocking_mpi_call(std::string_view function) {
  const std::string name = lower_case(function);
  return name.starts_with("mpi_") &&
         !starts_with_any(name.substr(4), {"test", "iprobe", "improbe", "wtime", "request_", "comm_", "win_",
                                           "parrived", "get", "fetch", "compare"});
}

inline bool is_c_library(std::string_view module) {
  return starts_with_any(module, {"libc.so", "libc-2", "libpthread", "librt.", "librt-", "libm.so", "libm-2",
                                  "ld-linux", "ld-2", "[vdso"});
}

inline bool is_openmp_runtime(std::string_view module) {
  return starts_with_any(module, {"libgomp", "libomp.", "libomp-", "libiomp"});
}

inline bool is_language_runtime(std::string_view module) {
  return is_c_library(module) || is_openmp_runtime(module) ||
         starts_with_any(module, {"libstdc++", "libc++", "libgcc"});
}

inline bool is_python(std::string_view module) {
  return starts_with_any(module, {"python2", "python3", "libpython"}) || module == "python";
}

}  // namespace muster::stacks
