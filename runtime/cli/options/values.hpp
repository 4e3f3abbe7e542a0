// The values of options that have a syntax of their own. Each throws a usage error.
#pragma once

#include <string>

#include "runtime/cli/options/command_line.hpp"

namespace muster::cli {

std::uint32_t parse_in_range(std::string_view text, std::uint32_t least, std::uint32_t most);
std::uint16_t parse_port(std::string_view text);
/// A number, or GNU parallel's "soon,fail=N".
std::uint32_t parse_halt(std::string_view text);
/// A size of at least a mebibyte.
std::uint64_t parse_memory(std::string_view text);
/// "USR1", "SIGUSR1" or a number.
int parse_signal(const std::string& text);
/// Whether a value of --with-ft, in any of Open MPI's spellings, turns it on.
bool parse_fault_tolerance(const std::string& text);
/// Checks that the text is NAME, NAME=VALUE or PREFIX*, and returns it.
std::string checked_export(std::string text);
/// Checks a pattern of output/pattern.hpp, and returns it. %t is allowed only if `time` is given.
std::string checked_pattern(std::string pattern, std::optional<Duration> time);

void choose_input(protocol::StreamOptions& streams, const std::string& text);
void choose_folder(OutputStyle& style, std::string_view text);
/// Open MPI 5's --output, --display and --runtime-options.
void choose_output(CommandLine& line, const std::string& text);
void choose_display(CommandLine& line, const std::string& text);
void choose_runtime_options(CommandLine& line, const std::string& text);
/// `kind` is "job" or "rank".
std::uint32_t parse_id(std::string_view text, const char* kind);

}  // namespace muster::cli
