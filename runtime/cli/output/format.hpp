// Times and sizes as people read them.
#pragma once

#include <string>
#include <vector>

#include "runtime/protocol/client.hpp"

namespace muster::cli {

const char* name_of(protocol::Stream stream);
/// The present moment, as "2025-03-01T09:30:00.250Z".
std::string timestamp();
/// A measured time, rounded: "2.4ms", "12.3s", "4m05s", "3h20m".
std::string readable_time(Duration time);

/// The failed attempt's cause, with the restart that follows it.
Error account_of(const protocol::client::Restarting& restarting);
std::string usage_table(const protocol::client::JobUsage& usage);
std::string waterfall(const std::vector<protocol::client::Stage>& stages);

}  // namespace muster::cli
