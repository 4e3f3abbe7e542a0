// Tells the head of a job's failures on this host, with their evidence. The head decides what follows from them.
//
// 1. A rank is blamed once at most, and only by its own host. The first cause counts, so a more exact one, such as a
//    kill for memory or an abort, must be given before the rank's exit is judged. A rank that is exempt is never
//    blamed.
// 2. The log is open until it has reported a failure that the job cannot survive, or until the head ends the job. So a
//    host reports any number of ranks that the job goes on without, and at most one failure that ends it.
// 3. A closed log reports nothing and gathers no evidence, since later failures are mostly consequences. No further
//    rank is started then.
// 4. failed() lists the rank that has closed the log and those that fail afterwards, except for ranks that die of
//    SIGTERM or SIGKILL while the head is ending the job. The list goes to the head with the answer to the launch.
#pragma once

#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

class FailureLog {
 public:
  enum class Severity : std::uint8_t {
    loss,       ///< --keep-going goes on without the rank; under --with-ft the job may still succeed
    finalized,  ///< the rank had finalized: the job goes on likewise, but fails in the end even under --with-ft
    fatal,
  };

  using EvidenceSource = std::function<std::optional<protocol::Evidence>(Rank)>;

  FailureLog(const Assignment& job, EvidenceSource evidence_of) : job_(job), evidence_of_(std::move(evidence_of)) {}

  /// `is_only_status` says that the rank has exited by itself, with no MPI left to finalize.
  void blame(Rank rank, const Error& why, Severity severity, bool is_only_status = false);
  /// These ranks will not be blamed, such as those that are being ended on request.
  void exempt(const IdSet& ranks) { blamed_.insert(ranks); }
  /// A failure that is no single rank's.
  void fail(const Error& why) { fail_at(concat("host ", job_.host), why); }
  /// The rank could not be started.
  void fail_start(Rank rank, const Error& why);

  /// The head is ending the job, so what fails from now on is only a consequence.
  void close() { is_closed_ = is_being_ended_ = true; }
  bool is_closed() const { return is_closed_; }
  /// The ranks by their exit statuses, for protocol::RanksEnded.
  const std::map<int, IdSet>& failed() const { return failed_; }

 private:
  void fail_at(const std::string& place, const Error& why);
  void report(const protocol::Failure& failure);

  const Assignment& job_;
  EvidenceSource evidence_of_;
  IdSet blamed_;
  std::map<int, IdSet> failed_;
  bool is_closed_ = false;
  bool is_being_ended_ = false;
};

}  // namespace muster::daemon
