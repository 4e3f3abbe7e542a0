// The names that jobs publish for one another.
#pragma once

#include <list>
#include <map>
#include <set>

#include "runtime/protocol/jobs.hpp"

namespace muster::head {

class Names {
 public:
  using Reply = std::function<void(Result<Bytes>)>;

  explicit Names(Loop& loop) : loop_(loop) {}

  /// These three throw if they cannot.
  void publish(JobId job, protocol::Publish request);
  void unpublish(JobId job, const std::string& name);
  void lookup(JobId job, const protocol::Lookup& request, Reply reply);
  /// Drops what the job has published, and what it waits for.
  void job_ended(JobId job);

 private:
  struct Entry {
    JobId job = 0;
    Bytes value;
    bool once = false;
  };
  struct Seeker {
    JobId job = 0;
    std::string name;
    Reply reply;
    Handle patience;
  };

  std::optional<Bytes> take(const std::string& name);

  Loop& loop_;
  std::multimap<std::string, Entry> entries_;
  /// Spares the many jobs that publish nothing a search at their end.
  std::set<JobId> publishers_;
  std::list<Seeker> seekers_;
};

}  // namespace muster::head
