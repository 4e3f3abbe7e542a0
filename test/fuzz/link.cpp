// Whatever a stranger or a broken peer sends ends in an error, and is never taken for a proof of the key.
#include "runtime/link/link.hpp"

#include <cstdlib>

#include "framework/os/stream_connection.hpp"
#include "runtime/link/handshake.hpp"
#include "test/sim/socket.hpp"

namespace {

using namespace muster;
using namespace muster::link;

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Action>
void require_refusal(Action action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
  std::abort();
}

/// The input as it is, and laid over a genuine message.
void fuzz_handshake(BytesView input) {
  static const HandshakeSide dialer{Bytes(key_size, 'k'), 1, "dialer"};
  static const HandshakeSide answerer{dialer.key, 1, "answerer"};
  static const Bytes hello = make_hello(dialer);
  static const Bytes reply = answer_hello(answerer, hello).reply;
  const auto spoiled = [input](Bytes genuine) {
    for (std::size_t index = 0; index < std::min(input.size(), genuine.size()); ++index) genuine[index] ^= input[index];
    return genuine;
  };
  for (const Bytes& message : {Bytes(input), spoiled(hello)}) {
    if (message != hello) require_refusal([&] { answer_hello(answerer, message); });
  }
  for (const Bytes& message : {Bytes(input), spoiled(reply)}) {
    if (message != reply) require_refusal([&] { accept_reply(dialer, hello, message); });
  }
}

/// Each frame of the input is a kind, two lengths and their bytes. Kinds from 128 go unwrapped.
void fuzz_frames(BytesView input) {
  sim::Network network(1);
  sim::Node& node = network.node("here");
  auto [near, far] = sim::Socket::pair(node, node);
  Seal seal({1}, {2});
  Link link(node, std::move(far), Seal({2}, {1}), "virtual");
  std::vector<char> memory(64);
  const auto region = link.regions().expose(memory, [](std::uint64_t) {});
  bool closed = false;
  const auto hear = [&](BytesView, const Buffer&) { require(!closed); };
  link.start({hear, {}, [&](const Error&) { require(!std::exchange(closed, true)); }, hear});

  const auto take = [&input](std::size_t size) {
    Bytes taken(input.substr(0, size));
    input.remove_prefix(taken.size());
    return taken;
  };
  const auto take_number = [&take] { return static_cast<std::uint8_t>(take(1).c_str()[0]); };
  while (!input.empty()) {
    const std::uint8_t kind = take_number();
    const Bytes header = take(take_number() % 32);
    const Buffer payload(take(take_number()));
    const Frame frame{static_cast<FrameKind>(kind % 5), header, payload};
    near->send(kind < 128 ? seal.wrap(frame) : header, payload);
  }
  near.reset();
  network.timeline().run();
  require(closed);
}

void fuzz_stream(BytesView input) {
  sim::Timeline timeline;
  sim::VirtualLoop loop(timeline);
  Pipe pipe = Pipe::open();
  pipe.write.make_nonblocking();
  require(::write(pipe.write.get(), input.data(), input.size()) >= 0);
  pipe.write = {};
  const auto connection = connection_over(loop, std::move(pipe.read));
  connection->limit_messages(largest_hello);
  bool closed = false;
  connection->start({.on_message = [](const Buffer& message) { require(message.size() <= largest_hello); },
                     .on_closed = [&](const Error&) { closed = true; }});
  require(timeline.run_until([&] { return closed; }));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  constexpr std::array targets{fuzz_handshake, fuzz_frames, fuzz_frames, fuzz_stream};
  targets[data[0] % targets.size()]({reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
