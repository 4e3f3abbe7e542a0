// Usage: simulated-sweep JOBS HOSTS...
// A sweep of one-rank jobs that keeps every slot of a simulated DVM busy, with some more waiting. Prints a JSON object
// for each size, with the head's CPU time for one job once the DVM is full.
#include <chrono>
#include <cstdio>

#include "test/sim/cluster/cluster.hpp"

namespace muster::simulated_sweep {
namespace {

using namespace sim;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t slots = 2;
constexpr std::uint32_t waiting = 8;

class Sweep {
 public:
  explicit Sweep(std::uint32_t hosts) : cluster_(1, {.hosts = hosts, .slots = slots, .standing = true}) {
    cluster_.await_hosts();
    for (std::uint32_t job = 0; job < hosts * slots + waiting; ++job) submit();
    run(hosts * slots);
  }

  /// Until so many more jobs have finished. Returns the head's share of the time.
  Clock::duration run(std::uint32_t jobs) {
    const Node& head = cluster_.head().node;
    Clock::duration work{};
    const bool is_done = cluster_.time().run_until(
        [&, goal = finished_ + jobs, last = Clock::now()]() mutable {
          const auto now = Clock::now();
          if (head.has_the_turn()) work += now - last;
          last = now;
          return finished_ >= goal;
        },
        24h);
    if (!is_done) throw Error("the sweep hangs");
    return work;
  }

 private:
  /// The jobs differ in length, so that slots come free one by one, all over the DVM.
  void submit() {
    const Duration length = 1s + cluster_.network.chance().up_to(1s);
    Outcome& outcome = cluster_.submit(all_do({step::Sleep{length}}), {.count = 1});
    outcome.on_finished = [this, &outcome] {
      if (outcome.failure) throw Error(concat("a job has failed: ", outcome.message()));
      ++finished_;
      submit();
    };
  }

  Cluster cluster_;
  std::uint32_t finished_ = 0;
};

}  // namespace
}  // namespace muster::simulated_sweep

int main(int count, char** arguments) {
  try {
    if (count < 3) throw muster::Error("usage: simulated-sweep JOBS HOSTS...");
    const auto jobs = static_cast<std::uint32_t>(std::stoul(arguments[1]));
    for (int index = 2; index < count; ++index) {
      const auto hosts = static_cast<std::uint32_t>(std::stoul(arguments[index]));
      const std::chrono::nanoseconds work = muster::simulated_sweep::Sweep(hosts).run(jobs);
      std::puts(muster::concat("{\"hosts\": ", hosts, ", \"head_work_ns\": ", work.count() / jobs, '}').c_str());
    }
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
