// Errors, times, sizes and tables as people read them.
#pragma once

#include <muster/error.hpp>
#include <string>
#include <vector>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

/// "muster: PLACE: CAUSE", and the remedy indented below it.
std::string message_for(const Error& error);
/// What the action returns; or if it throws, the error's status, once that is on standard error.
int status_of(const std::function<int()>& action);
/// Writes to standard output, and throws if it cannot.
void print(std::string_view text);

const char* name_of(protocol::Stream stream);
/// "SIGTERM".
std::string signal_name(int number);
/// The present moment, as "2025-03-01T09:30:00.250Z".
std::string timestamp();
/// "2.4ms", "12.3s", "4m05s", "3h20m".
std::string readable_time(Duration time);
/// "512K", "12.3M".
std::string readable_size(std::uint64_t bytes);
/// "1 job", "2 jobs".
std::string counted(std::uint64_t count, std::string_view noun);

/// Rows in aligned columns. Control characters in a cell are shown as `?`.
std::string table(std::vector<std::vector<std::string>> rows);
std::string waterfall(const std::vector<protocol::client::Stage>& stages);

}  // namespace muster::cli
