// What every host does, the head's included: keeps its jobs, and carries out the head's orders about them. Questions
// about the host itself go to HostQuestions.
#pragma once

#include <map>

#include "framework/toolbox/in_flight.hpp"
#include "runtime/daemon/host_questions.hpp"
#include "runtime/daemon/job/local_job.hpp"

namespace muster::daemon {

/// An order that throws is answered with the error, and fails the job that it is about.
class Daemon {
 public:
  /// Takes the overlay's multicasts.
  Daemon(mca::Registry& registry, Machine& machine, overlay::Overlay& overlay);

  /// Called for a LeaveDvm. It is not set on the head.
  Callback on_told_to_leave;

  /// The stages of this daemon's own start.
  Timeline& timeline() { return timeline_; }

  /// Takes a note that is meant for a daemon. Notes that are meant for the head are dropped.
  void receive(protocol::DaemonId from, protocol::Note note, Buffer payload);
  /// Kills all ranks, takes no further job, and calls back when all are gone and the jobs' hooks have ended.
  void stop(Callback on_stopped);

 private:
  using InquiryId = protocol::InquiryId;

  LocalJob* find(JobId job);
  std::vector<LocalJob*> find_all(const IdSet& jobs);
  void take_order(InquiryId inquiry, BytesView body);
  void serve_direct_modex(protocol::DaemonId from, const protocol::Rpc& rpc);
  void forget_when_done(JobId job);
  void finish_if_idle();

  // These answer the inquiry themselves, perhaps later.
  void begin(protocol::Launch& launch, InquiryId inquiry);
  void begin(const protocol::AwaitStart& order, InquiryId inquiry);
  void begin(const protocol::AwaitExit& order, InquiryId inquiry);
  void begin(const protocol::AwaitPrepared& order, InquiryId inquiry);
  void begin(const protocol::EndHooks& order, InquiryId inquiry);
  void begin(protocol::WriteInput& order, InquiryId inquiry);
  void begin(const protocol::TellStacks& order, InquiryId inquiry);
  void begin(const protocol::TellProgress& question, InquiryId inquiry);
  void begin(const protocol::TellProcesses& question, InquiryId inquiry);

  // These return their answer, if they have one.
  Bytes obey(const protocol::OfferCoordinator& order);
  Bytes obey(protocol::StartRanks& order);
  Bytes obey(const protocol::AbandonHooks& order);
  Bytes obey(const protocol::Terminate& order);
  Bytes obey(const protocol::SignalRanks& order);
  Bytes obey(const protocol::Resize& order);
  Bytes obey(const protocol::ForgetJob& order);
  Bytes obey(const protocol::RanksLost& news);
  Bytes obey(const protocol::SignalOnRequest& order);
  Bytes obey(const protocol::Notification& news);
  Bytes obey(const protocol::Stalled& stall);
  Bytes obey(const protocol::Roster& roster);
  Bytes obey(const protocol::HostsLost& news);
  Bytes obey(const protocol::LeaveDvm& order);
  Bytes obey(const protocol::TellRanks& question);
  Bytes obey(const protocol::TellTimes& question);

  DaemonContext context_;
  HostQuestions host_questions_{context_};
  Timeline timeline_;
  Deferred later_;
  InFlight in_flight_;
  std::map<JobId, std::unique_ptr<LocalJob>> jobs_;
  bool stopping_ = false;
  Callback on_stopped_;
  Handle stop_timer_;
};

}  // namespace muster::daemon
