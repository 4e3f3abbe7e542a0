// What the programs that test libmuster share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <muster/world.hpp>

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_ERROR(part, ...) expect_error([&] { (void)(__VA_ARGS__); }, part, __LINE__)

inline void expect(bool holds, const std::string& what, int line) {
  if (holds) return;
  (void)std::fprintf(stderr, "line %d: wrong: %s\n", line, what.c_str());
  std::_Exit(3);
}

inline void expect_error(const std::function<void()>& action, const std::string& part, int line) {
  std::string message = "nothing was thrown";
  try {
    action();
  } catch (const muster::Error& error) {
    message = error.what();
  }
  expect(message.find(part) != std::string::npos, muster::concat('"', message, "\" lacks \"", part, '"'), line);
}

using Scenarios = std::map<std::string, void (*)(muster::World&)>;

/// Runs the scenarios that the arguments name. Each rank that gets through prints "done RANK of SIZE".
inline int run_scenarios(const Scenarios& scenarios, std::span<char*> arguments) try {
  muster::World world;
  for (const char* name : arguments.subspan(1)) scenarios.at(name)(world);
  std::printf("done %u of %u\n", world.rank(), world.size());
  return std::fflush(stdout);
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
