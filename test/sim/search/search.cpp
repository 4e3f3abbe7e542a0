#include "test/sim/search/search.hpp"

namespace muster::sim {

void run_scenario(std::uint64_t seed) {
  const Scenario scenario = draw_scenario(seed);
  const History history = run(scenario);
  if (const auto violation = judge(scenario, history)) {
    throw test::Failure{concat(violation->invariant, ": ", violation->detail, '\n', account_of(scenario),
                               account_of(history), "`contrib/bench search --seed ", seed, "` shows this too")};
  }
}

}  // namespace muster::sim
