// What libpmix asks of its host. Each upcall copies its arguments into a call to the daemon, and returns.
#pragma once

#include <pmix_server.h>

namespace muster::pmix {

pmix_server_module_t upcalls();

/// Publishing, looking up and querying, which the table above includes.
void add_directory_upcalls(pmix_server_module_t& table);

}  // namespace muster::pmix
