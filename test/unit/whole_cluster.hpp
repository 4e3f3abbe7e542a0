// What the tests of whole launches on the simulator share. A failure names the seed that replays it.
#pragma once

#include "test/sim/cluster/cluster.hpp"
#include "test/support/check.hpp"

namespace muster::test::whole_cluster {

using namespace sim;
using namespace std::chrono_literals;
namespace client = protocol::client;

/// Three levels: n1, n5 and n9 are the head's children, and n2 to n4 are n1's.
inline Blueprint deep_tree(bool standing = false) {
  return {.hosts = 13, .standing = standing, .parameters = {{"runtime_fan_out", "3"}}};
}

inline Script mpi_program(std::uint32_t lines = 3) {
  return all_do(
      {step::Initialize{}, step::Fence{}, step::Print{lines}, step::Fence{}, step::Fence{false}, step::Finalize{}});
}

inline Script with_odd_one(Rank odd, const std::vector<Step>& its_steps, const Script& others) {
  return [=](Rank rank) { return rank == odd ? its_steps : others(rank); };
}

inline std::string hosts_of_ranks(const Outcome& outcome) {
  std::vector<std::string> hosts;
  hosts.reserve(outcome.ranks.size());
  for (const auto& [rank, record] : outcome.ranks) hosts.push_back(record.host);
  return join(hosts, " ");
}

inline void check_output(const Outcome& outcome, std::uint32_t ranks, std::uint32_t lines) {
  CHECK_EQUAL(outcome.output.size(), ranks);
  for (const auto& [rank, text] : outcome.output) {
    std::string expected;
    for (std::uint32_t line = 0; line < lines; ++line) expected += line_of(rank, line);
    CHECK_EQUAL(text.size(), expected.size());
    CHECK(text == expected);
  }
}

}  // namespace muster::test::whole_cluster
