// `muster new`: a plugin project that works as it stands.
#pragma once

#include <string>

namespace muster::cli {

/// Writes ./NAME and returns the exit status. Throws a usage error for a bad name or a folder that exists.
int new_plugin(const std::string& framework, const std::string& name);

}  // namespace muster::cli
