// What every transport must do. One without a listener is given two pipes, as the address "IN,OUT".
#include <list>
#include <muster/regions.hpp>
#include <muster/transport.hpp>

#include "runtime/link/switchboard.hpp"
#include "test/contract/subject.hpp"
#include "test/support/pattern.hpp"

namespace muster::contract {

namespace {

using test::pattern;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// One end of a connection, and all that it has heard.
struct End {
  void start() {
    connection->start({[this](Buffer message) { hear([&] { messages.push_back(std::move(message)); }); },
                       [this] { hear([&] { ++drained; }); },
                       [this](const Error& why) { hear([&] { closed = why.what(); }); }});
  }

  void send(Bytes head, Buffer body = {}) {
    inside_member = true;
    connection->send(std::move(head), std::move(body));
    inside_member = false;
  }

  void hear(const Callback& record) {
    CHECK_RULE("No handler is called from inside send(), after on_closed, or once the connection is dropped.",
               connection && !inside_member && !closed);
    record();
    if (then) then();
  }

  std::unique_ptr<Connection> connection;
  std::vector<Buffer> messages;
  int drained = 0;
  std::optional<std::string> closed;
  /// Runs inside each handler.
  Callback then;
  bool inside_member = false;
};

struct Ends {
  End& caller;
  End& callee;
};

/// Two pipes, and the address of each side of them.
struct Streams {
  std::string one_side() const { return concat(there.read.get(), ',', back.write.get()); }
  std::string other_side() const { return concat(back.read.get(), ',', there.write.get()); }

  Pipe there = Pipe::open();
  Pipe back = Pipe::open();
};

class TransportBench {
 public:
  TransportBench()
      : listener(transport->listen([this](auto connection) { accepted.push_back(std::move(connection)); })) {}

  void until(const std::function<bool()>& done) { transport.run_until(done); }

  Result<std::unique_ptr<Connection>> connect(const std::string& address) {
    std::optional<Result<std::unique_ptr<Connection>>> outcome;
    Handle connecting;
    connecting = transport->connect(address, [&](auto result) {
      CHECK_RULE("connect() calls back once, and from the loop.", connecting && !outcome);
      outcome = std::move(result);
      connecting.reset();
    });
    until([&] { return outcome.has_value(); });
    return std::move(*outcome);
  }

  /// A connection on which each end has spoken once, as after Muster's handshake.
  Ends join() {
    const Ends ends{all_ends_.emplace_back(), all_ends_.emplace_back()};
    const Streams streams;
    if (!listener) accepted.push_back(std::move(connect(streams.other_side()).value()));
    ends.caller.connection = std::move(connect(listener ? listener->addresses().at(0) : streams.one_side()).value());
    ends.caller.send("hello");
    ends.caller.start();
    until([&] { return !accepted.empty(); });
    ends.callee.connection = std::move(std::exchange(accepted, {}).back());
    ends.callee.start();
    expect(ends.callee, "hello");
    ends.callee.send("reply");
    expect(ends.caller, "reply");
    return ends;
  }

  /// The one message that the end has heard since it was last asked.
  void expect(End& end, BytesView message) {
    until([&] { return !end.messages.empty() || end.closed; });
    CHECK_EQUAL(end.messages.size(), 1U);
    CHECK(std::exchange(end.messages, {}).front().view() == message);
  }

  Subject<Transport> transport;
  std::vector<std::unique_ptr<Connection>> accepted;
  std::unique_ptr<Listener> listener;

 private:
  std::list<End> all_ends_;
};

TEST(transport_keeps_order_and_content_at_every_size_both_ways_at_once,
     "Messages of any size, empty ones too, arrive whole and in order, both ways at once, and count in "
     "bytes_received().") {
  std::vector<std::pair<std::size_t, std::size_t>> shapes{
      {0, 0}, {1, 0}, {0, 1}, {70'000, 3}, {5, 5}, {9, mebibyte + 1}, {2, 0}, {40'000, 40'000}, {0, 2 * mebibyte},
      {0, 0}};
  for (const std::size_t edge : {4072, 4096, 16384, 32768}) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) shapes.emplace_back(size % 3, size - size % 3);
  }
  TransportBench bench;
  const Ends ends = bench.join();
  for (const auto& [head, body] : shapes) {
    const Buffer whole(pattern(head + body));
    for (End* end : {&ends.caller, &ends.callee}) end->send(Bytes(whole.view().substr(0, head)), whole.slice(head));
  }
  for (End* end : {&ends.caller, &ends.callee}) {
    bench.until([&] { return end->messages.size() >= shapes.size() || end->closed; });
    CHECK_EQUAL(end->closed.value_or("open"), "open");
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      CHECK(end->messages[index].view() == pattern(shapes[index].first + shapes[index].second));
    }
    CHECK(end->connection->bytes_received() > 3 * mebibyte);
  }
}

TEST(transport_carries_a_burst_of_small_messages, "A burst of small messages arrives whole and in order.") {
  constexpr std::size_t count = 1000;
  TransportBench bench;
  const Ends ends = bench.join();
  for (std::size_t index = 0; index < count; ++index) {
    ends.caller.send(concat(index));
    ends.callee.send({}, Buffer(concat(index)));
  }
  for (End* end : {&ends.caller, &ends.callee}) {
    bench.until([&] { return end->messages.size() >= count || end->closed; });
    for (std::size_t index = 0; index < count; ++index) CHECK_EQUAL(end->messages.at(index).view(), concat(index));
  }
}

TEST(transport_drains_its_backlog_and_lets_go_of_the_body,
     "What the peer does not take counts in backlog(); once it has left, on_drained is called and the bodies are let "
     "go.") {
  TransportBench bench;
  const Ends ends = bench.join();
  bench.until([&] { return ends.caller.connection->backlog() == 0; });
  const auto body = std::make_shared<const Bytes>(pattern(mebibyte));
  std::size_t sent = 0;
  // The peer shares this thread, so it takes nothing meanwhile.
  for (; ends.caller.connection->backlog() == 0 && sent < 256; ++sent) ends.caller.send({}, {body, *body});
  CHECK(ends.caller.connection->backlog() > 0);
  ends.caller.drained = 0;
  bench.until([&] { return ends.caller.drained > 0 && ends.callee.messages.size() == sent; });
  CHECK_EQUAL(ends.caller.connection->backlog(), 0U);
  ends.callee.messages.clear();
  CHECK_EQUAL(body.use_count(), 1);
}

TEST(transport_delivers_all_that_has_left_before_it_reports_the_end,
     "All that had left arrives before on_closed, which gives a cause; a send() after that queues nothing.") {
  TransportBench bench;
  const Ends ends = bench.join();
  ends.caller.send({}, Buffer(pattern(200'000)));
  ends.caller.send("last");
  bench.until([&] { return ends.caller.connection->backlog() == 0; });
  ends.caller.connection.reset();
  bench.until([&] { return ends.callee.closed.has_value(); });
  CHECK_EQUAL(ends.callee.messages.size(), 2U);
  CHECK_EQUAL(ends.callee.messages[1].view(), "last");
  CHECK(!ends.callee.closed->empty());

  ends.callee.send("too late");
  CHECK_EQUAL(ends.callee.connection->backlog(), 0U);
}

TEST(transport_survives_sending_to_a_peer_that_has_gone, "Sending to a peer that has gone leads to on_closed.") {
  TransportBench bench;
  const Ends ends = bench.join();
  ends.callee.connection.reset();
  for (int count = 0; count < 4; ++count) ends.caller.send("anyone?", Buffer(pattern(100'000)));
  bench.until([&] { return ends.caller.closed.has_value(); });
  CHECK(ends.caller.messages.empty());
}

TEST(transport_closes_at_a_message_over_the_limit,
     "A message over the limit closes both ends, and the limit may change between any two messages.") {
  TransportBench bench;
  const Ends ends = bench.join();
  // The limit may change between two messages that arrive together.
  ends.callee.connection->limit_messages(10);
  ends.callee.then = [&] { ends.callee.connection->limit_messages(100); };
  for (const std::size_t size : {10, 100, 101, 1}) ends.caller.send(pattern(size));
  bench.until([&] { return ends.callee.closed && ends.caller.closed; });
  CHECK_EQUAL(ends.callee.messages.size(), 2U);
}

TEST(transport_connection_may_be_dropped_inside_its_handlers, "A connection may be dropped inside its handlers.") {
  TransportBench bench;
  const Ends ends = bench.join();
  ends.callee.then = [&] {
    if (!ends.callee.messages.empty()) ends.callee.connection.reset();
  };
  ends.caller.then = [&] {
    if (ends.caller.closed) ends.caller.connection.reset();
  };
  for (const char* message : {"one", "two", "three"}) ends.caller.send(message);
  bench.until([&] { return !ends.caller.connection; });
  CHECK_EQUAL(ends.callee.messages.size(), 1U);
}

TEST(transport_handlers_may_be_replaced_inside_a_handler,
     "start() inside a handler replaces the handlers from the next message on.") {
  TransportBench bench;
  const Ends ends = bench.join();
  std::string first;
  ends.callee.connection->start({.on_message =
                                     [&](const Buffer& message) {
                                       ends.callee.start();
                                       first = message.view();
                                     },
                                 .on_closed = [](const Error&) { CHECK(false); }});
  ends.caller.send("one");
  ends.caller.send("two");
  bench.expect(ends.callee, "two");
  CHECK_EQUAL(first, "one");
}

TEST(transport_keeps_64_connections_apart, "One component keeps 64 connections apart.") {
  TransportBench bench;
  std::vector<Ends> all;
  // 64 ends in this process, as a daemon with a full set of children has.
  while (all.size() < 32) all.push_back(bench.join());
  for (std::size_t index = 0; index < all.size(); ++index) all[index].caller.send({}, Buffer(pattern(40'000 + index)));
  for (std::size_t index = 0; index < all.size(); ++index) bench.expect(all[index].callee, pattern(40'000 + index));
}

TEST(transport_reports_a_connect_that_fails,
     "A connect to a malformed address, or to a listener that was dropped, fails with a cause.") {
  TransportBench bench;
  for (const char* address : {"", "no such place", "-1,-1"}) {
    const auto outcome = bench.connect(address);
    CHECK(!outcome.ok() && !outcome.error().cause().empty());
  }
  if (!bench.listener) return;
  const std::string address = bench.listener->addresses().at(0);
  bench.listener.reset();
  CHECK(!bench.connect(address).ok());
}

TEST(transport_connect_may_be_cancelled,
     "A connect whose handle is dropped never calls back, and does not hinder the next.") {
  TransportBench bench;
  const Streams streams;
  const std::string address = bench.listener ? bench.listener->addresses().at(0) : streams.one_side();
  bool called = false;
  (void)bench.transport->connect(address, [&](auto /*result*/) { called = true; });
  CHECK(bench.connect(address).ok());
  CHECK(!called);
}

/// Two links that were made by the real handshake.
struct LinkBench {
  LinkBench() {
    link::Contact contact = answerer.listen(7);
    const Streams streams;
    Handle answering;
    if (contact.empty()) {
      answering = answerer.answer_on({descriptor().name, streams.other_side()});
      contact.push_back({descriptor().name, streams.one_side()});
    }
    const Handle dialing = link::Switchboard(transport.registry, key, {})
                               .dial(contact, 7, "greeting", std::chrono::minutes(1),
                                     [&](auto result) { near = std::move(result.value()); });
    transport.run_until([&] { return near && far; });
    for (link::Link* end : {near.get(), far.get()}) {
      end->start({.on_message = [&](BytesView header,
                                    const Buffer& payload) { heard.push_back(concat(header, payload.view())); },
                  .on_closed = [&](const Error&) { closed = true; }});
    }
  }

  Subject<Transport> transport;
  Bytes key = pattern(link::key_size);
  std::unique_ptr<link::Link> near;
  std::unique_ptr<link::Link> far;
  link::Switchboard answerer{transport.registry, key,
                             [this](auto link, BytesView /*greeting*/) { far = std::move(link); }};
  std::vector<Bytes> heard;
  bool closed = false;
};

TEST(transport_carries_a_link_and_its_regions,
     "It carries Muster's handshake; writes to a region land before its notice, and one that does not fit throws.") {
  LinkBench bench;
  CHECK_EQUAL(bench.near->transport(), descriptor().name);
  bench.near->send("sealed ", Buffer(Bytes("clear")));
  bench.transport.run_until([&] { return !bench.heard.empty(); });
  CHECK_EQUAL(bench.heard[0], "sealed clear");

  // The larger may be more than can be registered.
  for (const std::size_t size : {std::size_t{100'000}, 3 * mebibyte}) {
    const Buffer data(pattern(size));
    Bytes memory(size + 2, '.');
    std::optional<std::uint64_t> notice;
    const auto region = bench.far->regions().expose({&memory[1], size}, [&](std::uint64_t value) {
      CHECK(memory == concat('.', data.view(), '.'));
      notice = value;
    });
    Regions& regions = bench.near->regions();
    regions.write(region->key(), 5000, data.slice(5000));
    regions.write(region->key(), 0, data.slice(0, 5000));
    CHECK_CONTAINS(ERROR_OF(regions.write(region->key(), 1, data)).what(), "do not fit");
    regions.notify(region->key(), std::uint64_t{1} << 40);
    bench.transport.run_until([&] { return notice || bench.closed; });
    CHECK_EQUAL(notice.value_or(0), std::uint64_t{1} << 40);
  }
}

TEST(transport_region_is_shut_once_revoked, "A region that was revoked is not written to, and hears no notice.") {
  LinkBench bench;
  Bytes memory(64, '.');
  const Bytes key = bench.far->regions().expose(memory, [](std::uint64_t) { CHECK(false); })->key();
  bench.near->regions().write(key, 0, Buffer(pattern(64)));
  bench.near->regions().notify(key, 1);
  bench.near->send("after", {}, link::Lane::bulk);
  bench.transport.run_until([&] { return !bench.heard.empty() || bench.closed; });
  CHECK_EQUAL(memory, Bytes(64, '.'));
}

TEST(transport_region_is_shut_to_other_peers, "A region cannot be written to through another connection.") {
  TransportBench bench;
  const Ends trusted = bench.join();
  const Ends other = bench.join();
  auto* regions = trusted.callee.connection->extension<Regions>();
  // Without the extension, a region is only an entry in its own link's table.
  if (regions == nullptr) return;
  Bytes memory(64, '.');
  const auto region = regions->expose(memory, {});
  other.caller.connection->extension<Regions>()->write(region->key(), 0, Buffer(pattern(64)));
  other.caller.send("after");
  bench.until([&] { return !other.callee.messages.empty() || other.caller.closed; });
  CHECK_EQUAL(memory, Bytes(64, '.'));
}

}  // namespace

}  // namespace muster::contract
