// A ring: at each of N-1 steps, a member passes the block that it got last to its right neighbour.
#include <array>
#include <muster/grpcomm.hpp>

namespace {

using namespace muster;

constexpr std::array ring_parameters{Parameter{.name = "max_members",
                                               .type = Parameter::Type::integer,
                                               .default_value = "0",
                                               .help = "Larger groups are left to the next component; 0 for no limit",
                                               .level = 5}};

class Ring final : public Grpcomm {
 public:
  explicit Ring(Context& context) : max_members_(context.parameters().integer(ring_parameters[0])) {}

  Refusal declines(Collective /*kind*/, std::uint32_t size) override {
    if (max_members_ == 0 || size <= max_members_) return std::nullopt;
    return concat("the group's size, ", size, ", is above grpcomm_ring_max_members");
  }

  void allgather(Group& group) override { pass_on(group, 0); }

 private:
  static void pass_on(Group& group, std::uint32_t step) {
    const std::uint32_t size = group.size();
    const Member self = group.index();
    if (step == size - 1) return;
    group.send((self + 1) % size, step, IdSet::of((self + size - step) % size));
    group.receive((self + size - 1) % size, step, [&group, step] { pass_on(group, step + 1); });
  }

  std::int64_t max_members_;
};

}  // namespace

MUSTER_COMPONENT(grpcomm, ring, Ring, .priority = 10, .summary = "a ring: N-1 steps, each byte crossing each link once",
                 .parameters = ring_parameters);
