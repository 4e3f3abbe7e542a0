// The operations of one group on one member, in sequence, with the messages that have come early for them.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "framework/collective/operation.hpp"

namespace muster::collective {

/// What the queues of all of one member's groups share.
struct SharedState {
  Loop& loop;
  Log& log;
  /// Calls the handler later, from the loop.
  std::function<void(Done, Outcome)> complete;
  /// How many more bytes may be parked.
  std::size_t parking_room = 0;
};

/// A failure ends an operation and all later ones. It is passed to the members that this one has dealt with in those
/// operations, and to any member that sends to this one afterwards, so that none waits for ever.
class OperationQueue {
 public:
  struct Chosen {
    Choice choice;
    Grpcomm* component = nullptr;
  };

  explicit OperationQueue(SharedState& shared) : shared_(shared) {}

  /// `choose` may throw, which fails the operation.
  void start(Membership membership, const std::function<Chosen()>& choose, Buffer contribution, Done done);
  /// Throws if the message is to be dropped.
  void receive(Message message);
  void fail_from(std::uint64_t sequence, const Error& why);
  void lose(Member member, const Error& why);

 private:
  /// The step under which a member's Waiting message is parked.
  static constexpr std::uint32_t no_step = ~std::uint32_t{0};

  struct Entry {
    std::unique_ptr<Operation> operation;  // null until it starts here
    Done done;
    std::map<Slot, Message> parked;
    /// When to send Waiting to the members that the operation waits for.
    std::optional<Duration> reminder_due;
  };

  template <class Action>
  void drive(std::uint64_t sequence, Action action);
  void remind();
  void catch_up(Entry& entry);
  void park(Message message, Slot slot);
  void close(std::uint64_t sequence, Outcome outcome);
  void spread_failure();

  SharedState& shared_;
  std::optional<Membership> membership_;
  std::uint64_t next_ = 0;
  std::map<std::uint64_t, Entry> entries_;
  std::map<Member, Error> lost_;
  /// One timer for all reminders, so that quick operations in a row need not each set their own.
  Handle reminder_timer_;

  std::uint64_t failed_from_ = ~std::uint64_t{0};
  Error failure_;
  IdSet to_tell_;
  IdSet told_;
};

}  // namespace muster::collective
