// Merges the answers of a daemon's branch to an inquiry, so that its parent hears them in one message.
#pragma once

#include <map>
#include <muster/loop.hpp>

#include "runtime/overlay/channel.hpp"
#include "runtime/overlay/tally_merger.hpp"

namespace muster::overlay {

class AnswerMerger {
 public:
  /// One slow daemon holds up the answers of the others for no longer than this.
  static constexpr Duration patience = std::chrono::seconds(1);

  /// The receipt stands for the receipts of all the answers that were merged.
  using PassUp = std::function<void(protocol::Answers, Receipt)>;

  AnswerMerger(Loop& loop, PassUp pass_up) : loop_(loop), pass_up_(std::move(pass_up)) {}

  void expect(protocol::InquiryId inquiry, const IdSet& daemons);
  /// Answers that nobody expects are passed up at once.
  void add(protocol::Answers answers, Receipt receipt);
  /// These daemons will answer no more.
  void stop_awaiting(const IdSet& daemons);

 private:
  struct Gather {
    IdSet awaited;
    /// Who gave each distinct answer.
    std::map<Bytes, IdSet> answers;
    TallyMerger tallies;
    std::vector<Receipt> receipts;
    Handle flush_timer;
  };

  void flush(protocol::InquiryId inquiry);

  Loop& loop_;
  PassUp pass_up_;
  std::map<protocol::InquiryId, Gather> open_;
};

}  // namespace muster::overlay
