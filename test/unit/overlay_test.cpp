// The overlay's parts that need no network. cluster_test.cpp and the search run them together.
#include "runtime/overlay/sequencer.hpp"
#include "runtime/overlay/shape.hpp"
#include "test/support/check.hpp"

namespace muster::test::overlay_parts {
namespace {

using overlay::DaemonId;
using overlay::Shape;

TEST(shape_cuts_the_hosts_into_even_blocks) {
  const Shape shape(14, 3);
  CHECK(shape.children_of(0) == std::vector<DaemonId>({1, 5, 9}));
  CHECK(shape.children_of(9) == std::vector<DaemonId>({10, 11, 12}));
  CHECK(shape.path_to(13) == std::vector<DaemonId>({9, 12, 13}));
  CHECK_EQUAL(shape.branch_of(5).to_string(), "5-8");
  CHECK_EQUAL(shape.branch_of(0).to_string(), "0-13");
}

TEST(shape_gives_each_daemon_one_parent_and_none_too_many_children) {
  for (const std::uint32_t fan_out : {1, 2, 3, 64, 65536}) {
    for (const DaemonId first_joiner : {1, 2, 7, 66, 150}) {
      const Shape shape(first_joiner, fan_out);
      std::map<std::pair<DaemonId, bool>, std::uint32_t> children;
      for (DaemonId id = 1; id < first_joiner + 100; ++id) {
        const DaemonId parent = shape.parent_of(id);
        const bool has_joined = id >= first_joiner;
        CHECK(parent < id);
        CHECK(++children[std::pair(parent, has_joined)] <= fan_out);
        CHECK_EQUAL(std::ranges::count(shape.children_of(parent), id), has_joined ? 0 : 1);
        if (parent != 0) CHECK((shape.branch_of(parent) & shape.branch_of(id)) == shape.branch_of(id));
        if (id > 1)
          CHECK_EQUAL(shape.branch_of(id - 1).contains(id), std::ranges::count(shape.path_to(id), id - 1) > 0);
      }
    }
  }
}

TEST(sequencer_takes_each_unicast_once_and_in_the_order_of_its_flow) {
  using protocol::Flow;
  std::string taken;
  overlay::Sequencer sequencer([&](DaemonId, Flow, BytesView body, const Payload&) { taken += body; });
  const std::vector<protocol::Unicast> arrivals{
      {1, 0, Flow::output, 2, "c"},  {1, 0, Flow::output, 0, "a"},  {1, 0, Flow::output, 2, "c"},
      {1, 0, Flow::control, 0, "!"}, {2, 0, Flow::output, 0, "x"},  {1, 0, Flow::output, 0, "a"},
      {1, 0, Flow::output, 1, "b"},  {1, 0, Flow::control, 0, "!"}, {1, 0, Flow::output, 2, "c"}};
  for (const auto& unicast : arrivals) sequencer.receive(unicast, {});
  CHECK_EQUAL(taken, "a!xbc");
}

}  // namespace
}  // namespace muster::test::overlay_parts
