// What `muster ps` and `muster hosts` print for people.
#pragma once

#include <string>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

std::string job_table(const protocol::client::JobTable& listed);
std::string host_table(const protocol::client::HostTable& listed);

}  // namespace muster::cli
