// A second way to a DVM, for when its files have been cleaned away. Its head also listens on abstract sockets, which
// nobody can remove. Their names tell which of the head's descriptors is its log, and /proc still opens that.
#pragma once

#include <muster/descriptor.hpp>
#include <string>
#include <vector>

namespace muster::cli {

struct FallbackSockets {
  /// The DVM's name.
  std::string name;
  std::string job_address;
  std::string control_address;
  Descriptor log;
};

/// For the head: the listeners for jobs and for control commands.
std::array<Descriptor, 2> open_fallback_sockets(const std::string& directory, const Descriptor& log,
                                                std::uint64_t random);

/// The sockets of this user's DVMs that were started in a directory of that name, whether or not their files remain.
std::vector<FallbackSockets> fallback_sockets_in(const std::string& directory);

}  // namespace muster::cli
