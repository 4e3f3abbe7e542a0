// The MPIR process acquisition interface, through which a parallel debugger learns a job's processes from its launcher.
// The specification is the MPI Forum's, version 1.1. It prescribes the global variables.
#pragma once

#include "runtime/protocol/client.hpp"

namespace muster::cli::mpir {

/// Whether a debugger has started this process, or has attached since.
bool is_debugged();

/// Fills in the table, and lets a debugger that waits for it stop. Returns when the debugger lets this process go on.
void publish(protocol::client::ProcessTable table);
/// The processes have ended.
void withdraw();

}  // namespace muster::cli::mpir
