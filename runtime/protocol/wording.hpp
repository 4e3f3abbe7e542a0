// Phrases that the messages of the client, the head and the daemons share.
#pragma once

#include <muster/id_set.hpp>
#include <muster/loop.hpp>
#include <string>

namespace muster::wording {

/// A time limit, exactly: "30 s", "0.25 s".
std::string seconds(Duration duration);
/// "512K", "12.3M".
std::string size(std::uint64_t bytes);
/// "1 job", "2 jobs".
std::string counted(std::uint64_t count, std::string_view noun);
/// "line 3", "lines 0-2,5". A long list is cut short.
std::string numbered(std::string_view noun, const IdSet& numbers);
inline std::string ranks(const IdSet& ranks) { return numbered("rank", ranks); }
/// "SIGTERM", or "signal 40" for one that has no name.
std::string signal_name(int number);
/// "signal 11 (SIGSEGV, Segmentation fault)".
std::string signal(int number);

}  // namespace muster::wording
