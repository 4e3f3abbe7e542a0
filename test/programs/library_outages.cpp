// Tests libmuster's links while the network fails: library_outages SCENARIO. Files tell the ranks what has happened.
#include <unistd.h>

#include <algorithm>

#include "library_check.hpp"

namespace {

using namespace muster;
using namespace std::chrono_literals;

enum Tags : Tag { hello, ball, load, answer };

bool exists(const char* file) { return ::access(file, F_OK) == 0; }

void compute_until(const char* file) {
  while (!exists(file)) ::usleep(5000);
}

void say(const std::string& line) {
  std::puts(line.c_str());
  EXPECT(std::fflush(stdout) == 0);
}

/// Rank 0's link to each of these ranks is in that state.
constexpr Rank idle = 1;
constexpr Rank busy = 2;
constexpr Rank full = 3;
constexpr Rank unmade = 4;
/// More than the kernels' buffers hold.
constexpr std::size_t flood_size = 32 << 20;

void serve_ball(World& world) {
  const bool again = !exists("over");
  (void)world.send(busy, ball, again ? "again" : "");
  if (!again) return;
  world.receive(busy, ball, {}).then([&world](const Result<Receipt>& returned) {
    ::usleep(1000);
    if (returned.ok()) serve_ball(world);
  });
}

/// Says how the wait for each rank's answer ends, and exits if any is lost.
void lead(World& world) {
  for (int count = 0; count < 3; ++count) world.receive(any_rank, hello, {}).wait();
  const Bytes flood(flood_size, 'f');
  auto flooding = world.send(full, load, flood);
  serve_ball(world);
  say("ready");
  while (!exists("begun")) world.progress(5ms);
  (void)world.send(unmade, load, "");

  int ended = 0;
  bool has_lost = false;
  for (const Rank rank : {idle, busy, full, unmade}) {
    world.receive(rank, answer, {}).then([&, rank](const Result<Receipt>& result) {
      say(result.ok() ? concat("rank ", rank, " has answered") : result.error().what());
      has_lost |= !result.ok();
      ++ended;
    });
  }
  world.wait_until([&] { return ended == 4; });
  if (has_lost) std::_Exit(7);
  flooding.wait();
}

void follow(World& world) {
  const Rank self = world.rank();
  if (self != unmade) world.send(0, hello, "").wait();
  Bytes room(self == full ? flood_size : 5, '\0');
  if (self == busy) {
    try {
      while (world.receive(0, ball, room).wait().size > 0) world.send(0, ball, "").wait();
    } catch (const Error& why) {
      say(why.what());
    }
  }
  if (self == full) say(concat("pid ", ::getpid()));
  compute_until("over");
  if (self == full || self == unmade) world.receive(0, load, room).wait();
  if (self == full) EXPECT(room == Bytes(flood_size, 'f'));
  world.send(0, answer, "").wait();
}

void links_in_all_states(World& world) {
  if (world.rank() == 0) return lead(world);
  follow(world);
}

Bytes load_of(std::uint32_t round, std::uint32_t place) {
  Bytes bytes(place % 8 == 7 ? 200'000 : place * 700, static_cast<char>(round + place));
  return bytes;
}

struct Painter {
  static constexpr auto id = "test.painter";
  static constexpr std::uint32_t count = 6;
  ClientOnly<std::vector<Bytes>> tiles{};
  ClientOnly<std::uint32_t> painted{};

  static Rank assign(std::uint32_t /*index*/, std::uint32_t /*count*/) { return 1; }
  std::span<char> result_buffer(std::uint32_t index) { return tiles->at(index); }
  Rank compute(const Fragment& fragment) const {
    std::ranges::fill(fragment.buffer(), static_cast<char>(fragment.index() + 1));
    return fragment.rank();
  }
  void combine(const Fragment& fragment, Rank rank) {
    EXPECT(rank == 1 && tiles->at(fragment.index()) == Bytes(150'000, static_cast<char>(fragment.index() + 1)));
    ++*painted;
  }
};

/// Two ranks keep messages, collectives and result buffers under way, and check them all, until "over".
void traffic(World& world) {
  constexpr std::uint32_t messages = 16;
  world.enroll<Painter>();
  const Rank other = 1 - world.rank();
  for (std::uint32_t round = 0; !world.broadcast(0, exists("over")); ++round) {
    if (round == 1 && world.rank() == 0) say("ready");
    Painter painter;
    painter.tiles->assign(Painter::count, Bytes(150'000, '\0'));
    auto painting = world.start_execute(painter, world.rank() == 0 ? Painter::count : 0, Schedule::assigned);
    Bytes buffer;
    for (std::uint32_t place = 0; place < messages; ++place) {
      buffer = load_of(round, place);  // at once over what was sent before
      world.send(other, load, buffer).wait();
    }
    buffer.resize(200'000);
    for (std::uint32_t place = 0; place < messages; ++place)
      EXPECT(buffer.substr(0, world.receive(other, load, buffer).wait().size) == load_of(round, place));
    painting.wait();
    EXPECT(*painter.painted == (world.rank() == 0 ? Painter::count : 0));
  }
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenarios({{"links_in_all_states", links_in_all_states}, {"traffic", traffic}},
                       std::span(arguments, count));
}
