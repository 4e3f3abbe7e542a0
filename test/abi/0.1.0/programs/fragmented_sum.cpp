// Sums the numbers from 0 to 319,999 in 32 fragments, on all threads of all ranks.
//
//   muster run -H n1,n2,n3 ./fragmented_sum
//
// It does so twice: with results that come back as values, and with results that land in buffers.
#include <array>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <muster/world.hpp>
#include <numeric>

namespace {

constexpr std::uint32_t fragments = 32;
constexpr std::uint64_t numbers_each = 10'000;

std::uint64_t sum_from(std::uint64_t first, std::uint64_t count) {
  std::uint64_t sum = 0;
  for (std::uint64_t number = first; number < first + count; ++number) sum += number;
  return sum;
}

// A job is a plain struct. Its members go to each worker once.
struct Sum {
  static constexpr auto id = "example.sum";

  std::uint64_t length = 0;
  std::uint64_t total = 0;

  // Runs on any thread of any rank.
  std::uint64_t compute(const muster::Fragment& fragment) const { return sum_from(fragment.index() * length, length); }

  // Runs in execute(), once for each fragment.
  void combine(const muster::Fragment& fragment, std::uint64_t part) {
    std::cout << "fragment " << fragment.index() << " ran on " << fragment.host() << '\n';
    total += part;
  }
};

// A job that says where each result belongs. With verbs, a remote result is written there by RDMA.
struct SumIntoBuffers {
  static constexpr auto id = "example.sum-into-buffers";

  std::uint64_t length = 0;
  muster::ClientOnly<std::array<std::uint64_t, fragments>> parts{};

  std::span<char> result_buffer(std::uint32_t index) { return muster::room_in(parts->at(index)); }

  void compute(const muster::Fragment& fragment) const {
    const std::uint64_t part = sum_from(fragment.index() * length, length);
    std::memcpy(fragment.buffer().data(), &part, sizeof part);
  }
};

}  // namespace

int main() try {
  muster::World world;
  world.enroll<Sum>();
  world.enroll<SumIntoBuffers>();
  if (world.rank() != 0) {
    world.serve();
    return 0;
  }

  Sum sum{.length = numbers_each};
  world.execute(sum, fragments);
  std::cout << "total " << sum.total << '\n';

  SumIntoBuffers buffered{.length = numbers_each};
  world.execute(buffered, fragments);
  const auto buffered_total = std::reduce(buffered.parts->begin(), buffered.parts->end());
  std::cout << "total with result buffers " << buffered_total << '\n';

  constexpr std::uint64_t count = fragments * numbers_each;
  constexpr std::uint64_t expected = count * (count - 1) / 2;
  const bool correct = sum.total == expected && buffered_total == expected;
  std::cout << (correct ? "correct" : "WRONG") << " on " << world.size() << " ranks\n";
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "fragmented_sum: " << error.what() << '\n';
  return 1;
}
