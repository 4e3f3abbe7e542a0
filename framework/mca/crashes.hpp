// Names the plugin that has caused a crash, an uncaught exception or a call of exit().
#pragma once

namespace muster::mca {

/// Installs handlers that write the cause into the process's CallRecord, and then let a crash take its course, with its
/// core dump. A signal that has a handler already, such as a sanitizer's, keeps it. Call this once, on the main thread.
void catch_crashes();

}  // namespace muster::mca
