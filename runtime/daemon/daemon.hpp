// What every host does, the head's included: carries out the head's orders on its own ranks.
#pragma once

#include <map>

#include "runtime/daemon/job/local_job.hpp"
#include "runtime/daemon/site.hpp"

namespace muster::daemon {

class Daemon {
 public:
  /// Takes the overlay's multicasts.
  Daemon(mca::Registry& registry, Machine& machine, overlay::Overlay& overlay);
  ~Daemon() { site_.fences.clear(); }

  /// The stages of this daemon's own start.
  Timeline& timeline() { return timeline_; }

  /// A note that is for a daemon; others are dropped.
  void receive(protocol::DaemonId from, protocol::Note note, Buffer payload);
  /// Kills all ranks, takes no further job, and calls back when all are gone.
  void stop(Callback on_stopped);

 private:
  LocalJob* find(JobId job);
  void take_order(protocol::InquiryId inquiry, BytesView body);
  void provide(protocol::DaemonId from, const protocol::Request& request);
  void release(JobId job);
  void finish_if_idle();

  void obey(protocol::Launch& launch, protocol::InquiryId inquiry);
  void obey(const protocol::AwaitStart& order, protocol::InquiryId inquiry);
  void obey(const protocol::Terminate& order, protocol::InquiryId inquiry);
  void obey(protocol::Feed& feed, protocol::InquiryId inquiry);
  void obey(const protocol::SignalRanks& order);
  void obey(const protocol::Release& order);
  void obey(const protocol::RanksLost& news);
  void obey(const protocol::Stalled& stall);
  void obey(const protocol::Roster& roster);
  void obey(const protocol::TreeChanged& change);

  Bytes answer(const protocol::Introduce& question);
  Bytes answer(const protocol::TellTopology& question);
  Bytes answer(const protocol::TellPid& question) const;
  Bytes answer(const protocol::TellRanks& question);
  Bytes answer(const protocol::TellTimes& question);
  Bytes answer(const protocol::TellFitness& question);

  Site site_;
  Timeline timeline_;
  Deferred later_;
  std::map<JobId, std::unique_ptr<LocalJob>> jobs_;
  bool stopping_ = false;
  Callback on_stopped_;
  Handle stop_timer_;
};

}  // namespace muster::daemon
