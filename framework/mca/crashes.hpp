// Names the plugin that has caused a crash, an uncaught exception or a call of exit().
#pragma once

namespace muster::mca {

/// Tells the process's CallRecord of them, and then lets a crash take its course, with its core dump. A signal that has
/// a handler already, such as a sanitizer's, is left to that. Call it once, on the main thread.
void catch_crashes();

}  // namespace muster::mca
