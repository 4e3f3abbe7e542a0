// One operation on one member: the Group that a component drives.
#pragma once

#include <map>
#include <muster/grpcomm.hpp>
#include <utility>
#include <vector>

#include "framework/collective/blocks.hpp"
#include "framework/collective/membership.hpp"
#include "framework/collective/message.hpp"

namespace muster::collective {

/// A sender and a step.
using Slot = std::pair<Member, std::uint32_t>;

/// Its functions throw whatever fails the operation.
class Operation final : public Group {
 public:
  Operation(Membership membership, std::uint64_t sequence, Choice choice, Buffer contribution);

  std::uint32_t size() const override { return membership_.size; }
  Member index() const override { return membership_.index; }
  const IdSet& held() const override { return blocks_.held(); }
  void send(Member to, std::uint32_t step, const IdSet& blocks) override;
  void receive(Member from, std::uint32_t step, Callback then) override;

  void begin(Grpcomm& component);
  /// Throws unless the sender is in the same operation as this member.
  void check_agreement(const Header& header) const;
  const std::map<Slot, Callback>& awaited() const { return awaited_; }
  /// The slots that the component has asked for since the last call.
  std::vector<Slot> take_requests() { return std::exchange(requests_, {}); }
  /// Hands over the step of an awaited slot.
  void deliver(Message message);
  /// Tells the awaited members that this one waits for them, once each.
  void remind();
  /// The members that this one has sent to or waited for.
  const IdSet& partners() const { return partners_; }
  /// Call it once nothing is awaited.
  std::vector<Buffer> take_result();

 private:
  void check_partner(Member partner, std::uint32_t step);
  void post(Member to, decltype(Header::body) body, Buffer payload);
  Error fault(std::string_view what) const;

  Membership membership_;
  std::uint64_t sequence_;
  Choice choice_;
  Blocks blocks_;
  std::map<Slot, Callback> awaited_;
  std::vector<Slot> requests_;
  IdSet partners_;
  IdSet reminded_;
};

}  // namespace muster::collective
