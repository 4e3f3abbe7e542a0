// Seeded chance. It uses no standard distribution, so a seed gives the same run with every compiler.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <muster/bytes.hpp>
#include <muster/loop.hpp>
#include <random>

#include "test/support/check.hpp"

namespace muster::sim {

class Chance {
 public:
  explicit Chance(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t any() { return engine_(); }
  std::uint32_t below(std::uint64_t end) { return static_cast<std::uint32_t>(any() % end); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Duration up_to(Duration most) { return Duration(any() % static_cast<std::uint64_t>(most.count() + 1)); }
  template <class Values>
  auto among(const Values& values) {
    return values[below(values.size())];
  }
  Bytes bytes(std::size_t size) {
    Bytes result(size, '\0');
    for (char& byte : result) byte = static_cast<char>(any());
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

/// Calls `body(seed)` for the seeds from 1 to `count`, or for MUSTER_TEST_SEED alone. A failure names its seed.
template <class Body>
void for_seeds(std::uint64_t count, Body body) {
  const char* chosen = std::getenv("MUSTER_TEST_SEED");  // NOLINT(concurrency-mt-unsafe): one thread
  const std::uint64_t first = chosen != nullptr ? std::stoull(chosen) : 1;
  for (std::uint64_t seed = first; seed < first + (chosen != nullptr ? 1 : count); ++seed) {
    const std::string replay = concat("; MUSTER_TEST_SEED=", seed, " replays this");
    try {
      body(seed);
    } catch (const test::Failure& failure) {
      throw test::Failure{failure.message + replay};
    } catch (const std::exception& error) {
      throw test::Failure{concat("unexpected exception: ", error.what(), replay)};
    }
  }
}

}  // namespace muster::sim
