// The handshake, sealing, dialing and lanes, on virtual time.
#include "runtime/link/link.hpp"

#include <list>

#include "runtime/link/reception.hpp"
#include "runtime/link/switchboard.hpp"
#include "test/sim/network.hpp"
#include "test/support/pattern.hpp"
#include "test/support/sandbox.hpp"

namespace muster::link {

namespace {

using namespace std::chrono_literals;
using test::pattern;

HandshakeSide side_with(const char* nonce) { return {pattern(key_size), 7, nonce}; }

std::pair<Seal, Seal> matching_seals(const char* answerer_nonce = "b") {
  const Bytes hello = make_hello(side_with("a"));
  HelloReply answer = answer_hello(side_with(answerer_nonce), hello);
  return {accept_reply(side_with("a"), hello, answer.reply), answer.seal.value()};
}

Buffer sealed(Seal& seal, Bytes header, const Bytes& payload = {}) {
  return Buffer(seal.wrap({FrameKind::message, std::move(header), Buffer(payload)}) + payload);
}

TEST(link_handshake_notices_any_changed_byte) {
  const Bytes hello = make_hello(side_with("a"));
  const Bytes reply = answer_hello(side_with("b"), hello).reply;
  const auto changed = [](Bytes bytes, std::size_t index) { return bytes[index] ^= 1, bytes; };
  for (std::size_t index = 0; index < hello.size(); ++index) {
    ERROR_OF(answer_hello(side_with("b"), changed(hello, index)));
    ERROR_OF(answer_hello(side_with("b"), hello.substr(0, index)));
    ERROR_OF(accept_reply(side_with("a"), hello, changed(reply, index)));
  }
}

TEST(link_handshake_takes_no_reflected_or_stale_reply) {
  const Bytes hello = make_hello(side_with("a"));
  const Bytes stale = answer_hello(side_with("b"), make_hello(side_with("earlier"))).reply;
  CHECK_CONTAINS(ERROR_OF(accept_reply(side_with("a"), hello, hello)).what(), "could not prove the key");
  CHECK_CONTAINS(ERROR_OF(accept_reply(side_with("a"), hello, stale)).what(), "could not prove the key");
  ERROR_OF(answer_hello(side_with("b"), stale));
}

TEST(link_handshake_names_both_releases) {
  HandshakeSide future = side_with("b");
  future.protocol = protocol_version + 1;
  future.release = "99.1";
  const Bytes hello = make_hello(side_with("a"));
  const HelloReply answer = answer_hello(future, hello);
  for (const Error& error : {answer.seal.error(), ERROR_OF(accept_reply(side_with("a"), hello, answer.reply))}) {
    for (const char* part : {"version mismatch", "Muster 99.1", version()}) CHECK_CONTAINS(error.what(), part);
  }
}

TEST(link_seal_hides_the_header_and_refuses_tampering) {
  auto [sender, receiver] = matching_seals();
  const Buffer first = sealed(sender, "secret", "open");
  const Buffer second = sealed(sender, "secret", "open");
  CHECK(first.view().find("secret") == BytesView::npos && first.view().ends_with("open"));
  CHECK(first.view() != second.view());

  for (std::size_t index = 0; index < first.size() - 4; ++index) {
    Bytes changed(first.view());
    changed[index] ^= 1;
    ERROR_OF(Seal(receiver).unwrap(Buffer(changed)));
  }
  ERROR_OF(Seal(receiver).unwrap(first.slice(0, first.size() - 1)));
  ERROR_OF(Seal(receiver).unwrap(second));
  ERROR_OF(Seal(sender).unwrap(first));
  ERROR_OF(matching_seals("another link").second.unwrap(first));
  CHECK_EQUAL(receiver.unwrap(first).header, "secret");
  ERROR_OF(receiver.unwrap(first));
}

/// The virtual transport under a second name, to fall back to.
ComponentDescriptor spare_transport() {
  ComponentDescriptor spare = sim::Network::transport;
  spare.name = "spare";
  spare.info.priority = sim::Network::transport.info.priority - 1;
  return spare;
}

/// A simulated host with a switchboard.
struct LinkedHost {
  LinkedHost(sim::Network& network, const std::string& name, const Bytes& key)
      : node(network.node(name)),
        box(node, {{"transport", "virtual,spare"}, {"transport_base_verbose", "10"}}),
        board(box.registry, key, [this](std::unique_ptr<Link> link, BytesView greeting) {
          accepted.push_back(std::move(link));
          greetings.emplace_back(greeting);
        }) {
    box.catalog.add(sim::Network::transport);
    box.catalog.add(spare);
  }

  void dial(const Contact& contact, std::uint32_t id = 7) {
    dials.push_back(board.dial(contact, id, "hi", 20s, [this](auto result) { outcomes.push_back(std::move(result)); }));
  }

  ComponentDescriptor spare = spare_transport();
  sim::Node& node;
  test::Sandbox box;
  Switchboard board;
  std::vector<std::unique_ptr<Link>> accepted;
  std::vector<Bytes> greetings;
  std::vector<Handle> dials;
  std::vector<Result<std::unique_ptr<Link>>> outcomes;
};

/// A connection that speaks for itself.
struct RawCaller {
  std::unique_ptr<Connection> connection;
  std::vector<Bytes> heard;
  bool closed = false;
};

struct Exchange {
  explicit Exchange(std::uint64_t seed = 1) : network(seed) {}

  LinkedHost& add(const std::string& name, const Bytes& key = pattern(key_size)) {
    return stations.emplace_back(network, name, key);
  }
  void advance(Duration time) { network.timeline().advance(time); }

  Result<std::unique_ptr<Link>>& dial(const Contact& addresses, std::uint32_t id = 7) {
    const std::size_t before = caller.outcomes.size();
    caller.dial(addresses, id);
    CHECK(network.timeline().run_until([&] { return caller.outcomes.size() > before; }));
    advance(10ms);
    return caller.outcomes.back();
  }

  RawCaller& call_raw(const std::vector<Bytes>& messages) {
    RawCaller& raw = raw_callers.emplace_back();
    const Handle connecting = caller.box.registry.all<Transport>().front().component->connect(
        contact[0].address, [&](auto result) { raw.connection = std::move(result.value()); });
    network.timeline().run_until([&] { return raw.connection != nullptr; });
    raw.connection->start({.on_message = [&](const Buffer& message) { raw.heard.emplace_back(message.view()); },
                           .on_closed = [&](const Error&) { raw.closed = true; }});
    for (const Bytes& message : messages) raw.connection->send(message, {});
    advance(1ms);
    return raw;
  }

  sim::Network network;
  std::list<LinkedHost> stations;
  LinkedHost& caller = add("caller");
  LinkedHost& callee = add("callee");
  Contact contact = callee.board.listen(7);
  std::list<RawCaller> raw_callers;
};

/// Notes each header, and the end.
Link::Handlers recorder(std::vector<Bytes>& heard) {
  return {.on_message = [&](BytesView header, const Buffer&) { heard.emplace_back(header); },
          .on_closed = [&](const Error& why) { heard.push_back(concat("closed: ", why.what())); }};
}

TEST(link_dial_takes_the_best_transport_with_one_connection) {
  Exchange exchange;
  CHECK_EQUAL(exchange.dial({exchange.contact[1], exchange.contact[0]}).value()->transport(), "virtual");
  CHECK_EQUAL(join(exchange.callee.greetings, " "), "hi");
  CHECK_CONTAINS(exchange.caller.box.printed, "link by virtual");
  CHECK_CONTAINS(exchange.callee.box.printed, "link by virtual");
}

TEST(link_race_commits_the_same_one_connection_at_both_ends) {
  sim::for_seeds(20, [](std::uint64_t seed) {
    Exchange exchange(seed);
    const Contact& contact = exchange.contact;
    // Every attempt is under way by the time that the peer answers.
    exchange.network.stall(exchange.caller.node, exchange.callee.node, 9s);
    exchange.dial({contact[0], contact[0], contact[0], contact[1], contact[1]}).value()->send("ping");
    exchange.advance(1min);
    CHECK_EQUAL(exchange.callee.accepted.size(), 1U);
    std::vector<Bytes> heard;
    exchange.callee.accepted[0]->start(recorder(heard));
    exchange.advance(1ms);
    CHECK_EQUAL(join(heard, " "), "ping");
  });
}

TEST(link_dial_gets_past_wrong_and_silent_addresses) {
  Exchange exchange;
  const Address other_id = exchange.add("sibling").board.listen(8)[0];
  const Address other_key = exchange.add("stranger", Bytes(key_size, 'x')).board.listen(7)[0];
  LinkedHost& walled = exchange.add("walled");
  const Address silent = walled.board.listen(7)[0];
  exchange.network.stall(exchange.caller.node, walled.node, 24h);
  const auto time_for = [&](const Contact& contact) {
    const Duration before = exchange.caller.node.now();
    CHECK(exchange.dial(contact).ok());
    return exchange.caller.node.now() - before;
  };
  CHECK(time_for({other_id, other_key, exchange.contact[0]}) < 20ms);
  CHECK(time_for({other_id, exchange.contact[1]}) < 20ms);
  CHECK(time_for({silent, exchange.contact[0]}) < 200ms);
  CHECK(time_for({silent, exchange.contact[1]}) < 2s);
  CHECK_EQUAL(exchange.callee.accepted.size(), 4U);

  const Error error = exchange.dial({other_id, other_key, silent}).error();
  for (const char* part : {"within 20000 ms", "peer 8, not", "another key", "no answer"})
    CHECK_CONTAINS(error.what(), part);
  CHECK_CONTAINS(exchange.dial({{"tcp", "10.0.0.1:1"}}).error().what(), "no address on this host's transports");
}

TEST(link_guards_drop_garbage_replays_and_silence) {
  Exchange exchange;
  CHECK(exchange.call_raw({"GET / HTTP/1.1"}).closed);
  CHECK(exchange.call_raw({pattern(largest_hello + 1)}).closed);
  CHECK(exchange.call_raw({make_hello({Bytes(key_size, 'x'), 7, "a"})}).closed);

  const Bytes hello = make_hello(side_with("a"));
  RawCaller& original = exchange.call_raw({hello});
  const Bytes greeting = accept_reply(side_with("a"), hello, original.heard.at(0)).wrap({FrameKind::greeting, "real"});
  original.connection->send(greeting, {});
  CHECK(exchange.call_raw({hello, greeting}).closed);
  CHECK(exchange.call_raw({hello, matching_seals().first.wrap({FrameKind::clear, "unsealed"})}).closed);
  CHECK(exchange.call_raw({hello, pattern(2 * largest_greeting)}).closed);

  const RawCaller& silent = exchange.call_raw({});
  const RawCaller& stuck = exchange.call_raw({hello});
  exchange.advance(31s);
  CHECK(silent.closed && stuck.closed && !original.closed);
  CHECK_EQUAL(join(exchange.callee.greetings, " "), "real");
}

TEST(link_silent_callers_are_bounded_and_lock_nobody_out) {
  Exchange exchange;
  for (std::size_t count = 0; count < Reception::most_unanswered + 50; ++count) exchange.call_raw({});
  CHECK_EQUAL(std::ranges::count(exchange.raw_callers, true, &RawCaller::closed), 50);
  CHECK(exchange.dial({exchange.contact[0]}).ok());
}

TEST(link_more_dialers_than_there_is_room_for_all_get_through) {
  constexpr std::size_t count = Reception::most_answered + Reception::most_unanswered;
  Exchange exchange;
  while (exchange.caller.dials.size() < count) exchange.caller.dial({exchange.contact[0]});
  exchange.advance(20s);
  for (auto& outcome : exchange.caller.outcomes) outcome.value();
  CHECK_EQUAL(exchange.callee.accepted.size(), count);
}

TEST(link_control_overtakes_bulk) {
  Exchange exchange;
  Link& sender = *exchange.dial(exchange.contact).value();
  std::vector<Bytes> heard;
  exchange.callee.accepted.at(0)->start(recorder(heard));
  int drained = 0;
  sender.start({.on_drained = [&] { ++drained; }});
  const Buffer block(pattern(65536));
  for (int index = 0; index < 8; ++index) sender.send(concat(index), block, Lane::bulk);
  sender.send("urgent");
  CHECK(sender.backlog() > 8 * block.size());
  exchange.advance(1s);
  CHECK_EQUAL(join(heard, " "), "0 1 urgent 2 3 4 5 6 7");
  CHECK_EQUAL(drained, 1);
  CHECK_EQUAL(sender.backlog(), 0U);
}

TEST(link_keeps_what_comes_before_start_and_takes_clear_frames_only_if_asked) {
  for (const bool asked : {false, true}) {
    Exchange exchange;
    auto& sender = exchange.dial(exchange.contact).value();
    sender->send("one");
    sender->send_clear("two");
    sender->send("three");
    sender.reset();
    exchange.advance(1s);
    std::vector<Bytes> heard;
    Link::Handlers handlers = recorder(heard);
    if (asked) handlers.on_clear_message = handlers.on_message;
    exchange.callee.accepted.at(0)->start(handlers);
    CHECK(heard.empty());
    exchange.advance(1s);
    CHECK(join(heard, " ")
              .starts_with(asked ? "one two three closed: " : "one closed: a message came that was not sealed"));
  }
}

TEST(link_region_refuses_a_write_past_its_end_by_a_false_key) {
  Exchange exchange;
  Link& writer = *exchange.dial(exchange.contact).value();
  Link& owner = *exchange.callee.accepted.at(0);
  std::vector<Bytes> heard;
  owner.start(recorder(heard));
  Bytes memory(16, '.');
  const auto region = owner.regions().expose({memory.data(), 8}, {});
  Bytes key = region->key();
  key[1] = 16;  // the size
  writer.regions().write(key, 4, Buffer(pattern(8)));
  exchange.advance(1s);
  CHECK_CONTAINS(heard.at(0), "do not fit");
  CHECK_EQUAL(memory, Bytes(16, '.'));
}

TEST(link_contact_from_what_a_user_wrote) {
  CHECK_EQUAL(resolve_contact("10.1.2.3:5").at(0).address, "10.1.2.3:5");
  CHECK_EQUAL(resolve_contact("[fd00::1]:65535").at(0).address, "[fd00::1]:65535");
  for (const char* text : {"", "n1", "n1:", ":5", "n1:0", "n1:65536", "n1:5x", "fd00::1:5", "[]:5"}) {
    CHECK_EQUAL(ERROR_OF(resolve_contact(text)).status(), status::usage);
  }
}

}  // namespace

}  // namespace muster::link
