// Usage: simulated-launch tree|flat HOSTS...
// A whole launch of HOSTS x 128 ranks with one barrier, on the simulator. Prints a JSON object for each size.
// In a tree launch daemons start further daemons, as by ssh; in a flat one the head starts them all, as under Slurm.
#include <malloc.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "test/sim/cluster/cluster.hpp"

namespace muster::simulated_launch {
namespace {

using namespace sim;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t ranks_per_host = 128;

/// The heap that was taken during the head's turns. Global, since operator new is.
struct HeadsHeap {
  const VirtualLoop* head = nullptr;
  std::size_t bytes = 0;
  std::size_t peak = 0;
};
HeadsHeap heap;

struct Figures {
  Duration simulated_time{};
  Traffic all;
  Traffic at_head;
  /// At the end of the job.
  std::size_t heads_connections = 0;
  Clock::duration work{};
  Clock::duration heads_work{};
};

Figures launch(const Blueprint& blueprint) {
  Figures figures;
  const auto began = Clock::now();
  Cluster cluster(1, blueprint, [](Cluster& built) { heap.head = &built.head().node; });
  const Node& head = cluster.head().node;
  const Outcome& outcome = cluster.submit(all_do({step::Initialize{}, step::Fence{false}, step::Finalize{}}));
  cluster.time().run_until([&, last = Clock::now()]() mutable {
    const auto now = Clock::now();
    if (head.has_the_turn()) figures.heads_work += now - last;
    last = now;
    return outcome.finished;
  });
  heap.head = nullptr;
  if (!outcome.finished || outcome.failure) throw Error(concat("the launch has failed: ", outcome.message()));

  figures.work = Clock::now() - began;
  figures.simulated_time = cluster.time().now();
  figures.at_head = {head.sent.messages + head.received.messages, head.sent.bytes + head.received.bytes};
  figures.heads_connections = head.connections().size();
  for (std::uint32_t number = 0; number <= blueprint.hosts; ++number) {
    const Traffic& sent = cluster.host(number).node.sent;
    figures.all = {figures.all.messages + sent.messages, figures.all.bytes + sent.bytes};
  }
  return figures;
}

/// Where only latency takes time, the time is the longest chain of messages.
std::int64_t count_rounds(std::uint32_t hosts, bool flat) {
  const Model latency_alone{.latency = Duration(100), .jitter = {}, .bytes_per_second = ~0ULL >> 12, .overhead = {}};
  const Blueprint blueprint{
      .hosts = hosts, .slots = 1, .model = latency_alone, .rank_start = {}, .login_time = {}, .flat_launch = flat};
  return launch(blueprint).simulated_time / latency_alone.latency;
}

void report(std::uint32_t hosts, bool flat) {
  const auto rounds = count_rounds(hosts, flat);
  heap.peak = heap.bytes;
  const Figures figures = launch({.hosts = hosts, .slots = ranks_per_host, .flat_launch = flat});
  auto microseconds = [](auto time) { return std::chrono::duration_cast<Duration>(time).count(); };
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::puts(concat("{\"hosts\": ", hosts, ", \"ranks\": ", hosts * ranks_per_host, ", \"rounds\": ", rounds,
                   ", \"simulated_us\": ", figures.simulated_time.count(), ", \"messages\": ", figures.all.messages,
                   ", \"bytes\": ", figures.all.bytes, ", \"head_messages\": ", figures.at_head.messages,
                   ", \"head_bytes\": ", figures.at_head.bytes, ", \"head_connections\": ", figures.heads_connections,
                   ", \"work_us\": ", microseconds(figures.work),
                   ", \"head_work_us\": ", microseconds(figures.heads_work),
                   ", \"memory_bytes\": ", usage.ru_maxrss * 1024, ", \"head_memory_bytes\": ", heap.peak, '}')
                .c_str());
  (void)std::fflush(stdout);
}

/// Each block ends in a byte that says whether it is the head's.
char& owner_of(void* block) { return static_cast<char*>(block)[malloc_usable_size(block) - 1]; }

}  // namespace
}  // namespace muster::simulated_launch

void* operator new(std::size_t size) {
  using namespace muster::simulated_launch;
  void* block = std::malloc(size + 1);
  if (block == nullptr) throw std::bad_alloc();
  owner_of(block) = static_cast<char>(heap.head != nullptr && heap.head->has_the_turn());
  if (owner_of(block) != 0) heap.peak = std::max(heap.peak, heap.bytes += malloc_usable_size(block));
  return block;
}

__attribute__((noinline)) void operator delete(void* block) noexcept {
  using namespace muster::simulated_launch;
  if (block != nullptr && owner_of(block) != 0) heap.bytes -= malloc_usable_size(block);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

int main(int count, char** arguments) {
  try {
    const std::string_view launch = count > 1 ? arguments[1] : "";
    if (launch != "tree" && launch != "flat") throw muster::Error("usage: simulated-launch tree|flat HOSTS...");
    for (int index = 2; index < count; ++index) {
      muster::simulated_launch::report(static_cast<std::uint32_t>(std::stoul(arguments[index])), launch == "flat");
    }
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
