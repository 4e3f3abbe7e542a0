#include "test/sim/search/search.hpp"

namespace muster::sim {

void check_scenario(const Scenario& scenario) {
  const History history = run(scenario);
  if (const auto violation = judge(scenario, history)) {
    throw test::Failure{concat(violation->invariant, ": ", violation->detail, '\n', account_of(scenario),
                               account_of(history), "`contrib/bench search --seed ", scenario.seed,
                               "` shows this too")};
  }
}

}  // namespace muster::sim
