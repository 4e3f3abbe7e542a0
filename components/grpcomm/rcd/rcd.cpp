// Recursive doubling: at step i, member r swaps all that it has with member r xor 2^i.
#include <bit>
#include <muster/grpcomm.hpp>

namespace {

using namespace muster;

class RecursiveDoubling final : public Grpcomm {
 public:
  Refusal declines(Collective /*kind*/, std::uint32_t size) override {
    if (std::has_single_bit(size)) return std::nullopt;
    return concat("the group's size, ", size, ", is no power of two");
  }

  void allgather(Group& group) override { swap(group, 0); }

 private:
  static void swap(Group& group, std::uint32_t step) {
    if (group.held().size() == group.size()) return;
    const Member partner = group.index() ^ (1U << step);
    group.send(partner, step, group.held());
    group.receive(partner, step, [&group, step] { swap(group, step + 1); });
  }
};

}  // namespace

MUSTER_COMPONENT(grpcomm, rcd, RecursiveDoubling, .priority = 30,
                 .summary = "recursive doubling: log2 N steps, where N is a power of two");
