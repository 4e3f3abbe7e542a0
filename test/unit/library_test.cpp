// Many ranks of libmuster on a simulated network. Fragments need real threads, so the system tests cover them.
#include <array>

#include "runtime/library/core.hpp"
#include "test/sim/members.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test::of_library {
namespace {

using namespace std::chrono_literals;

class Ranks {
 public:
  Ranks(std::uint32_t count, std::uint64_t seed) : network(seed, {.jitter = 300us}), cards_(count) {
    box_.catalog.add(sim::Network::transport);
    for (Rank rank = 0; rank < count; ++rank) {
      sim::Node& node = network.node(concat('n', rank));
      cards_[rank] = {node.name(), ranks_.emplace_back(*this, rank, node).core.peers.listen()};
    }
  }

  library::Core& operator[](Rank rank) { return ranks_[rank].core; }
  sim::Node& node(Rank rank) { return ranks_[rank].station.node; }
  void run() { network.timeline().run(); }

  sim::Network network;

 private:
  struct One final : library::Directory {
    One(Ranks& all, Rank rank, sim::Node& node)
        : ranks(all), own(rank), station(node, all.box_.catalog, {{"transport", "virtual"}}, all.box_.printed) {}
    Rank rank() const override { return own; }
    std::uint32_t size() const override { return ranks.cards_.size(); }
    const library::Card& card(Rank rank) override { return ranks.cards_.at(rank); }

    Ranks& ranks;
    Rank own;
    sim::Station station;
    library::Core core{station.registry, *this, Bytes(link::key_size, 'k'), [](bool /*wait*/) {}};
  };

  Sandbox box_;
  std::vector<library::Card> cards_;
  std::deque<One> ranks_;
};

TEST(library_keeps_order_when_two_ranks_dial_each_other) {
  sim::for_seeds(60, [](std::uint64_t seed) {
    Ranks ranks(2, seed);
    std::array<std::string, 2> heard{"...", "..."};
    std::vector<std::shared_ptr<library::Promise>> requests;
    for (const Rank rank : {0U, 1U}) {
      for (std::size_t place = 0; place < 3; ++place) {
        ranks.node(rank).post_after(place * 600us + ranks.network.chance().up_to(599us), [&, rank, place] {
          requests.push_back(ranks[rank].channels.send(1 - rank, 7, BytesView("abc").substr(place, 1)));
          requests.push_back(ranks[rank].channels.receive(1 - rank, 7, {&heard.at(rank)[place], 1}));
        });
      }
    }
    ranks.run();
    for (const auto& request : requests) CHECK(request->done() && request->parts().empty());
    CHECK_EQUAL(heard[0] + heard[1], "abcabc");
  });
}

TEST(library_fails_a_barrier_on_all_that_outlive_a_rank) {
  sim::for_seeds(10, [](std::uint64_t seed) {
    Ranks ranks(6, seed);
    const Rank victim = seed % 6;
    ranks.node(victim).kill();
    std::vector<std::shared_ptr<library::Promise>> barriers;
    for (Rank rank = 0; rank < 6; ++rank)
      if (rank != victim) barriers.push_back(ranks[rank].collectives.barrier());
    ranks.run();
    for (const auto& barrier : barriers)
      CHECK_CONTAINS(ERROR_OF(barrier->parts()).what(), concat("rank ", victim, " on"));
  });
}

TEST(library_fails_a_receive_from_anyone_only_when_nobody_is_left) {
  Ranks ranks(3, 1);
  const auto receive = ranks[0].channels.receive(any_rank, 0, {});
  ranks.node(1).kill();
  ranks.run();
  CHECK(!receive->done());
  ranks[2].begin_leaving();
  ranks.run();
  CHECK_CONTAINS(ERROR_OF(receive->receipt()).what(), "all other ranks");
}

TEST(library_ranks_leave_together_whoever_is_lost) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    constexpr Rank count = 40;
    Ranks ranks(count, seed);
    sim::Chance& chance = ranks.network.chance();
    const Rank last = 3 + chance.below(count - 3);
    for (Rank rank = 0; rank < count; ++rank) {
      if (rank == last) continue;
      ranks.node(rank).post_after(chance.up_to(3ms), [&, rank] { ranks[rank].begin_leaving(); });
      if (chance.one_in(rank < 3 ? 2 : 10))
        ranks.node(rank).post_after(chance.up_to(6ms), [&, rank] { ranks.node(rank).kill(); });
    }
    ranks.run();
    for (Rank rank = 0; rank < count; ++rank) CHECK(!ranks[rank].roll_call.is_over(1));

    ranks[last].begin_leaving();
    const Rank late_victim = chance.below(3);
    ranks.node(late_victim).post_after(chance.up_to(3ms), [&] { ranks.node(late_victim).kill(); });
    const auto all_have_exited = [&] {
      Rank exited = 0;
      for (Rank rank = 0; rank < count; ++rank) {
        if (!ranks.node(rank).killed() && ranks[rank].roll_call.may_close()) ranks.node(rank).kill();
        exited += ranks.node(rank).killed() ? 1 : 0;
      }
      return exited == count;
    };
    CHECK(ranks.network.timeline().run_until(all_have_exited));
  });
}

TEST(library_window_follows_the_length_of_fragments) {
  library::Window window(2);
  window.learn(1, 1us);
  CHECK_EQUAL(window.size(), 4U);
  for (int report = 0; report < 20; ++report) window.learn(100, 100us);
  CHECK_EQUAL(window.size(), 4098U);
  window.learn(1, 1s);
  CHECK_EQUAL(window.size(), 2U);
}

}  // namespace
}  // namespace muster::test::of_library
