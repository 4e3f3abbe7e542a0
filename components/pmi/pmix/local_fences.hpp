// The fences, connects and group operations that this host's ranks are in; all are called fences here. This class
// gathers the local participants, who may belong to several jobs. The daemon runs the part between the hosts.
//
// Ranks enter in one of two ways. libpmix enters all of a job's at once, by an upcall. The relay enters them one by one
// and holds their requests, so libpmix never waits for a rank that is gone, and a barrier passes through no process but
// the daemon.
//
// 1. One fence is open for each signature. An entry with a rank that is already in that fence is queued for the next.
// 2. libpmix gets all of a job's held requests for a fence or none. Those that need it, for the modex or for a group,
//    are passed on when the job's last rank has entered. libpmix's upcall then takes their place as one entry.
// 3. A fence begins between the hosts once, when all local participants are present and libpmix owes no upcall.
// 4. Until then a lost participant fails it here. Afterwards the daemon decides, since it may have ended well
//    elsewhere.
// 5. Time limits are kept here, for each entry. A fence that has begun can end without a rank that has timed out, and
//    that rank's next entry with the same signature counts as its second try at the same fence.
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
    /// can_pass_on() and pass_on() are for a request that the relay holds. Once it is passed on, libpmix answers it.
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
    enum class State : std::uint8_t {
      ready,         ///< a held request that the daemon can answer alone
      for_library,   ///< a held request that must go to libpmix
      in_library,    ///< passed on; libpmix's upcall is awaited
      from_library,  ///< libpmix's upcall
    };
    State state = State::ready;
  };

  explicit LocalFences(Loop& loop) : loop_(loop) {}

  void add_job(const Job& job, ExtendedPmiServices& services);
  void remove_job(JobId job);
  void ranks_lost(JobId job, const IdSet& ranks);

  void enter(const FenceSignature& signature, Entry entry);
  /// libpmix has answered a request that was passed on, perhaps without an upcall, and is waited for no longer.
  void library_answered(const FenceSignature& signature, const Waiter& waiter);
  /// Gives libpmix all the requests of this job that the relay holds, for the switch to the plain path.
  void pass_all_on(JobId job);

 private:
  struct KnownJob {
    ExtendedPmiServices* services;
    std::uint32_t size;
    IdSet ranks;
    IdSet lost;
    /// The ranks that had timed out of a fence when it ended, by the fence's encoded signature.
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
    /// The ranks that have timed out since the fence began. It can end without them.
    std::map<JobId, IdSet> timed_out;
    /// The entries for later fences with this signature.
    std::list<HeldEntry> queued;
    /// Set once the fence has begun between the hosts: the job whose services run it.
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
  std::map<Bytes, Fence> fences_;  // by their encoded signatures
};

}  // namespace muster::pmix
