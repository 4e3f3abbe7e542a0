// Events for this server's clients. Call these on the main thread.
#pragma once

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {

void deliver(const to_server::Event& news);
void deliver(const to_server::Lost& news);

}  // namespace muster::pmix
