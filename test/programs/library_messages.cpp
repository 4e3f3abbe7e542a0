// Tests libmuster's collectives and channels: library_messages SCENARIO...
#include <csignal>

#include "library_check.hpp"

namespace {

using namespace muster;

Bytes pattern_of(Rank rank, std::size_t size) {
  Bytes bytes(size, static_cast<char>(rank));
  for (std::size_t place = 0; place < size; place += 509) bytes[place] = static_cast<char>(place + rank);
  return bytes;
}

void collectives(World& world) {
  const Rank last = world.size() - 1;
  const auto share = [](Rank rank) { return pattern_of(rank, rank == 1 ? 2'000'000 : rank * 7); };
  auto gathered = world.start_allgather(share(world.rank()));
  auto told = world.start_broadcast(last, std::vector{0.5, 1.0 * world.rank()});
  auto barrier = world.start_barrier();
  while (!barrier.test()) world.progress(std::chrono::seconds(1));
  EXPECT(told.wait() == std::vector{0.5, 1.0 * last});
  const auto all = gathered.wait();
  EXPECT(all.size() == world.size());
  for (Rank rank = 0; rank <= last; ++rank) EXPECT(all[rank] == share(rank));
  for (int round = 0; round < 20; ++round) EXPECT(world.broadcast(round % world.size(), round) == round);
  EXPECT_ERROR("no member", world.broadcast(world.size(), 0));
  if (world.rank() == 0) world.broadcast(0, std::pair(1, 2));
  if (world.rank() != 0) EXPECT_ERROR("not of this type", world.broadcast<int>(0));
}

void channels(World& world) {
  const Rank right = (world.rank() + 1) % world.size();
  const Rank left = (world.rank() + world.size() - 1) % world.size();
  for (const char* word : {"first", "second", "too long"}) world.send(right, 1, word).wait();
  const Bytes large = pattern_of(world.rank(), 3'000'000);
  auto sent = world.send(right, 2, large);

  Bytes room(large.size() + 1, '\0');
  const Receipt receipt = world.receive(any_rank, 2, room_in(std::span(room))).wait();
  EXPECT(receipt.from == left && receipt.tag == 2);
  EXPECT(room.substr(0, receipt.size) == pattern_of(left, large.size()));
  sent.wait();

  Bytes word = "......";
  EXPECT(world.receive(left, 1, word).wait().size == 5 && word == "first.");
  bool called = false;
  world.receive(left, 1, word).then([&](const Result<Receipt>& result) {
    EXPECT(result.ok() && word == "second");
    world.barrier();  // a callback may wait
    called = true;
  });
  EXPECT(!called);
  world.wait_until([&] { return called; });
  EXPECT_ERROR("8 bytes", world.receive(left, 1, word).wait());
  EXPECT(word == "second");
  EXPECT_ERROR("no rank", world.send(world.size(), 0, ""));
  EXPECT_ERROR("no rank", world.is_gone(world.size()));
}

void cancelling(World& world) {
  Bytes unused = "?";
  auto cancelled = world.receive(world.rank(), 3, unused);
  EXPECT(cancelled.cancel() && cancelled.done());
  EXPECT_ERROR("cancelled", cancelled.wait());
  (void)world.receive(any_rank, 3, unused);

  world.send(world.rank(), 3, "!").wait();
  Bytes used = "?";
  auto taken = world.receive(world.rank(), 3, used);
  EXPECT(!taken.cancel() && unused == "?" && used == "!");
}

void full_queue(World& world) {
  world.serve();  // behind any credit that is under way
  const Bytes block(1 << 20, 'q');
  std::vector<Request<>> sends;
  while (auto send = world.try_send(0, 4, block)) sends.push_back(std::move(*send));
  EXPECT(sends.size() == 8);
  if (world.rank() == 0) EXPECT_ERROR("queue", world.send(0, 4, block));
  world.barrier();

  Bytes room(block.size(), '\0');
  if (world.rank() == 0) {
    for (std::uint32_t left = 9 * world.size() - 1; left > 0; --left) world.receive(any_rank, 4, room).wait();
  } else {
    sends.push_back(world.send(0, 4, block));
  }
  for (auto& send : sends) send.wait();
  world.barrier();
}

void expect_failures(World& world, const std::string& cause) {
  EXPECT_ERROR(cause, world.receive(1, 0, {}).wait());
  EXPECT(world.is_gone(1));
  EXPECT_ERROR(cause, world.send(1, 0, "").wait());
  EXPECT_ERROR("rank ", world.barrier());
}

void lost_peer(World& world) {
  world.barrier();
  world.serve();
  if (world.rank() == 1) (void)std::raise(SIGKILL);
  expect_failures(world, "rank 1 on " + world.host_of(1) + " is lost");
}

void left_peer(World& world) {
  if (world.rank() != 1) expect_failures(world, "has left");
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenarios({{"collectives", collectives},
                        {"channels", channels},
                        {"cancelling", cancelling},
                        {"full_queue", full_queue},
                        {"lost_peer", lost_peer},
                        {"left_peer", left_peer}},
                       std::span(arguments, count));
}
