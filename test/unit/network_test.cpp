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
                  .on_closed = [this](const Error& /*why*/) { heard += '.'; }});
    });
    const Handle connecting = transport(near_host).connect(listener->addresses().at(0),
                                                           [this](auto result) { near = std::move(result.value()); });
    network.timeline().run();
  }
  static Transport& transport(sim::Station& host) { return *host.registry.select<Transport>().component; }

  sim::Network network;
  mca::Catalog catalog;
  std::string heard;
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

}  // namespace
}  // namespace muster::test
