// Usage: simulated-search FIRST COUNT | simulated-search SEED
// Tries COUNT seeds and prints a line for each: the seed, and after tabs any invariant that it breaks and how. With a
// lone seed it prints the whole scenario and what happened.
#include <unistd.h>

#include <cstdio>

#include "test/sim/search/search.hpp"

namespace muster::simulated_search {
namespace {

using namespace sim;

/// A loop that spins without letting virtual time pass ends the program by SIGALRM.
constexpr unsigned seconds_per_seed = 60;

/// At once, since the next thing may be a crash.
void print(const std::string& text) {
  (void)std::fputs(text.c_str(), stdout);
  (void)std::fflush(stdout);
}

void try_seeds(std::uint64_t first, std::uint64_t count) {
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    ::alarm(seconds_per_seed);
    const Scenario scenario = draw_scenario(seed);
    auto violation = judge(scenario, run(scenario));
    if (violation) std::ranges::replace(violation->detail, '\n', ' ');
    print(concat(seed, violation ? concat('\t', violation->invariant, '\t', violation->detail) : "", '\n'));
  }
}

bool passes_in_full(std::uint64_t seed) {
  const Scenario scenario = draw_scenario(seed);
  print(account_of(scenario));
  const History history = run(scenario);
  const auto violation = judge(scenario, history);
  print(account_of(history));
  print(violation ? concat("FAILED, ", violation->invariant, ": ", violation->detail, '\n') : "passed\n");
  return !violation;
}

}  // namespace
}  // namespace muster::simulated_search

int main(int count, char** arguments) {
  using namespace muster::simulated_search;
  try {
    if (count == 2) return passes_in_full(std::stoull(arguments[1])) ? 0 : 1;
    if (count != 3) throw muster::Error("usage: simulated-search FIRST COUNT | simulated-search SEED");
    try_seeds(std::stoull(arguments[1]), std::stoull(arguments[2]));
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
