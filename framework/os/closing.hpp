// What closefrom() and close_range() do, which glibc has only from 2.34.
#pragma once

#include <climits>

namespace muster {

/// Closes the descriptors from `first` to `last`. It makes only raw system calls, and does not allocate.
void close_between(int first, int last = INT_MAX);

}  // namespace muster
