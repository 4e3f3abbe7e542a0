// Messages framed on a byte stream.
#pragma once

#include <muster/connection.hpp>
#include <muster/descriptor.hpp>
#include <muster/loop.hpp>

namespace muster {

/// Over a socket (leave `out` empty) or two pipes. Makes them non-blocking.
std::unique_ptr<Connection> connection_over(Loop& loop, Descriptor in, Descriptor out = {});

}  // namespace muster
