#include "runtime/head/inquiries.hpp"

#include "framework/mca/guard.hpp"

namespace muster::head {

Inquiry::Inquiry(Inquiries& owner, const IdSet& targets, const protocol::Order& order, Handlers handlers)
    : owner_(owner), id_(++owner.last_id_), awaited_(targets), handlers_(std::move(handlers)) {
  owner_.open_[id_] = this;
  stop_awaiting(owner_.lost_);
  owner_.tree_.multicast(awaited_, id_, protocol::write(order));
}

Inquiry::~Inquiry() { owner_.open_.erase(id_); }

void Inquiry::stop_awaiting(const IdSet& daemons) {
  awaited_.erase(daemons);
  if (awaited_.empty()) limit_to({});
}

void Inquiry::limit_to(Duration time) {
  if (!owner_.open_.contains(id_)) return;
  completion_ = owner_.loop_.after(awaited_.empty() ? Duration() : time, [this] { complete(); });
}

void Inquiry::complete() {
  owner_.open_.erase(id_);
  if (const auto on_complete = std::move(handlers_.on_complete)) on_complete();
}

std::unique_ptr<Inquiry> Inquiries::ask(const IdSet& targets, const protocol::Order& order,
                                        Inquiry::Handlers handlers) {
  return std::make_unique<Inquiry>(*this, targets, order, std::move(handlers));
}

void Inquiries::tell(const IdSet& targets, const protocol::Order& order) {
  tree_.multicast(targets, 0, protocol::write(order));
}

std::size_t Inquiries::size_of(const IdSet& targets, const protocol::Order& order) const {
  return tree_.size_of_multicast(targets, last_id_ + 1, protocol::write(order));
}

void Inquiries::receive(const protocol::Answers& answers) {
  if (const auto open = open_.find(answers.inquiry); open != open_.end() && open->second->handlers_.on_tally)
    std::ranges::for_each(answers.tallies, open->second->handlers_.on_tally);
  for (const auto& answer : answers.answers) {
    auto open = open_.find(answers.inquiry);
    if (open == open_.end()) return;
    Inquiry& inquiry = *open->second;
    const IdSet fresh = answer.who & inquiry.awaited_;
    if (fresh.empty()) continue;
    inquiry.stop_awaiting(fresh);
    const auto failure = mca::guard({}, [&] {
      const auto result = decode<Result<BytesView>>(answer.what);
      if (!result.ok()) throw Error(result.error());
      if (inquiry.handlers_.on_answer) inquiry.handlers_.on_answer(fresh, result.value());
    });
    if (!failure || !open_.contains(answers.inquiry)) continue;
    inquiry.failed_.insert(fresh);
    if (inquiry.handlers_.on_failure) inquiry.handlers_.on_failure(fresh, *failure);
  }
}

void Inquiries::lose(const IdSet& daemons) {
  lost_.insert(daemons);
  for (const auto& open : open_) open.second->stop_awaiting(daemons);
}

}  // namespace muster::head
