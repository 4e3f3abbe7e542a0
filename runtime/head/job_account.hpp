// All that one job's requests make the head hold, and the bounds on it.
#pragma once

#include <list>

#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/quota.hpp"
#include "runtime/overlay/tree.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::head {

class JobAccount {
 public:
  JobAccount(Loop& loop, overlay::Tree& tree);

  /// These two throw if the job has used up its quota.
  Quota::Lease charge_name(std::size_t bytes) { return charge(names_, bytes); }
  Quota::Lease charge_request(std::size_t bytes) { return charge(requests_, bytes); }

  /// Many ranks may ask for one large value at once, so a reply waits, with its value still shared, while too much is
  /// on its way. A reply holds its request's lease until it is sent.
  void reply(protocol::DaemonId to, std::uint64_t number, Result<Buffer> result, Quota::Lease lease);

  /// Work for the job's requests, which ends with the job.
  InFlight work;
  /// The job's encoded layout, once somebody has asked for it.
  Buffer layout;
  /// The user has been told that the job has published too much.
  bool has_warned = false;

 private:
  struct Unsent {
    protocol::DaemonId to;
    std::uint64_t number;
    Result<Buffer> result;
    Quota::Lease lease;
  };

  static Quota::Lease charge(Quota& quota, std::size_t bytes);
  void send_replies();

  overlay::Tree& tree_;
  Quota names_{protocol::request_quota};
  Quota requests_{protocol::request_quota};
  Quota replies_;
  std::list<Unsent> unsent_;
  Handle sending_;
};

}  // namespace muster::head
