#include "runtime/daemon/job/failure_log.hpp"

#include <csignal>

#include "framework/os/system_errors.hpp"
#include "runtime/job/verdict.hpp"

namespace muster::daemon {

void FailureLog::blame(Rank rank, const Error& why, Severity severity, bool is_only_status) {
  if (!job_.local_ranks.contains(rank) || blamed_.contains(rank)) return;
  blamed_.insert(rank);
  protocol::Failure failure{job_.id(), std::nullopt, why.at(job_.place_of(rank))};
  const protocol::JobSpec& spec = job_.launch.spec;
  if (severity != Severity::fatal && (spec.keep_going || (spec.outlives_statuses && is_only_status)))
    failure.survivable = rank;
  failure.had_finalized = severity == Severity::finalized;
  const int signal = why.status() - status::signalled;
  const bool is_our_doing = is_being_ended_ && (signal == SIGTERM || signal == SIGKILL);
  if ((is_closed_ || !failure.survivable) && !is_our_doing) failed_[why.status()].insert(rank);
  if (!is_closed_) failure.evidence = evidence_of_(rank);
  report(failure);
}

/// A mistake of the user's, such as a directory that is not there, is the same for all ranks of the host.
void FailureLog::fail_start(Rank rank, const Error& why) {
  if (why.kind() == Error::Kind::usage) return fail(why);
  fail_at(job_.place_of(rank), why);
}

/// A user's mistake is reported with status 125. Status 2 promises that no rank has started, which only the head can
/// tell.
void FailureLog::fail_at(const std::string& place, const Error& why) {
  const bool is_refusal = why.kind() == Error::Kind::usage;
  const Error failure = is_refusal ? verdict::with_status(why, status::failure) : with_limit_named(why);
  const bool is_lasting = is_refusal || why.kind() == Error::Kind::bad_program;
  report({.job = job_.id(), .why = failure.at(place), .is_refusal = is_refusal, .is_lasting = is_lasting});
}

void FailureLog::report(const protocol::Failure& failure) {
  if (is_closed_) return;
  is_closed_ = !failure.survivable;
  job_.daemon.tell_head(failure);
}

}  // namespace muster::daemon
