#include "runtime/head/submission.hpp"

namespace muster::head {

void Submission::warn_once(const std::string& words) {
  constexpr std::size_t most_warnings = 64;
  constexpr std::size_t longest = 1024;
  if (warnings_.size() == most_warnings) return;
  const auto [warning, is_new] = warnings_.insert(words.substr(0, longest));
  if (!is_new) return;
  warn(*warning);
  if (warnings_.size() == most_warnings) tell(client::Notice{"muster: further warnings of the ranks are not shown"});
}

void Submission::note_evidence(std::optional<protocol::Evidence> evidence) {
  if (!failure_) evidence_ = std::move(evidence);
}

void Submission::note_followers(JobId number, std::map<int, IdSet> failed) {
  if (!evidence_ || evidence_->job != number) return;
  for (auto& [status, ranks] : failed) ranks.erase(evidence_->rank);
  std::erase_if(failed, [](const auto& entry) { return entry.second.empty(); });
  evidence_->followers = std::move(failed);
}

void Submission::survive(client::RankFailed failed) {
  if (!failure_) {
    failure_ = failed.why;
    evidence_ = failed.evidence;
    survived_ = true;
  }
  tell(std::move(failed));
}

void Submission::tolerate(client::RankFailed failed) {
  if (failed.job == first_job && !first_loss_) first_loss_ = failed;
  tell(std::move(failed));
}

void Submission::none_survives() {
  if (failure_ || !first_loss_) return;
  failure_ = first_loss_->why;
  evidence_ = first_loss_->evidence;
  survived_ = true;
}

void Submission::fail(const Error& why, Restartable restartable) {
  if (will_restart_ && restartable == Restartable::no) {
    will_restart_ = false;
    tell(client::RankFailed{ticket, std::exchange(failure_, why).value_or(why), 0, {}, std::exchange(evidence_, {})});
  }
  if (std::exchange(is_ending_, true)) return;
  will_restart_ = restartable == Restartable::yes && restarts && restarts->is_any_left() && !survived_;
  // The status stays that of the failure that was survived, but the user must hear what ended the jobs.
  if (survived_) return tell(client::RankFailed{ticket, why});
  failure_ = why;
}

void Submission::call_off_restart(const Error& obstacle) {
  const Error why = failure_.value_or(Error());
  failure_ = why.reworded(concat(why.cause(), "; the job cannot restart: ", obstacle.what()), obstacle.remedy());
  will_restart_ = false;
}

void Submission::begin_again(std::vector<client::Replacement> replaced) {
  tell(client::Restarting{ticket, failure_.value_or(Error()), restarts->count(), restarts->request().spec.max_restarts,
                          std::move(replaced), std::exchange(evidence_, {})});
  ranks_started = 0;
  failure_.reset();
  first_loss_.reset();
  is_ending_ = will_restart_ = has_lost_host = false;
}

void Submission::finish() {
  if (const auto owner = client.lock()) owner->submissions.erase(ticket);
  tell(outcome());
  for (const Waiter& waiter : waiters_) waiter(outcome());
}

}  // namespace muster::head
