// The names that jobs publish for one another.
#pragma once

#include <list>
#include <map>
#include <set>

#include "runtime/head/quota.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::head {

class Names {
 public:
  using Reply = std::function<void(Result<Buffer>)>;

  explicit Names(Loop& loop) : loop_(loop) {}

  /// These two throw if the name is already published, or is not published. The lease is kept for as long as the name.
  void publish(JobId job, const pmi_call::Publish& request, Quota::Lease lease);
  void unpublish(JobId job, const std::string& name);
  /// Replies with the encoded value.
  void lookup(JobId job, const pmi_call::Lookup& request, Reply reply);
  /// Drops what the job has published, and what it waits for.
  void job_ended(JobId job);

 private:
  struct Entry {
    JobId job = 0;
    Buffer encoded;
    bool once = false;
    Quota::Lease lease;
  };
  struct PendingLookup {
    JobId job = 0;
    std::string name;
    Reply reply;
    Handle deadline;
  };

  std::optional<Buffer> take(const std::string& name);

  Loop& loop_;
  std::multimap<std::string, Entry> entries_;
  /// Spares the many jobs that publish nothing a search at their end.
  std::set<JobId> publishers_;
  std::list<PendingLookup> pending_lookups_;
};

}  // namespace muster::head
