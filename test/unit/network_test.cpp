#include "test/sim/members.hpp"

namespace muster::test {
namespace {

using namespace std::chrono_literals;

/// Two simulated hosts with a connection between them.
struct Wire {
  explicit Wire(std::uint64_t seed = 1) : network(seed) {
    catalog.add(sim::Network::transport);
    listener = transport(far_host).listen([this](std::unique_ptr<Connection> connection) {
      far = std::move(connection);
      far->start({.on_message = [this](const Buffer& message) { heard += message.view(); },
                  .on_closed =
                      [this](const Error& why) {
                        heard += '.';
                        why_closed = why.what();
                      }});
    });
    CHECK_EQUAL(connect(listener->addresses().at(0)), "");
  }

  /// Returns the error, if there is one.
  std::string connect(const std::string& address) {
    std::string error;
    const Handle connecting = transport(near_host).connect(address, [&](auto result) {
      if (result.ok()) near = std::move(result.value());
      error = result.ok() ? "" : result.error().what();
    });
    network.timeline().run();
    return error;
  }

  /// The time until nothing is left to happen, in whole milliseconds.
  std::int64_t settle() {
    const Duration began = network.timeline().now();
    network.timeline().run();
    return (network.timeline().now() - began) / 1ms;
  }

  static Transport& transport(sim::Station& host) { return *host.registry.select<Transport>().component; }

  sim::Network network;
  mca::Catalog catalog;
  std::string heard;
  std::string why_closed;
  sim::Station near_host{network.node("a"), catalog, {}, heard};
  sim::Station far_host{network.node("b"), catalog, {}, heard};
  std::unique_ptr<Listener> listener;
  std::unique_ptr<Connection> near;
  std::unique_ptr<Connection> far;
};

TEST(network_keeps_order_and_replays_a_seed) {
  const auto run = [](std::uint64_t seed) {
    Wire wire(seed);
    wire.network.stall_at_random(3, 1s);
    for (const char letter : std::string("abcdefgh")) wire.near->send({letter}, {});
    wire.near_host.node.kill();
    wire.network.timeline().run();
    CHECK_EQUAL(wire.heard, "abcdefgh.");
    CHECK_EQUAL(wire.far_host.node.received.messages, 8U);
    return wire.network.timeline().now();
  };
  CHECK(run(1) == run(1));
  CHECK(run(1) != run(2));
}

TEST(network_holds_messages_for_a_frozen_host_and_loses_them_in_a_cut) {
  Wire wire;
  wire.far_host.node.freeze();
  wire.near->send("a", {});
  wire.network.timeline().advance(1h);
  CHECK_EQUAL(wire.near->backlog(), 1U);
  wire.far_host.node.thaw();
  wire.network.timeline().run();
  wire.near->send("b", {});
  wire.network.cut(wire.near_host.node, wire.far_host.node);
  wire.network.timeline().run();
  CHECK_EQUAL(wire.heard, "a.");
}

TEST(network_stalls_a_connection_past_the_end_of_an_outage) {
  Wire wire;
  wire.network.outage(wire.near_host.node, nullptr, 7s);
  wire.near->send("a", {});
  CHECK_EQUAL(wire.settle(), 200 + 400 + 800 + 1600 + 3200 + 6400);
  CHECK_EQUAL(wire.heard, "a");
}

TEST(network_stalls_a_connection_whose_acknowledgements_are_dropped) {
  Wire wire;
  wire.network.outage(wire.near_host.node, &wire.far_host.node, 1s, sim::Direction::incoming);
  wire.near->send("a", {});
  CHECK_EQUAL(wire.settle(), 0);
  wire.near->send("b", {});
  CHECK_EQUAL(wire.settle(), 200 + 400 + 800);
  CHECK_EQUAL(wire.heard, "ab");
}

TEST(network_retries_a_connect_and_refuses_it_where_nobody_listens) {
  Wire wire;
  wire.network.outage(wire.far_host.node, nullptr, 4s, sim::Direction::outgoing);
  CHECK_EQUAL(wire.connect("b:99"), "cannot connect: Connection refused");
  CHECK_EQUAL(wire.network.timeline().now() / 1ms, 1000 + 2000 + 4000);
}

TEST(network_tells_the_far_end_of_a_reset_only_when_the_outage_lets_it) {
  Wire wire;
  wire.near->start({.on_closed = [&](const Error& /*why*/) { wire.heard += '!'; }});
  wire.near->send("a", {});
  wire.network.outage(wire.near_host.node, nullptr, 1s);
  wire.network.reset(wire.near_host.node);
  wire.network.timeline().advance(1s);
  CHECK(wire.near_host.node.connections().empty());
  CHECK_EQUAL(wire.far_host.node.connections().size(), 1U);
  wire.settle();
  CHECK_EQUAL(wire.heard, "!.");
  CHECK_EQUAL(wire.why_closed, "the connection failed: Connection reset by peer");
}

TEST(network_shows_a_death_as_a_reset_only_if_something_lay_unread) {
  for (const bool has_unread : {false, true}) {
    Wire wire;
    if (has_unread) wire.far->send("a", {});
    wire.network.timeline().advance(1s);
    wire.near_host.node.kill();
    wire.settle();
    CHECK_EQUAL(wire.why_closed,
                has_unread ? "the connection failed: Connection reset by peer" : "the peer closed the connection");
  }
}

}  // namespace
}  // namespace muster::test
