// What a real process gives its components as services.
#pragma once

#include <muster/bytes.hpp>
#include <muster/environment.hpp>
#include <string>

namespace muster {

Environment current_environment();
std::string own_host_name();
Bytes random_bytes(std::size_t size);
/// Writes a line and its newline in one piece.
void print_to_error(const std::string& line);

}  // namespace muster
