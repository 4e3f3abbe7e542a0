// Many ranks of libmuster on a simulated network. Fragments need real threads, so the system tests cover them.
#include <algorithm>
#include <array>

#include "runtime/library/core.hpp"
#include "test/sim/members.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test::of_library {
namespace {

using namespace std::chrono_literals;

/// After a while it loses what it sends, and then it fails. Half of the time the peer is not told.
class FragileConnection final : public Connection {
 public:
  FragileConnection(sim::Node& node, std::unique_ptr<Connection> sound) : node_(node), sound_(std::move(sound)) {
    timer_ = node_.after(chance().up_to(chance().one_in(3) ? 1ms : 20ms), [this] {
      is_mute_ = true;
      timer_ = node_.after(chance().up_to(1ms), [this] { fail(); });
    });
  }
  ~FragileConnection() override {
    // A connection in its handshake has no other way to learn of the end.
    if (!is_mute_ || sent_ <= 3 || chance().one_in(2)) return;
    sound_->start({.on_message = [](const Buffer&) {}, .on_closed = [](const Error&) {}});
    node_.post_after(1h, [kept = std::shared_ptr(std::move(sound_))] {});
  }

  void start(Handlers handlers) override {
    on_closed_ = handlers.on_closed;
    sound_->start(std::move(handlers));
  }
  void send(Bytes head, Buffer body) override {
    if (is_mute_) return;
    ++sent_;
    sound_->send(head.append(body.view()), {});
  }
  std::size_t backlog() const override { return sound_->backlog(); }
  std::uint64_t bytes_received() const override { return sound_->bytes_received(); }
  void limit_messages(std::size_t bytes) override { sound_->limit_messages(bytes); }

 private:
  sim::Chance& chance() { return node_.network().chance(); }
  void fail() { std::exchange(on_closed_, nullptr)(Error("the device is gone")); }

  sim::Node& node_;
  std::unique_ptr<Connection> sound_;
  std::function<void(const Error&)> on_closed_;
  int sent_ = 0;
  bool is_mute_ = false;
  Handle timer_;
};

class FragileTransport final : public Transport {
 public:
  explicit FragileTransport(Context& context)
      : node_(dynamic_cast<sim::Node&>(context.loop())),
        sound_(dynamic_cast<Transport*>(sim::Network::transport.open(context))) {}

  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override {
    return sound_->listen([this, on_accept](auto connection) { on_accept(weaken(std::move(connection))); });
  }
  Handle connect(const std::string& address, ConnectHandler on_done) override {
    return sound_->connect(address, [this, on_done](auto result) {
      if (!result.ok()) return on_done(result.error());
      on_done(weaken(std::move(result.value())));
    });
  }

 private:
  std::unique_ptr<Connection> weaken(std::unique_ptr<Connection> connection) {
    return std::make_unique<FragileConnection>(node_, std::move(connection));
  }

  sim::Node& node_;
  std::unique_ptr<Transport> sound_;
};

constexpr auto fragile_transport = describe_component<FragileTransport>("fragile", {.priority = 200});

class Ranks {
 public:
  Ranks(std::uint32_t count, std::uint64_t seed, std::string transports = "virtual")
      : network(seed, {.jitter = 300us}), transports_(std::move(transports)), modex_(count) {
    box_.catalog.add(sim::Network::transport);
    box_.catalog.add(fragile_transport);
    for (Rank rank = 0; rank < count; ++rank) {
      sim::Node& node = network.node(concat('n', rank));
      modex_[rank] = {node.name(), ranks_.emplace_back(*this, rank, node).core.peers.listen()};
    }
  }

  library::Core& operator[](Rank rank) { return ranks_[rank].core; }
  sim::Node& node(Rank rank) { return ranks_[rank].station.node; }
  void run() { network.timeline().run(); }

  sim::Network network;

 private:
  struct One final : library::Directory {
    One(Ranks& all, Rank rank, sim::Node& node)
        : ranks(all), own(rank), station(node, all.box_.catalog, {{"transport", all.transports_}}, all.box_.printed) {}
    Rank rank() const override { return own; }
    std::uint32_t size() const override { return ranks.modex_.size(); }
    const library::ModexEntry& modex_of(Rank rank) override { return ranks.modex_.at(rank); }

    Ranks& ranks;
    Rank own;
    sim::Station station;
    library::Core core{station.registry, *this, Bytes(link::key_size, 'k'), [](bool /*wait*/) {}};
  };

  Sandbox box_;
  std::string transports_;
  std::vector<library::ModexEntry> modex_;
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

/// One direction of a pair of ranks: messages from buffers that are reused at once, and remote buffers.
class Flow {
 public:
  Flow(Ranks& ranks, Rank from, Rank to) : ranks_(ranks), from_(from), to_(to) {
    sim::Chance& chance = ranks.network.chance();
    for (Duration time = chance.up_to(2ms); time < 25ms; time += chance.up_to(3ms)) {
      ranks.node(from).post_after(time, [this, size = chance.one_in(5) ? 70'000 : chance.below(9000)] { send(size); });
      if (chance.one_in(3)) ranks.node(to).post_after(time, [this] { expose(); });
    }
  }

  void check() {
    for (const Letter& letter : letters_) {
      CHECK(letter.sending->done() && letter.sending->parts().empty());
      Bytes room(letter.text.size(), '\0');
      const auto receive = ranks_[to_].channels.receive(from_, 0, room);
      CHECK(receive->done() && receive->receipt().size == room.size() && room == letter.text);
    }
    CHECK(ranks_[to_].channels.receive(from_, 0, {})->cancel());
    for (const Tile& tile : tiles_) CHECK(tile.times_filled == 1 && tile.memory == Bytes(tile_size, 't'));
  }

 private:
  static constexpr std::size_t tile_size = 300'000;

  struct Letter {
    Bytes text;
    Bytes buffer;
    std::shared_ptr<library::Promise> sending;
  };
  struct Tile {
    Bytes memory = Bytes(tile_size, '\0');
    std::unique_ptr<Region> region;
    int times_filled = 0;
  };

  void send(std::size_t size) {
    for (Letter& letter : letters_)
      if (letter.sending->done()) std::ranges::fill(letter.buffer, '?');
    const Bytes text(size, static_cast<char>('a' + letters_.size()));
    Letter& letter = letters_.emplace_back(Letter{text, text});
    letter.sending = ranks_[from_].channels.send(to_, 0, letter.buffer);
  }

  void expose() {
    Tile& tile = tiles_.emplace_back();
    tile.region = ranks_[to_].peers.memory_of(from_).expose(tile.memory, [&tile] { ++tile.times_filled; });
    ranks_.node(from_).post_after(1ms, [this, key = tile.region->key()] {
      ranks_[from_].peers.memory_of(to_).fill(key, Buffer(Bytes(tile_size, 't')));
    });
  }

  Ranks& ranks_;
  Rank from_;
  Rank to_;
  std::deque<Letter> letters_;
  std::deque<Tile> tiles_;
};

TEST(library_loses_and_doubles_nothing_when_a_link_falls_back) {
  sim::for_seeds(300, [](std::uint64_t seed) {
    Ranks ranks(2, seed, "fragile,virtual");
    Flow up(ranks, 0, 1);
    Flow down(ranks, 1, 0);
    ranks.run();
    CHECK(ranks[0].peers.gone(1) == nullptr && ranks[1].peers.gone(0) == nullptr);
    up.check();
    down.check();
  });
}

TEST(library_loses_a_dead_rank_although_its_link_could_fall_back) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    Ranks ranks(2, seed, "fragile,virtual");
    const Rank victim = seed % 2;
    const auto receive = ranks[1 - victim].channels.receive(victim, 0, {});
    ranks.node(victim).post_after(ranks.network.chance().up_to(20ms), [&] { ranks.node(victim).kill(); });
    ranks.run();
    CHECK_CONTAINS(ERROR_OF(receive->receipt()).what(), concat("rank ", victim, " on n", victim, " is lost"));
  });
}

/// Matches as the manual says, by looking through all that waits.
class PlainMatching {
 public:
  void arrive(Rank from, Tag tag, std::size_t message) {
    const auto receive = std::ranges::find_if(posted_, [&](const Item& each) { return each.takes({from, tag}); });
    if (receive == posted_.end()) return early_.push_back({from, tag, message});
    matches[receive->number] = message;
    posted_.erase(receive);
  }
  void receive(Rank from, Tag tag, std::size_t number) {
    const Item wanted{from, tag, number};
    const auto message = std::ranges::find_if(early_, [&](const Item& each) { return wanted.takes(each); });
    if (message == early_.end()) return posted_.push_back(wanted);
    matches[number] = message->number;
    early_.erase(message);
  }
  bool cancel(std::size_t number) {
    return std::erase_if(posted_, [&](const Item& each) { return each.number == number; }) > 0;
  }

  /// The message of each receive.
  std::map<std::size_t, std::size_t> matches;

 private:
  struct Item {
    Rank from;
    Tag tag;
    std::size_t number = 0;

    bool takes(const Item& message) const { return tag == message.tag && (from == any_rank || from == message.from); }
  };

  std::vector<Item> posted_;
  std::vector<Item> early_;
};

TEST(library_matches_the_oldest_message_and_the_oldest_receive) {
  sim::for_seeds(30, [](std::uint64_t seed) {
    Ranks ranks(4, seed);
    sim::Chance& chance = ranks.network.chance();
    PlainMatching plain;
    std::deque<std::size_t> rooms;
    std::vector<std::shared_ptr<library::Promise>> receives;
    for (std::size_t step = 0; step < 400; ++step) {
      const Rank from = 1 + chance.below(3);
      const Tag tag = chance.one_in(2) ? 0 : ~Tag{0};
      const bool receives_pile_up = step / 100 % 2 == 0;
      if (chance.one_in(4) == receives_pile_up) {
        plain.arrive(from, tag, step);
        ranks[0].channels.arrive(from, tag, Buffer(Bytes(bytes_of(step))));
      } else if (!receives.empty() && chance.one_in(3)) {
        const std::size_t number = chance.below(receives.size());
        CHECK_EQUAL(receives[number]->cancel(), plain.cancel(number));
      } else {
        const Rank wanted = chance.one_in(3) ? any_rank : from;
        plain.receive(wanted, tag, receives.size());
        receives.push_back(ranks[0].channels.receive(wanted, tag, room_in(rooms.emplace_back(SIZE_MAX))));
      }
    }
    for (std::size_t number = 0; number < rooms.size(); ++number)
      CHECK_EQUAL(rooms[number], plain.matches.contains(number) ? plain.matches[number] : SIZE_MAX);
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
