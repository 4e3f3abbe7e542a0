// Threads for the calls that may block.
#pragma once

#include <muster/interface.hpp>
#include <thread>

namespace muster {

/// The thread blocks every signal, so that all of them stay with the loop. Throws if the system refuses it.
std::thread start_thread(Callback body);

}  // namespace muster
