#include "runtime/overlay/answer_merger.hpp"

namespace muster::overlay {

void AnswerMerger::expect(protocol::InquiryId inquiry, const IdSet& daemons) {
  if (!daemons.empty()) open_[inquiry].awaited.insert(daemons);
}

void AnswerMerger::add(protocol::Answers answers, Receipt receipt) {
  const auto inquiry = answers.inquiry;
  auto found = open_.find(inquiry);
  if (found == open_.end()) return pass_up_(std::move(answers), std::move(receipt));
  Gather& gather = found->second;
  gather.receipts.push_back(std::move(receipt));
  for (auto& answer : answers.answers) {
    gather.awaited.erase(answer.who);
    gather.answers[std::move(answer.what)].insert(answer.who);
  }
  for (auto& tally : answers.tallies) gather.tallies.add(std::move(tally));
  if (gather.awaited.empty()) return flush(inquiry);
  if (!gather.flush_timer) gather.flush_timer = loop_.after(patience, [this, inquiry] { flush(inquiry); });
}

void AnswerMerger::stop_awaiting(const IdSet& daemons) {
  std::vector<protocol::InquiryId> complete;
  for (auto& [inquiry, gather] : open_) {
    gather.awaited.erase(daemons);
    if (gather.awaited.empty()) complete.push_back(inquiry);
  }
  for (const auto inquiry : complete) flush(inquiry);
}

void AnswerMerger::flush(protocol::InquiryId inquiry) {
  Gather& gather = open_.at(inquiry);
  protocol::Answers merged{inquiry, {}, gather.tallies.take()};
  for (auto& [what, who] : std::exchange(gather.answers, {})) merged.answers.push_back({std::move(who), what});
  auto receipts = std::make_shared<std::vector<Receipt>>(std::exchange(gather.receipts, {}));
  gather.flush_timer.reset();
  if (gather.awaited.empty()) open_.erase(inquiry);
  if (!merged.answers.empty()) pass_up_(std::move(merged), std::move(receipts));
}

}  // namespace muster::overlay
