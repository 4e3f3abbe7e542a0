// The fences, connects and group operations that this host's ranks are in.
//
// Each begins between the hosts when all of its local participants have entered, who may belong to several jobs. They
// enter in one of two ways. libpmix enters all of a job's at once. The relay enters them one by one, and holds their
// requests: so libpmix never waits for a rank that is gone, and a barrier passes through no process but the daemon.
// Requests that need the library go to it when the job's last has come, and its entry then takes their place.
#pragma once

#include <list>
#include <muster/loop.hpp>

#include "messages.hpp"

namespace muster::pmix {

class LocalFences {
 public:
  using Outcome = Result<std::vector<Buffer>>;

  class Waiter : public Interface {
   public:
    virtual void answer(const Outcome& outcome) = 0;
    /// These two are for a request that the relay holds. Once it is passed on, libpmix answers it.
    virtual bool can_pass_on() const { return false; }
    virtual void pass_on(bool /*with_limit*/) {}
  };

  struct Entry {
    JobId job = 0;
    IdSet ranks;
    std::shared_ptr<Waiter> waiter;
    std::optional<Bytes> data;
    /// 0 for none.
    Duration limit{};
    enum class State : std::uint8_t { ready, for_library, in_library, from_library };
    State state = State::ready;
  };

  explicit LocalFences(Loop& loop) : loop_(loop) {}

  void add_job(const Job& job, ExtendedPmiServices& services);
  void remove_job(JobId job);
  void ranks_lost(JobId job, const IdSet& ranks);

  void enter(const FenceSignature& signature, Entry entry);
  /// libpmix has answered a request that was passed on, perhaps without having entered for it.
  void library_answered(const FenceSignature& signature, const Waiter& waiter);
  /// The relay holds no more requests of this job.
  void pass_all_on(JobId job);

 private:
  struct KnownJob {
    ExtendedPmiServices* services;
    std::uint32_t size;
    IdSet ranks;
    IdSet lost;
    /// The ranks that had timed out of a fence when it ended, by its encoded meeting.
    std::map<Bytes, IdSet> missed;
  };

  struct HeldEntry : Entry {
    std::optional<Duration> deadline;
    Handle timer;
  };

  struct Fence {
    FenceSignature signature;
    std::list<HeldEntry> entries;
    std::map<JobId, IdSet> present;
    /// After it had begun, so it can end without them.
    std::map<JobId, IdSet> timed_out;
    /// Those for the next fences of the same ranks.
    std::list<HeldEntry> queued;
    /// The job whose services carry it, once it has begun.
    std::optional<JobId> carrier;
  };
  using FenceIterator = std::map<Bytes, Fence>::iterator;

  pmix_status_t check(const FenceSignature& signature, const Entry& entry) const;
  void admit(FenceIterator place, std::list<HeldEntry>& from);
  void admit_all(const FenceSignature& signature, std::list<HeldEntry> entries);
  bool has_missed(const Bytes& key, const Entry& entry);
  bool may_return(const FenceSignature& signature, const Entry& entry) const;
  static bool replace_passed_on(Fence& fence, HeldEntry& entry);
  void start_timer(FenceIterator place, HeldEntry& entry);
  void expire(FenceIterator place, const HeldEntry& entry);
  void advance(FenceIterator place, JobId job);
  static bool pass_on(Fence& fence, JobId job);
  void finish(FenceIterator place, const Outcome& outcome);
  void fail_if(const std::function<bool(const Fence&)>& must_fail);

  Loop& loop_;
  std::map<JobId, KnownJob> jobs_;
  std::map<Bytes, Fence> fences_;  // by their encoded meetings
};

}  // namespace muster::pmix
