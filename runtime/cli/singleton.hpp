// An MPICH program that was started without a launcher, and then needs one, runs `mpiexec [-v] -pmi_args PORT ...` and
// waits on that port for ever. Muster cannot adopt a running process as a rank, so it tells the program no.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace muster::cli {

/// The port, if these arguments of `muster run` are such a program's.
std::optional<std::uint16_t> singleton_port(std::span<const std::string> arguments);
/// Makes the program's call fail, and says why. Returns an exit status once the program has exited.
int refuse_singleton(std::uint16_t port);

}  // namespace muster::cli
