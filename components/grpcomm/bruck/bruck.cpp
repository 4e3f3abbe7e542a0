// Bruck's algorithm: a member that holds n blocks, its own and those that follow it, sends them to the member n places
// before it. That doubles n at each step, and the last step sends only what is still missing.
#include <algorithm>
#include <muster/grpcomm.hpp>

namespace {

using namespace muster;

class Bruck final : public Grpcomm {
 public:
  void allgather(Group& group) override { double_up(group, 0); }

 private:
  static void double_up(Group& group, std::uint32_t step) {
    const std::uint32_t size = group.size();
    const std::uint32_t have = group.held().size();
    const Member self = group.index();
    if (have == size) return;
    group.send((self + size - have) % size, step, wrapping(self, std::min(have, size - have), size));
    group.receive((self + have) % size, step, [&group, step] { double_up(group, step + 1); });
  }

  /// `count` blocks from `first` on, where block 0 follows the last.
  static IdSet wrapping(Member first, std::uint32_t count, std::uint32_t size) {
    IdSet blocks = IdSet::between(first, std::min(first + count, size));
    if (first + count > size) blocks.insert(IdSet::Range{0, first + count - size});
    return blocks;
  }
};

}  // namespace

MUSTER_COMPONENT(grpcomm, bruck, Bruck, .priority = 20, .summary = "Bruck's algorithm: ceil(log2 N) steps for any N");
