// Tests libmuster's fragmented jobs: library_jobs SCENARIO...
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <set>
#include <stdexcept>
#include <thread>

#include "library_check.hpp"

namespace {

using namespace muster;

enum class Trick : std::uint8_t { none, fail, log, linger, hold, die, hang };

/// Records where each fragment ran. Every other one has a result buffer of `buffer_size`.
struct Census {
  static constexpr auto id = "test.census";

  std::uint32_t ranks = 1;
  std::uint32_t buffer_size = 0;
  /// What the fragments on `tricky` do.
  Trick trick = Trick::none;
  Rank tricky = 0;
  ClientOnly<std::map<std::uint32_t, Rank>> places{};
  ClientOnly<std::map<std::uint32_t, Bytes>> buffers{};

  Rank assign(std::uint32_t index, std::uint32_t /*count*/) const { return index % ranks; }

  std::span<char> result_buffer(std::uint32_t index) {
    if (index % 2 == 1) return {};
    return buffers->try_emplace(index, buffer_size, '\0').first->second;
  }

  Rank compute(const Fragment& fragment) const {
    if (fragment.rank() == tricky) play(fragment);
    std::ranges::fill(fragment.buffer(), static_cast<char>(fragment.index() + 1));
    return fragment.rank();
  }

  void combine(const Fragment& fragment, Rank rank) {
    EXPECT(rank == fragment.rank() && places->emplace(fragment.index(), rank).second);
    EXPECT(BytesView(fragment.buffer().data(), fragment.buffer().size()) ==
           Bytes(fragment.index() % 2 == 1 ? 0 : buffer_size, static_cast<char>(fragment.index() + 1)));
  }

  void play(const Fragment& fragment) const {
    if (trick == Trick::fail) throw std::runtime_error("out of luck");
    if (trick == Trick::log) fragment.log(Severity::warning, concat("hello from fragment ", fragment.index()));
    if (trick == Trick::die && fragment.index() >= 20) (void)std::raise(SIGKILL);
    if (trick == Trick::hang) fragment.log(Severity::info, "hanging");
    while ((trick == Trick::linger || trick == Trick::hang) && !fragment.cancelled()) ::usleep(1000);
    while (trick == Trick::hold && ::access("released", F_OK) != 0) ::usleep(1000);
  }

  std::set<Rank> workers() const {
    std::set<Rank> all;
    for (const auto& [index, rank] : *places) all.insert(rank);
    return all;
  }
};

/// Counts how often its data has arrived in this process.
struct Counted {
  static constexpr auto id = "test.counted";
  int arrival = 0;
  int most = 0;

  void encode(Writer& /*writer*/) const {}
  static Counted decode(Reader& /*reader*/) {
    static int arrivals = 0;
    return {++arrivals};
  }
  int compute(const Fragment& /*fragment*/) const { return arrival; }
  void combine(const Fragment& /*fragment*/, int seen) { most = std::max(most, seen); }
};

struct Stranger {
  static constexpr auto id = "test.stranger";
  static Rank assign(std::uint32_t /*index*/, std::uint32_t /*count*/) { return 1; }
  void compute(const Fragment& /*fragment*/) const {}
};

/// Each fragment waits until as many run at once as this rank has CPUs.
struct Crowd {
  static constexpr auto id = "test.crowd";
  ClientOnly<std::shared_ptr<std::atomic<int>>> missing{};
  ClientOnly<std::set<std::size_t>> threads{};

  std::size_t compute(const Fragment& /*fragment*/) const {
    for (--**missing; **missing > 0;) ::usleep(1000);
    return std::hash<std::thread::id>{}(std::this_thread::get_id());
  }
  void combine(const Fragment& /*fragment*/, std::size_t thread) { threads->insert(thread); }
};

/// Runs the client's part on rank 0, while the others serve.
template <void (*Client)(World&)>
void led_by_rank_0(World& world) {
  world.enroll<Census>();
  world.enroll<Counted>();
  if (world.rank() == 0) Client(world);
  world.serve();
}

Census census(World& world, Census job, std::uint32_t count, Schedule schedule) {
  world.execute(job, count, schedule);
  EXPECT(job.places->size() == count);
  return job;
}

void schedules(World& world) {
  EXPECT(census(world, {}, 200, Schedule::cluster).workers().size() == world.size());
  EXPECT(census(world, {}, 50, Schedule::local).workers() == std::set<Rank>{0});
  census(world, {}, 0, Schedule::cluster);
  census(world, {.buffer_size = 300'000}, 40, Schedule::cluster);
  const Census assigned = census(world, {.ranks = world.size()}, 20'000, Schedule::assigned);
  for (const auto& [index, rank] : *assigned.places) EXPECT(rank == index % world.size());
  const auto hosts = static_cast<std::uint32_t>(world.hosts().size());
  const Census by_host = census(world, {}, hosts, Schedule::once_per_host);
  for (const auto& [index, rank] : *by_host.places) EXPECT(world.host_of(rank) == world.hosts()[index].name);
  EXPECT_ERROR("once per host", census(world, {}, hosts + 1, Schedule::once_per_host));

  Counted counted;
  world.execute(counted, 1000);
  EXPECT(counted.most == (world.size() > 1 ? 1 : 0));
  EXPECT_ERROR("no assign()", world.execute(counted, 1, Schedule::assigned));
}

void faults(World& world) {
  for (const Rank rank : {0U, 1U}) {
    EXPECT_ERROR(concat("fragment ", rank, " in rank ", rank, " on ", world.host_of(rank), ": out of luck"),
                 census(world, {2, 1000, Trick::fail, rank}, 2, Schedule::assigned));
  }
  Stranger stranger;
  EXPECT_ERROR(concat("fragment 0 in rank 1 on ", world.host_of(1), ": the job class 'test.stranger' is unknown"),
               world.execute(stranger, 1, Schedule::assigned));
  census(world, {2, 0, Trick::log, 1}, 2, Schedule::assigned);
}

void cancelling(World& world) {
  for (const Rank rank : {0U, 1U}) {
    Census job{2, 1000, Trick::linger, rank};
    auto execution = world.start_execute(job, 4, Schedule::assigned);
    world.wait_until([&] { return execution.fragments_done() == 2; });
    EXPECT(!execution.done() && execution.cancel());
    EXPECT_ERROR("cancelled", execution.wait());
    EXPECT(job.places->size() == 2);
    (void)world.start_execute(job, 4, Schedule::assigned);
  }
}

/// Rank 1 is so slow that it finishes nothing until the others have done all the rest.
void balancing(World& world) {
  constexpr std::uint32_t count = 500;
  Census job{.trick = Trick::hold, .tricky = 1};
  auto execution = world.start_execute(job, count);
  world.wait_until([&] { return execution.fragments_done() >= count - 2; });  // the test gives it two threads
  EXPECT(std::fclose(std::fopen("released", "w")) == 0);
  execution.wait();
  EXPECT(job.places->size() == count);
}

void threads(World& world) {
  cpu_set_t bound;
  EXPECT(sched_getaffinity(0, sizeof bound, &bound) == 0);
  Crowd crowd;
  *crowd.missing = std::make_shared<std::atomic<int>>(CPU_COUNT(&bound));
  world.execute(crowd, 10 * CPU_COUNT(&bound), Schedule::local);
  EXPECT(std::ssize(*crowd.threads) == CPU_COUNT(&bound));
}

void all_are_clients(World& world) {
  world.enroll<Census>();
  Census first{.ranks = world.size(), .buffer_size = 100};
  auto execution = world.start_execute(first, 30, Schedule::assigned);
  census(world, {}, 300, Schedule::cluster);
  execution.wait();
  EXPECT(first.workers().size() == world.size());
  world.serve();
}

/// Rank 1 makes no progress until rank 0 is through.
void busy_worker(World& world) {
  world.enroll<Census>();
  if (world.rank() == 0) {
    for (int round = 0; round < 20; ++round) EXPECT(!census(world, {}, 10, Schedule::cluster).workers().contains(1));
    EXPECT(std::fclose(std::fopen("through", "w")) == 0);
  }
  while (world.rank() == 1 && ::access("through", F_OK) != 0) ::usleep(1000);
}

void dying_worker(World& world) {
  EXPECT(census(world, {world.size(), 1000, Trick::die, 1}, 100, Schedule::assigned).places->at(1 + 30 * 3) != 1);
  EXPECT(!census(world, {}, 100, Schedule::cluster).workers().contains(1));
}

void silent_worker(World& world) {
  EXPECT(!census(world, {.trick = Trick::hang, .tricky = 1}, 100, Schedule::cluster).workers().contains(1));
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenarios({{"schedules", led_by_rank_0<schedules>},
                        {"faults", led_by_rank_0<faults>},
                        {"cancelling", led_by_rank_0<cancelling>},
                        {"balancing", led_by_rank_0<balancing>},
                        {"dying_worker", led_by_rank_0<dying_worker>},
                        {"silent_worker", led_by_rank_0<silent_worker>},
                        {"threads", threads},
                        {"all_are_clients", all_are_clients},
                        {"busy_worker", busy_worker}},
                       std::span(arguments, count));
}
