// What the component's front, which every launch loads, knows of the module that links libibverbs and librdmacm.
#pragma once

#include <muster/transport.hpp>

namespace muster::verbs {

struct Options {
  /// Empty, and 0, for any.
  std::string device;
  int port = 0;
  std::vector<std::string> interfaces;

  std::size_t rdma_threshold = 0;
  /// For large messages and regions, over all links. The links' own buffers do not count.
  std::size_t registered_limit = 0;
  Duration connect_timeout{};
};

/// Exported as muster_support_verbs.
struct Support {
  std::unique_ptr<Transport> (*open)(Context& context, const Options& options);
};

}  // namespace muster::verbs
