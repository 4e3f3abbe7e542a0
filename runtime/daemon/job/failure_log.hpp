// Tells the head of a job's failures on this host, with their evidence: one for each rank at most, and none after one
// that ends the job. Later ones are only listed.
#pragma once

#include "runtime/daemon/job/assignment.hpp"

namespace muster::daemon {

class FailureLog {
 public:
  enum class Severity : std::uint8_t {
    loss,       ///< --keep-going goes on without the rank, and under --with-ft it does not give the status
    finalized,  ///< the job goes on likewise, but this always gives the status
    fatal,
  };

  using EvidenceSource = std::function<std::optional<protocol::Evidence>(Rank)>;

  FailureLog(const Assignment& job, EvidenceSource evidence_of) : job_(job), evidence_of_(std::move(evidence_of)) {}

  /// `is_only_status` says that it has exited by itself, with no MPI left to finalize.
  void blame(Rank rank, const Error& why, Severity severity, bool is_only_status = false);
  /// They are being ended on request, and so will not be blamed.
  void exempt(const IdSet& ranks) { blamed_.insert(ranks); }
  /// A failure that is no single rank's.
  void fail(const Error& why) { fail_at(concat("host ", job_.host), why); }
  /// The rank could not be started.
  void fail_start(Rank rank, const Error& why);

  /// The head is ending the job, so what fails from now on is only a consequence.
  void close() { is_closed_ = is_being_ended_ = true; }
  bool is_closed() const { return is_closed_; }
  /// See RanksEnded.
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
