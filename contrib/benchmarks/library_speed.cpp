// Times libmuster on rank 0, and prints one JSON object: library_speed round-trip|bandwidth|empty|busy COUNT
// mpi_speed.c does the first two in the same way.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <muster/world.hpp>

namespace {

using namespace muster;

constexpr std::size_t block_size = 1 << 20;
constexpr int blocks_at_once = 16;

void round_trip(World& world) {
  const Rank peer = 1 - world.rank();
  std::uint64_t word = 0;
  if (world.rank() == 0) world.send(peer, 0, bytes_of(word)).wait();
  world.receive(peer, 0, room_in(word)).wait();
  if (world.rank() == 1) world.send(peer, 0, bytes_of(word)).wait();
}

void stream_blocks(World& world, Bytes& block) {
  if (world.rank() == 0) {
    std::vector<Request<>> sends;
    sends.reserve(blocks_at_once);
    for (int count = 0; count < blocks_at_once; ++count) sends.push_back(world.send(1, 0, block));
    for (auto& send : sends) send.wait();
    world.receive(1, 1, {}).wait();
  } else {
    std::vector<Request<Receipt>> receives;
    receives.reserve(blocks_at_once);
    for (int count = 0; count < blocks_at_once; ++count) receives.push_back(world.receive(0, 0, block));
    for (auto& receive : receives) receive.wait();
    world.send(0, 1, {}).wait();
  }
}

/// All on rank 1, so that each crosses the network.
struct Empty {
  static constexpr auto id = "bench.empty";
  static Rank assign(std::uint32_t /*index*/, std::uint32_t /*count*/) { return 1; }
  void compute(const Fragment& /*fragment*/) const {}
};

/// About ten milliseconds each.
struct Busy {
  static constexpr auto id = "bench.busy";
  std::uint64_t mixed = 0;

  static std::uint64_t compute(const Fragment& fragment) {
    std::uint64_t state = fragment.index();
    for (int round = 0; round < 5'000'000; ++round) state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15 + 1;
    return state;
  }
  void combine(const Fragment& /*fragment*/, std::uint64_t state) { mixed ^= state; }
};

template <class Job>
void lead(World& world, std::uint32_t count, Schedule schedule) {
  Job job;
  if (world.rank() == 0) world.execute(job, count, schedule);
  world.serve();
}

void work(World& world, const std::string& what, std::uint32_t count) {
  if (what == "empty") return lead<Empty>(world, count, Schedule::assigned);
  if (what == "busy") return lead<Busy>(world, count, Schedule::cluster);
  Bytes block(what == "bandwidth" ? block_size : 0, 'b');
  for (std::uint32_t done = 0; done < count; done += block.empty() ? 1 : blocks_at_once)
    if (block.empty()) {
      round_trip(world);
    } else {
      stream_blocks(world, block);
    }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw Error("usage: library_speed round-trip|bandwidth|empty|busy COUNT");
  const auto repeats = static_cast<std::uint32_t>(std::stoul(arguments[2]));
  World world;
  world.enroll<Empty>();
  world.enroll<Busy>();
  work(world, arguments[1], repeats / 10);
  const auto began = std::chrono::steady_clock::now();
  work(world, arguments[1], repeats);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - began;

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto peaks = world.allgather(usage.ru_maxrss);
  if (world.rank() == 0) {
    std::cout << R"({"ranks": )" << world.size() << R"(, "each_us": )" << time.count() / repeats << R"(, "peak_kib": )"
              << std::max(peaks.front(), peaks.back()) << "}\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "library_speed: " << error.what() << '\n';
  return 1;
}
