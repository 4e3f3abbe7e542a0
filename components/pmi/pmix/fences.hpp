// The fences, connects and disconnects that this host's ranks are in.
//
// Requests are held here until all local participants have made theirs. A fence that collects one job's data then
// goes to libpmix, which packs and stores that data. Any other needs nothing from the library and is answered here.
// So libpmix never waits for a rank that is gone, and a barrier passes through no process but the daemon.
#pragma once

#include "client.hpp"

namespace muster::pmix {

class Fences {
 public:
  using Who = std::vector<Participants>;

  struct Entry {
    RankName rank;
    std::weak_ptr<Client> client;
    Tag tag = 0;
    Buffer request;
    bool collects_data = false;
  };

  void add_job(const Job& job, PmiServices& services);
  void remove_job(JobId job);
  void ranks_lost(JobId job, const IdSet& ranks);
  const IdSet& lost_ranks(JobId job) const { return jobs_.at(job).lost; }

  void enter(const Who& who, Entry entry);
  /// libpmix has answered a fence that went to it.
  void library_finished(const Who& who);

 private:
  struct LocalJob {
    PmiServices* services;
    std::uint32_t size;
    IdSet ranks;
    IdSet lost;
  };

  struct Fence {
    Who who;
    std::map<std::pair<JobId, Rank>, Entry> entries;
    /// Those for the next fences of the same ranks.
    std::vector<Entry> later;
    /// The job whose services carry it, once it has started.
    std::optional<JobId> carrier;
  };

  pmix_status_t check(const Who& who, RankName caller) const;
  std::size_t local_count(const Who& who) const;
  void start(const Bytes& key, Fence& fence, JobId carrier);
  /// Answers the entries, unless libpmix has, and lets the next fence begin.
  void finish(const Bytes& key, std::optional<pmix_status_t> status);
  void fail_if(const std::function<bool(const Fence&)>& is_doomed);

  std::map<JobId, LocalJob> jobs_;
  std::map<Bytes, Fence> fences_;  // by their encoded participants
};

}  // namespace muster::pmix
