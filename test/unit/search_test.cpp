// Fixed seeds of the search. `contrib/bench search` draws fresh ones.
#include "test/sim/search/search.hpp"

namespace muster::test::search {
namespace {

TEST(search_passes_the_first_seeds) {
  sim::for_seeds(100, [](std::uint64_t seed) { sim::check_scenario(sim::draw_scenario(seed)); });
}

TEST(search_passes_the_seeds_that_once_failed) {
  const std::vector<std::uint64_t> seeds{
      8,             // a reset link loses its host
      22,            // a flat launch leaves every host a child of the head
      29,            // a job that misses a lost host does not say that it was lost
      46,            // an outage of 0.8 T loses its host
      150,           // a reset during the handshake fails the launch
      167,           // a request is lost with a relay
      227,           // an outage of a side link fails a job
      384,           // a fence step is lost with a relay
      5519,          // a signal is lost with a relay
      6802,          // the news of a host's death is lost with a relay further up
      158225306867,  // a daemon is stopped before its first tick, and its link is reset meanwhile
      158225322544,  // the same, with an outage
      561687974526,  // a dead parent's last words come late, after an outage, and pass for a sign of life
      561687998719,  // a daemon that was stopped understates to its children how long it has been adrift
      561688049852,  // the last words of a frozen parent come late
      669637054872,  // a host is lost below one that has lost its parent and cannot reach the head
      669637057203,  // a spawn runs out of patience while hosts are still logging in
      669637060868,  // the same, while a host is frozen
      669637105997,  // a daemon that thaws finds out too late that its link is dead
      694333030770,  // a link recovers in one direction only, and a second outage follows
      941930528217,  // a daemon thaws when its parent has died
  };
  for (const std::uint64_t seed : seeds) sim::check_scenario(sim::draw_scenario(seed, sim::Repertoire::plain));
}

TEST(search_passes_the_seeds_with_restarts_that_once_failed) {
  const std::vector<std::uint64_t> seeds{
      129010986117,  // the only spare is below the lost host, and has yet to reattach
      134010989615,  // a spawned job loses its host when its parent has ended
  };
  for (const std::uint64_t seed : seeds) sim::check_scenario(sim::draw_scenario(seed, sim::Repertoire::restarts));
}

}  // namespace
}  // namespace muster::test::search
