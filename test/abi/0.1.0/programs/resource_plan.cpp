// Finds out who is where, and then runs a worker, chosen by name, that talks to its peers from a progress loop.
//
//   muster run -H n1:2,n2:2 ./resource_plan [greeter|relay]
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <memory>
#include <muster/world.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void expect(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("wrong: " + what);
}

// Each rank's host. world.hosts() has the same; this is how a program gathers data of its own.
std::vector<std::string> gather_hosts(muster::World& world) {
  const std::string& own = world.host_of(world.rank());
  const std::vector<std::size_t> lengths = world.allgather(own.size());
  std::vector<std::string> names = world.allgather(own);
  expect(std::ranges::equal(names, lengths, {}, &std::string::size), "the lengths of the host names");
  return names;
}

void print_plan(muster::World& world, const std::vector<std::string>& names) {
  for (const auto& host : world.hosts()) {
    std::cout << "host " << host.name << ':';
    for (const muster::Rank rank : host.ranks) {
      expect(names.at(rank) == host.name, "the plan");
      std::cout << ' ' << rank;
    }
    std::cout << '\n';
  }
}

// A worker starts its requests when it is made, and goes on in their callbacks.
class Worker {
 public:
  virtual ~Worker() = default;
  bool finished() const { return open_requests_ == 0; }

 protected:
  template <class Value, class Next>
  void after(muster::Request<Value> request, Next next) {
    ++open_requests_;
    request.then([this, next](muster::Result<Value> result) {
      --open_requests_;
      next(result.value());  // throws if the request has failed
    });
  }

  void after(muster::Request<> request) {
    after(std::move(request), [](auto /*nothing*/) {});
  }

 private:
  int open_requests_ = 0;
};

// Sends its rank to every rank, and takes theirs in whatever order they come.
class Greeter final : public Worker {
 public:
  explicit Greeter(muster::World& world) : own_(world.rank()), greetings_(world.size()) {
    for (muster::Rank& greeting : greetings_) {
      after(world.receive(muster::any_rank, tag, muster::room_in(greeting)),
            [&greeting](muster::Receipt receipt) { expect(greeting == receipt.from, "a greeting"); });
    }
    for (muster::Rank peer = 0; peer < world.size(); ++peer) after(world.send(peer, tag, muster::bytes_of(own_)));
  }

 private:
  static constexpr muster::Tag tag = 1;
  muster::Rank own_;
  std::vector<muster::Rank> greetings_;
};

// Passes a count once around all ranks.
class Relay final : public Worker {
 public:
  explicit Relay(muster::World& world) : world_(world) {
    const muster::Rank left = (world.rank() + world.size() - 1) % world.size();
    after(world.receive(left, tag, muster::room_in(taken_)), [this](muster::Receipt receipt) {
      expect(taken_ == receipt.from + 1, "the count");
      if (world_.rank() != 0) pass_on();
    });
    if (world.rank() == 0) pass_on();
  }

 private:
  void pass_on() {
    passed_ = taken_ + 1;
    after(world_.send((world_.rank() + 1) % world_.size(), tag, muster::bytes_of(passed_)));
  }

  static constexpr muster::Tag tag = 2;
  muster::World& world_;
  std::uint32_t taken_ = 0;
  std::uint32_t passed_ = 0;
};

std::unique_ptr<Worker> make_worker(const std::string& name, muster::World& world) {
  if (name == "greeter") return std::make_unique<Greeter>(world);
  if (name == "relay") return std::make_unique<Relay>(world);
  throw std::runtime_error("there is no worker '" + name + "'; choose greeter or relay");
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string name = count > 1 ? arguments[1] : "greeter";
  muster::World world;

  const auto hosts = gather_hosts(world);
  if (world.rank() == 0) print_plan(world, hosts);
  world.barrier();

  const auto worker = make_worker(name, world);
  while (!worker->finished()) world.progress(std::chrono::milliseconds(100));

  world.barrier();
  if (world.rank() == 0) std::cout << name << " correct on " << world.size() << " ranks\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "resource_plan: " << error.what() << '\n';
  return 1;
}
