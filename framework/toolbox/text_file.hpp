// Files that users write, in whatever form their editor saved them.
#pragma once

#include <cstddef>
#include <muster/bytes.hpp>
#include <string>
#include <vector>

namespace muster {

struct TextLine {
  /// From 1.
  std::size_t number;
  /// UTF-8, without its ending.
  std::string text;
};

inline constexpr std::size_t default_file_limit = std::size_t{16} << 20;

/// A whole file or pipe. `kind` names it in errors: "hostfile". Throws a usage error if it cannot be read or is longer
/// than `limit` bytes.
Bytes read_file(const std::string& path, std::string_view kind, std::size_t limit = default_file_limit);

/// As read_file(), for the rest of a file that is already open.
Bytes read_rest(int descriptor, const std::string& path, std::string_view kind, std::size_t limit);

/// Whether a text that starts with these bytes is in UTF-16 or UTF-32.
bool is_wide_text(BytesView start);

/// Takes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and lines that end in LF, CRLF, CR or nothing.
/// Throws a usage error at `name` for what is no text.
std::vector<TextLine> decode_lines(BytesView bytes, const std::string& name);

/// read_file(), and then decode_lines().
std::vector<TextLine> read_lines(const std::string& path, std::string_view kind,
                                 std::size_t limit = default_file_limit);

}  // namespace muster
