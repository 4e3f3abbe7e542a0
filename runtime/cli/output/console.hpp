// Printing at once, for a command that has no presenter or no longer has one.
#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <muster/error.hpp>
#include <string>

namespace muster::cli {

inline constexpr std::array ending_signals{SIGTERM, SIGINT, SIGHUP, SIGQUIT};
/// Why Muster ends, with the status that goes with it.
Error ended_by_signal(int number);
Error head_killed_by(int signal);

/// "muster: PLACE: CAUSE", and the remedy indented below it.
std::string message_for(const Error& error, std::string_view evidence = {});
/// Returns what the action returns. If it throws, prints the error and returns the error's status.
int status_of(const std::function<int()>& action);
/// Writes to standard output. Returns false if the reader has left, and throws for any other failure.
bool print(std::string_view text);

}  // namespace muster::cli
