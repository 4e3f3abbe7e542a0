// The head's orders to its daemons, and the answers that it still waits for.
#pragma once

#include <map>

#include "runtime/overlay/tree.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::head {

class Inquiries;

/// An order whose answers are awaited. Dropping it stops the waiting, and may be done from inside on_complete.
class Inquiry final : public Interface {
 public:
  struct Handlers {
    /// Called from the loop, when every daemon has answered or is no longer awaited.
    Callback on_complete;
    std::function<void(const IdSet& who, BytesView what)> on_answer;
    /// Called if the order has thrown on those daemons, or if on_answer has thrown.
    std::function<void(const IdSet& who, const Error& why)> on_failure;
    /// The same tally may come twice.
    std::function<void(protocol::Tally)> on_tally;
  };

  Inquiry(Inquiries& owner, const IdSet& targets, const protocol::Order& order, Handlers handlers);
  ~Inquiry() override;

  const IdSet& awaited() const { return awaited_; }
  const IdSet& failed() const { return failed_; }
  void stop_awaiting(const IdSet& daemons);
  /// Completes after that time, whoever is still awaited.
  void limit_to(Duration time);

 private:
  friend Inquiries;

  void complete();

  Inquiries& owner_;
  protocol::InquiryId id_;
  IdSet awaited_;
  IdSet failed_;
  Handlers handlers_;
  Handle completion_;
};

class Inquiries {
 public:
  Inquiries(Loop& loop, overlay::Tree& tree) : loop_(loop), tree_(tree) {}

  [[nodiscard]] std::unique_ptr<Inquiry> ask(const IdSet& targets, const protocol::Order& order,
                                             Inquiry::Handlers handlers = {});
  /// An order that needs no answer.
  void tell(const IdSet& targets, const protocol::Order& order);
  /// The bytes that ask() would hand to the tree.
  std::size_t size_of(const IdSet& targets, const protocol::Order& order) const;

  void receive(const protocol::Answers& answers);
  /// These daemons will never answer again.
  void lose(const IdSet& daemons);

 private:
  friend Inquiry;

  Loop& loop_;
  overlay::Tree& tree_;
  protocol::InquiryId last_id_ = 0;
  std::map<protocol::InquiryId, Inquiry*> open_;
  IdSet lost_;
};

}  // namespace muster::head
