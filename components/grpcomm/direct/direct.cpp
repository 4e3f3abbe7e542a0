// Gathers up a tree and releases down it: 2(N-1) messages, the fewest of all.
//
// The tree has the shape of the daemons' own, so that a job on all hosts needs no further link. The members are cut
// into at most fan_out even spans, whose first members lead them and report to member 0. Each leader cuts the rest of
// its span in the same way.
#include <algorithm>
#include <array>
#include <memory>
#include <muster/grpcomm.hpp>
#include <utility>
#include <vector>

namespace {

using namespace muster;

constexpr Parameter direct_fan_out{.name = "fan_out",
                                   .type = Parameter::Type::integer,
                                   .default_value = "64",
                                   .help = "Most spans that a member cuts those below it into",
                                   .level = 5,
                                   .minimum = 1,
                                   .maximum = 65536};
constexpr Parameter direct_max_members{
    .name = "max_members",
    .type = Parameter::Type::integer,
    .default_value = "0",
    .help = "Allgathers of larger groups are left to the next component; 0 for no limit",
    .level = 5};
constexpr std::array direct_parameters{direct_fan_out, direct_max_members};

/// One member's place in the tree. Member 0 has no parent.
struct TreePosition {
  Member parent = 0;
  std::vector<Member> children;
};

TreePosition position_of(Member self, std::uint32_t size, std::uint64_t fan_out) {
  TreePosition position;
  Member leader = 0;
  // Walks down from the root. Member 0 is part of the range that it cuts into spans, and other leaders are not.
  for (IdSet::Range rest{0, size}; rest.first < rest.end;) {
    const std::uint64_t length = rest.end - rest.first;
    const std::uint64_t spans = std::min(length, fan_out);
    const auto start = [&](std::uint64_t span) { return static_cast<Member>(rest.first + span * length / spans); };
    if (leader == self) {
      for (std::uint64_t span = 0; span < spans; ++span)
        if (start(span) != self) position.children.push_back(start(span));
      if (rest.first != self) break;
    }
    const std::uint64_t own = ((self - rest.first + 1) * spans - 1) / length;
    position.parent = std::exchange(leader, start(own));
    rest = {leader + 1, start(own + 1)};
  }
  return position;
}

class Direct final : public Grpcomm {
 public:
  explicit Direct(Context& context)
      : fan_out_(context.parameters().integer(direct_fan_out)),
        max_members_(context.parameters().integer(direct_max_members)) {}

  Refusal declines(Collective kind, std::uint32_t size) override {
    if (kind != Collective::allgather || max_members_ == 0 || size <= max_members_) return std::nullopt;
    return concat("the group's size, ", size, ", is above grpcomm_direct_max_members");
  }

  std::uint32_t variant() const override { return static_cast<std::uint32_t>(fan_out_); }

  void allgather(Group& group) override {
    const auto position = std::make_shared<const TreePosition>(position_of(group.index(), group.size(), fan_out_));
    const auto missing = std::make_shared<std::size_t>(position->children.size());
    if (*missing == 0) report(group, position);
    for (const Member child : position->children) {
      group.receive(child, up, [&group, position, missing] {
        if (--*missing == 0) report(group, position);
      });
    }
  }

 private:
  enum Step : std::uint32_t { up, down };

  static void report(Group& group, const std::shared_ptr<const TreePosition>& position) {
    if (group.index() == 0) return release(group, *position);
    group.send(position->parent, up, group.held());
    group.receive(position->parent, down, [&group, position] { release(group, *position); });
  }

  static void release(Group& group, const TreePosition& position) {
    for (const Member child : position.children) group.send(child, down, group.held());
  }

  std::int64_t fan_out_;
  std::int64_t max_members_;
};

}  // namespace

MUSTER_COMPONENT(grpcomm, direct, Direct, .priority = 40, .summary = "gathers up a tree and releases down it",
                 .parameters = direct_parameters);
