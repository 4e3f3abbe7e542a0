// What the contract suite leaves out: raw streams, and what only tcp or only pipe does.
#include <endian.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>

#include <muster/transport.hpp>

#include "framework/os/stream_connection.hpp"
#include "framework/toolbox/network.hpp"
#include "test/support/check.hpp"
#include "test/support/pattern.hpp"
#include "test/support/sandbox.hpp"

namespace muster {

namespace {

Transport& only_transport(test::Sandbox& box) { return *box.registry.all<Transport>().front().component; }

void write_all(const Descriptor& descriptor, BytesView bytes) {
  CHECK(::write(descriptor.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
}

Connection::Handlers transcriber(std::string& heard) {
  return {.on_message = [&](const Buffer& message) { heard += concat('<', message.view(), '>'); },
          .on_closed = [&](const Error& why) { heard += concat(why.what(), '.'); }};
}

TEST(stream_takes_frames_byte_by_byte_and_names_a_bad_end) {
  using namespace std::string_literals;
  for (const auto& [tail, cause] :
       {std::pair{""s, "the peer closed the connection"},
        {"\5\0\0\0ab"s, "the peer closed the connection in the middle of a message"},
        {"\xff\xff\xff\xff"s, "a message of 4294967295 bytes is over the limit of 1073741824"}}) {
    test::Sandbox box;
    Pipe in = Pipe::open();
    const auto connection = connection_over(box.loop(), std::move(in.read), Pipe::open().write);
    std::string heard;
    connection->start(transcriber(heard));
    for (const char byte : "\2\0\0\0hi\0\0\0\0"s + tail) {
      write_all(in.write, {&byte, 1});
      box.loop().turn(false);
    }
    in.write = {};
    box.run_until([&] { return heard.ends_with('.'); });
    CHECK_EQUAL(heard, concat("<hi><>", cause, '.'));
  }
}

TEST(stream_takes_no_reset_for_an_orderly_close_when_a_write_meets_it_first) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const Descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
  Descriptor near(::socket(AF_INET, SOCK_STREAM, 0));
  CHECK(::bind(listener.get(), name, size) == 0 && ::listen(listener.get(), 1) == 0);
  CHECK(::getsockname(listener.get(), name, &size) == 0 && ::connect(near.get(), name, size) == 0);
  Descriptor far(::accept(listener.get(), nullptr, nullptr));
  const linger by_reset{1, 0};
  CHECK(::setsockopt(far.get(), SOL_SOCKET, SO_LINGER, &by_reset, sizeof by_reset) == 0);
  far = {};
  pollfd reset{near.get(), 0, 0};
  CHECK_EQUAL(::poll(&reset, 1, -1), 1);

  test::Sandbox box;
  const auto connection = connection_over(box.loop(), std::move(near), {});
  connection->send("too late", {});
  std::string heard;
  connection->start(transcriber(heard));
  box.run_until([&] { return heard.ends_with('.'); });
  CHECK_EQUAL(heard, "the connection failed: Connection reset by peer.");
}

TEST(stream_that_cannot_write_still_delivers_the_last_words) {
  test::Sandbox box;
  Pipe in = Pipe::open();
  const auto connection = connection_over(box.loop(), std::move(in.read), Pipe::open().write);
  write_all(in.write, {"\3\0\0\0bye", 7});
  connection->send("nobody reads this", {});
  std::string heard;
  connection->start(transcriber(heard));
  box.run_until([&] { return heard.ends_with('.'); });
  CHECK_EQUAL(heard, "<bye>the connection failed: Broken pipe.");
}

/// A connection that spools large messages, and the far end of its stream.
struct SpoolingEnd {
  SpoolingEnd() {
    connection->start({.on_message = [this](Buffer message) { heard.emplace_back(std::move(message)); },
                       .on_closed = [this](const Error& why) { closed = why.what(); }});
    connection->extension<Spooling>()->spool_large_messages(
        spools, [this](Payload message) { heard.push_back(std::move(message)); });
  }

  /// Each piece is read before the next is written.
  void feed(BytesView message, std::size_t piece, std::size_t missing = 0) {
    const auto length = htole32(static_cast<std::uint32_t>(message.size() + missing));
    write_all(stream.write, {reinterpret_cast<const char*>(&length), sizeof length});
    for (; !message.empty(); message.remove_prefix(std::min(piece, message.size()))) {
      const auto before = connection->bytes_received();
      write_all(stream.write, message.substr(0, piece));
      box.run_until([&] { return connection->bytes_received() >= before + std::min(piece, message.size()); });
    }
  }

  test::Sandbox box;
  Spools spools;
  Pipe stream = Pipe::open();
  std::unique_ptr<Connection> connection = connection_over(box.loop(), std::move(stream.read), Pipe::open().write);
  std::vector<Payload> heard;
  std::string closed;
};

TEST(stream_spools_large_messages_and_keeps_in_memory_what_no_spool_can_take) {
  struct Case {
    std::size_t size;
    std::size_t piece;
    bool is_spooled;
  };
  SpoolingEnd end;
  for (const auto [size, piece, is_spooled] : {Case{100'000, 32768, true},
                                               {10, 10, false},
                                               {100'000, 500, false},  // too many fragments
                                               {Spool::largest + 1, 32768, false},
                                               {80'000, 32768, true}}) {
    const Bytes message = test::pattern(size);
    end.feed(message, piece);
    end.box.run_until([&] { return !end.heard.empty(); });
    Payload payload = std::exchange(end.heard, {}).at(0);
    CHECK_EQUAL(payload.spool() != nullptr, is_spooled);
    CHECK(payload.take_front(7).view() == message.substr(0, 7) && payload.bytes().view() == message.substr(7));
  }
  end.feed(test::pattern(70'000), 32768, 1);
  end.stream.write = {};
  end.box.run_until([&] { return !end.closed.empty(); });
  CHECK_EQUAL(end.closed, "the peer closed the connection in the middle of a message");
}

TEST(spools_are_few) {
  const Spools spools;
  std::vector<std::shared_ptr<Spool>> open;
  while (open.size() < 100 && open.emplace_back(spools.open(Spool::smallest))) {
  }
  CHECK(open.size() < 100);
  open.clear();
  CHECK(spools.open(Spool::smallest) != nullptr);
}

TEST(spools_leave_the_last_descriptors_to_others) {
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit tight{static_cast<rlim_t>(Pipe::open().write.get()) + 2, usual.rlim_max};
  CHECK_EQUAL(::setrlimit(RLIMIT_NOFILE, &tight), 0);
  const auto spool = Spools().open(Spool::smallest);
  ::setrlimit(RLIMIT_NOFILE, &usual);
  CHECK(spool == nullptr);
}

TEST(pipe_skips_what_a_login_script_printed_and_is_silent_until_then) {
  test::Sandbox box(test::Values{{"transport", "pipe"}});
  const Pipe up = Pipe::open();
  const Pipe down = Pipe::open();
  const auto open = [&](const Pipe& in, const Pipe& out) {
    std::unique_ptr<Connection> connection;
    const Handle connecting = only_transport(box).connect(concat(in.read.get(), ',', out.write.get()),
                                                          [&](auto result) { connection = std::move(result.value()); });
    box.run_until([&] { return connection != nullptr; });
    return connection;
  };
  const auto parent = open(up, down);
  const auto child = open(down, up);
  std::string heard;
  parent->start(transcriber(heard));
  write_all(up.write, Bytes(20'000, 'x') + "\nWelcome!\x01muster link\x01");
  child->send("hello", {});
  box.run_until([&] { return !heard.empty(); });
  CHECK_EQUAL(heard, "<hello>");
  char byte = 0;
  CHECK(::read(down.read.get(), &byte, 1) < 0);
}

TEST(network_addresses_and_patterns) {
  for (const char* text : {"10.1.2.3:5", "[fd00::1]:65535"}) CHECK_EQUAL(Endpoint::parse(text).to_string(), text);
  CHECK_EQUAL(Endpoint::parse("[::ffff:10.1.2.3]:5").to_string(), "10.1.2.3:5");
  for (const char* text : {"", "localhost:5", "10.1.2.3", "::1:5", "[10.1.2.3]:5", "10.1.2.3:65536"})
    ERROR_OF(Endpoint::parse(text));

  const InterfaceAddress address{"ib0", Endpoint::parse("10.1.130.3:0"), 0};
  for (const char* yes : {"ib0", "ib*", "10.1.130.3", "10.1.128.0/17", "0.0.0.0/0"}) CHECK(address.matches(yes));
  for (const char* no : {"ib", "eth*", "10.1.130.4", "10.1.0.0/17", "::/0"}) CHECK(!address.matches(no));
  for (const char* bad : {"10.1.0.0/33", "10.1/16", "ib0/8", "10.1.0.0/"})
    CHECK_EQUAL(ERROR_OF(address.matches(bad)).status(), status::usage);
}

TEST(tcp_names_what_keeps_it_from_listening) {
  const auto refusal = [](const std::string& name, const std::string& value) {
    test::Sandbox box({{"transport", "tcp"}, {"transport_tcp_" + name, value}});
    return ERROR_OF(only_transport(box).listen({}));
  };
  for (const char* range : {"x", "0", "9-8", "5-", "-5", "1-65536"})
    CHECK_CONTAINS(refusal("port_range", range).what(), "not a range of ports");
  CHECK_CONTAINS(refusal("if_include", "nosuch0").remedy(), "lo 127.0.0.1");
  CHECK_CONTAINS(refusal("if_exclude", "*").what(), "leave no address");

  test::Sandbox box(test::Values{{"transport", "tcp"}});
  const auto listener = only_transport(box).listen({});
  CHECK_CONTAINS(refusal("port_range", concat(Endpoint::parse(listener->addresses().at(0)).port())).what(),
                 "no port is free");
}

}  // namespace

}  // namespace muster
