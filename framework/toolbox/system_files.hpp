// Files and folders that may well be absent, such as those of /proc and /sys.
#pragma once

#include <muster/descriptor.hpp>
#include <optional>
#include <string>
#include <vector>

namespace muster {

/// Nothing if the file cannot be opened.
std::optional<std::string> contents_of(const std::string& path);
/// What can still be read from an open file.
std::string rest_of(const Descriptor& file);

/// Writes to a file that exists, such as a cgroup's. Returns whether the file has taken all of the text.
bool write_setting(const std::string& path, std::string_view text);

/// The names in a folder, in no order and without those that start with a dot. None if it cannot be read.
std::vector<std::string> entries_of(const std::string& folder);

}  // namespace muster
