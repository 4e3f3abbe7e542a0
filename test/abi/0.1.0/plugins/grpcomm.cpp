// A grpcomm component: every member sends its block straight to every other. Replace this with your own algorithm.
#include <muster/grpcomm.hpp>

namespace {

class PluginClass final : public muster::Grpcomm {
 public:
  muster::Refusal declines(muster::Collective /*kind*/, std::uint32_t size) override {
    if (size <= 64) return std::nullopt;
    return "more than 64 members would send too many messages";
  }

  // Muster keeps the bytes, and ends the operation once every receive has called back. An algorithm of several steps
  // sends the next step's blocks from such a callback.
  void allgather(muster::Group& group) override {
    constexpr std::uint32_t step = 0;
    for (muster::Member other = 0; other < group.size(); ++other) {
      if (other == group.index()) continue;
      group.send(other, step, muster::IdSet::of(group.index()));
      group.receive(other, step, [] {});
    }
  }
};

}  // namespace

MUSTER_COMPONENT(grpcomm, plugin_name, PluginClass, .priority = 1, .summary = "sends each block straight to all");
