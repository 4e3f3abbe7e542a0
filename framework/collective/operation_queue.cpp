#include "framework/collective/operation_queue.hpp"

#include "framework/collective/parameters.hpp"
#include "framework/mca/guard.hpp"

namespace muster::collective {

namespace {

/// Long enough that a collective whose members are all there seldom sends a reminder.
constexpr Duration reminder_delay = std::chrono::seconds(1);

}  // namespace

void OperationQueue::start(Membership membership, const std::function<Chosen()>& choose, Buffer contribution,
                           Done done) {
  membership_ = membership;
  const std::uint64_t sequence = next_++;
  if (sequence >= failed_from_) {
    shared_.complete(std::move(done), failure_);
    return spread_failure();
  }
  entries_[sequence].done = std::move(done);
  drive(sequence, [&](Entry& entry) {
    auto [choice, component] = choose();
    entry.operation =
        std::make_unique<Operation>(std::move(membership), sequence, std::move(choice), std::move(contribution));
    for (const auto& [slot, message] : entry.parked) entry.operation->check_agreement(message.header);
    entry.operation->begin(*component);
  });
}

void OperationQueue::receive(Message message) {
  const Header& header = message.header;
  const std::uint64_t sequence = header.sequence;
  if (membership_ && (header.sender >= membership_->size || header.sender == membership_->index))
    throw Error(concat("its sender, ", header.sender, ", is no other member"));
  if (const auto* failed = std::get_if<Failed>(&header.body)) return fail_from(sequence, failed->why);
  if (sequence >= failed_from_) {
    to_tell_.insert(header.sender);
    return spread_failure();
  }

  const auto* step = std::get_if<Step>(&header.body);
  const Slot slot{header.sender, step != nullptr ? step->number : no_step};
  if (sequence >= next_) return park(std::move(message), slot);
  const auto open = entries_.find(sequence);
  if (open == entries_.end()) {
    if (step != nullptr) throw Error("its operation is over");
    return;
  }

  Operation& operation = *open->second.operation;
  try {
    operation.check_agreement(header);
  } catch (const Error& why) {
    to_tell_.insert(header.sender);
    return fail_from(sequence, why);
  }
  if (!operation.awaited().contains(slot)) return park(std::move(message), slot);
  drive(sequence, [&](Entry& /*entry*/) { operation.deliver(std::move(message)); });
}

/// Runs the action, delivers the parked messages that the component then asks for, and ends the operation if it awaits
/// no more.
template <class Action>
void OperationQueue::drive(std::uint64_t sequence, Action action) {
  Entry& entry = entries_.at(sequence);
  try {
    action(entry);
    catch_up(entry);
    if (entry.operation->awaited().empty()) return close(sequence, entry.operation->take_result());
  } catch (...) {
    return fail_from(sequence, mca::current_error({Grpcomm::framework}));
  }
  if (!entry.reminder_due) entry.reminder_due = shared_.loop.now() + reminder_delay;
  if (!reminder_timer_) reminder_timer_ = shared_.loop.after(reminder_delay, [this] { remind(); });
}

void OperationQueue::remind() {
  reminder_timer_.reset();
  const Duration now = shared_.loop.now();
  std::optional<Duration> next;
  for (auto& [sequence, entry] : entries_) {
    if (!entry.reminder_due) continue;
    if (*entry.reminder_due <= now) {
      entry.reminder_due.reset();
      entry.operation->remind();
    } else if (!next || entry.reminder_due < next) {
      next = entry.reminder_due;
    }
  }
  if (next) reminder_timer_ = shared_.loop.after(*next - now, [this] { remind(); });
}

void OperationQueue::catch_up(Entry& entry) {
  Operation& operation = *entry.operation;
  for (auto slots = operation.take_requests(); !slots.empty(); slots = operation.take_requests()) {
    for (const Slot& slot : slots) {
      if (auto early = entry.parked.extract(slot)) {
        shared_.parking_room += early.mapped().footprint();
        operation.deliver(std::move(early.mapped()));
      } else if (const auto lost = lost_.find(slot.first); lost != lost_.end()) {
        throw Error(lost->second);
      }
    }
  }
}

void OperationQueue::park(Message message, Slot slot) {
  const std::uint64_t sequence = message.header.sequence;
  const std::size_t footprint = message.footprint();
  if (footprint > shared_.parking_room) {
    // The operation cannot end without this message.
    const Error why(concat("more data has come early for collectives than ", parked_limit.name, " allows"),
                    "raise it, or keep fewer collectives in flight");
    to_tell_.insert(slot.first);
    fail_from(sequence, why);
    throw Error(why);
  }
  if (!entries_[sequence].parked.emplace(slot, std::move(message)).second) throw Error("it has come twice");
  shared_.parking_room -= footprint;
}

void OperationQueue::close(std::uint64_t sequence, Outcome outcome) {
  auto closed = entries_.extract(sequence);
  Entry& entry = closed.mapped();
  for (const auto& [slot, message] : entry.parked) {
    shared_.parking_room += message.footprint();
    if (!outcome.ok()) {
      to_tell_.insert(slot.first);
    } else if (slot.second != no_step) {
      shared_.log.warn("dropped a collective's message: nothing waited for step ", slot.second, " of member ",
                       slot.first);
    }
  }
  if (!outcome.ok() && entry.operation) to_tell_.insert(entry.operation->partners());
  if (entry.done) shared_.complete(std::move(entry.done), std::move(outcome));
}

void OperationQueue::fail_from(std::uint64_t sequence, const Error& why) {
  if (sequence >= failed_from_) return;
  failed_from_ = sequence;
  failure_ = why;
  told_ = {};
  for (auto open = entries_.lower_bound(sequence); open != entries_.end();) close((open++)->first, failure_);
  spread_failure();
}

void OperationQueue::lose(Member member, const Error& why) {
  lost_.emplace(member, why);
  for (const auto& [sequence, entry] : entries_) {
    if (!entry.operation) continue;
    const auto awaited = entry.operation->awaited().lower_bound({member, 0});
    if (awaited != entry.operation->awaited().end() && awaited->first.first == member) return fail_from(sequence, why);
  }
}

void OperationQueue::spread_failure() {
  if (!membership_) return;
  IdSet untold = std::exchange(to_tell_, {}) & IdSet::between(0, membership_->size);
  untold.erase(told_);
  untold.erase(membership_->index);
  told_.insert(untold);
  const Bytes header = encode_header(
      {membership_->group, failed_from_, membership_->index, Choice{.size = membership_->size}, Failed{failure_}});
  for (const Member member : untold)
    if (!lost_.contains(member)) membership_->send(member, header, {});
}

}  // namespace muster::collective
