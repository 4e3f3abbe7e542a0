// Phrases that the messages of the head and the daemons share.
#pragma once

#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <string>

namespace muster::wording {

/// "30 s", "0.25 s".
std::string seconds(Duration duration);
/// "rank 3", "ranks 0-2,5". A long list is cut short.
std::string ranks(const IdSet& ranks);
/// "signal 11 (SIGSEGV, Segmentation fault)".
std::string signal(int number);

}  // namespace muster::wording
