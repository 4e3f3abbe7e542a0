// A DVM's key in a file: 64 hexadecimal digits, with any white space between them, that only its owner can read.
#pragma once

#include <muster/bytes.hpp>
#include <string>

namespace muster::cli {

/// Throws a usage error.
Bytes read_key_file(const std::string& path);
/// Does nothing if the file exists.
void make_key_file(const std::string& path, BytesView key);

}  // namespace muster::cli
