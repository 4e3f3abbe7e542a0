#include "runtime/daemon/daemon.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "runtime/daemon/job/inspection.hpp"

namespace muster::daemon {

namespace {

/// How long stop() waits for the ranks, since one may be stuck in the kernel.
constexpr Duration time_to_stop = std::chrono::milliseconds(2500);

}  // namespace

Daemon::Daemon(mca::Registry& registry, Machine& machine, overlay::Overlay& overlay)
    : context_{registry, machine, overlay}, later_(registry.services().loop) {
  overlay.tree().handlers.on_multicast = std::bind_front(&Daemon::take_order, this);
}

LocalJob* Daemon::find(JobId job) {
  auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : found->second.get();
}

std::vector<LocalJob*> Daemon::find_all(const IdSet& jobs) {
  std::vector<LocalJob*> found;
  for (const auto& [id, job] : jobs_) {
    if (jobs.contains(id)) found.push_back(job.get());
  }
  return found;
}

void Daemon::take_order(InquiryId inquiry, BytesView body) {
  JobId subject = 0;
  auto dispatch = [&](auto& order) {
    if constexpr (requires { order.job; }) subject = order.job;
    if constexpr (requires { this->host_questions_.answer(order, inquiry); }) {
      host_questions_.answer(order, inquiry);
    } else if constexpr (requires { this->begin(order, inquiry); }) {
      begin(order, inquiry);
    } else {
      context_.answer(inquiry, obey(order));
    }
  };
  const auto failure = mca::guard({}, [&] {
    auto order = protocol::read_order(body);
    std::visit(dispatch, order);
  });
  if (!failure) return;
  context_.answer(inquiry, *failure);
  if (LocalJob* job = find(subject)) return job->failures().fail(*failure);
  if (inquiry == 0) context_.registry.log("runtime").warn("an order has failed: ", failure->what());
}

void Daemon::receive(protocol::DaemonId from, protocol::Note note, Buffer payload) {
  if (auto* step = std::get_if<protocol::FenceStep>(&note)) {
    const JobId id = step->job;
    const auto failure = mca::guard({}, [&] { context_.fences.receive(std::move(*step), std::move(payload)); });
    if (LocalJob* job = find(id); job != nullptr && failure) job->failures().fail(*failure);
  } else if (const auto* credit = std::get_if<protocol::Credit>(&note)) {
    if (LocalJob* job = find(credit->job)) job->io().credit(credit->block);
  } else if (auto* reply = std::get_if<protocol::RpcReply>(&note)) {
    context_.rpc.receive(std::move(*reply));
  } else if (const auto* rpc = std::get_if<protocol::Rpc>(&note)) {
    serve_direct_modex(from, *rpc);
  }
}

void Daemon::serve_direct_modex(protocol::DaemonId from, const protocol::Rpc& rpc) {
  auto reply = [&tree = context_.tree(), from, number = rpc.number](Result<Bytes> result) {
    tree.send(from, protocol::write(protocol::Note{protocol::RpcReply{number, std::move(result)}}));
  };
  const auto* modex = std::get_if<protocol::DirectModex>(&rpc.kind);
  LocalJob* job = modex != nullptr ? find(modex->rank.job) : nullptr;
  if (job == nullptr) return reply(Error("its job has ended"));
  job->wire_up().serve_direct_modex(rpc.component, *modex, reply);
}

// ---- Orders about a job

void Daemon::begin(protocol::Launch& launch, InquiryId inquiry) {
  if (stopping_) throw Error("its daemon is ending");
  const JobId id = launch.layout.job;
  auto job = std::make_unique<LocalJob>(context_, std::move(launch), inquiry);
  (jobs_[id] = std::move(job))->start();
}

void Daemon::begin(const protocol::AwaitStart& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  if (job == nullptr) return context_.answer(inquiry);
  job->when_started([this, inquiry] { context_.answer(inquiry); });
}

void Daemon::begin(const protocol::AwaitExit& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  if (job == nullptr) return context_.answer(inquiry);
  job->when_exited(order.rank, [this, inquiry] { context_.answer(inquiry); });
}

void Daemon::begin(const protocol::AwaitPrepared& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  if (job == nullptr) return context_.answer(inquiry, encode(false));
  job->when_prepared([this, job, inquiry] { context_.answer(inquiry, encode(!job->failures().is_closed())); });
}

void Daemon::begin(const protocol::EndHooks& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  if (job == nullptr || stopping_) throw Error("its daemon is ending");
  job->end_hooks(inquiry);
}

void Daemon::begin(protocol::WriteInput& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  if (job == nullptr) return context_.answer(inquiry);
  job->io().feed(Buffer(std::move(order.bytes)), [this, inquiry] { context_.answer(inquiry); });
}

Bytes Daemon::obey(const protocol::OfferCoordinator& order) {
  LocalJob* job = find(order.job);
  return encode(job != nullptr ? job->hooks().offer_coordinator() : protocol::CoordinatorOffer());
}

Bytes Daemon::obey(protocol::StartRanks& order) {
  if (LocalJob* job = find(order.job)) {
    job->hooks().set_coordinator(std::move(order.coordinator));
    job->start_ranks();
  }
  return {};
}

Bytes Daemon::obey(const protocol::AbandonHooks& order) {
  if (LocalJob* job = find(order.job)) job->hooks().abandon();
  return {};
}

Bytes Daemon::obey(const protocol::Terminate& order) {
  if (LocalJob* job = find(order.job)) job->terminate(order.at_once);
  return {};
}

Bytes Daemon::obey(const protocol::SignalRanks& order) {
  if (LocalJob* job = find(order.job)) job->ranks().signal(order.rank, order.signal);
  return {};
}

Bytes Daemon::obey(const protocol::Resize& order) {
  if (LocalJob* job = find(order.job)) {
    job->io().resize(order.rows, order.columns);
    // The kernel sends SIGWINCH only to ranks that have the pty as their controlling terminal.
    job->ranks().signal(std::nullopt, SIGWINCH);
  }
  return {};
}

Bytes Daemon::obey(const protocol::RanksLost& news) {
  if (LocalJob* job = find(news.job)) {
    job->wire_up().ranks_lost(news.ranks);
  } else {
    context_.fences.ranks_lost_elsewhere(news.job, news.ranks);
  }
  for (const JobId relative : news.relatives) {
    if (LocalJob* job = find(relative)) job->wire_up().relatives_lost(news.job, news.ranks);
  }
  return {};
}

Bytes Daemon::obey(const protocol::SignalOnRequest& order) {
  if (LocalJob* job = find(order.job)) job->signal_on_request(order);
  return {};
}

Bytes Daemon::obey(const protocol::Notification& news) {
  for (const JobId id : news.jobs) {
    if (LocalJob* job = find(id)) job->wire_up().notify(news.component, news.event);
  }
  return {};
}

Bytes Daemon::obey(const protocol::ForgetJob& order) {
  for (const auto& [id, job] : jobs_) job->wire_up().forget_job(order.job);
  if (find(order.job) == nullptr) context_.fences.forget_job(order.job);
  forget_when_done(order.job);
  return {};
}

/// The head may have given up on a job that still runs here. Such a job is killed first.
void Daemon::forget_when_done(JobId job) {
  LocalJob* local = find(job);
  if (local == nullptr) return;
  if (!local->is_done()) {
    local->on_done = [this, job] { later_.add([this, job] { forget_when_done(job); }); };
    local->terminate(true);
    return local->end_hooks(0);
  }
  jobs_.erase(job);
  finish_if_idle();
}

// ---- News

Bytes Daemon::obey(const protocol::Stalled& stall) {
  context_.fences.stalled(stall);
  return {};
}

Bytes Daemon::obey(const protocol::Roster& roster) {
  context_.fences.set_roster(roster);
  return {};
}

Bytes Daemon::obey(const protocol::HostsLost& news) {
  context_.rpc.hosts_lost(news.daemons);
  context_.overlay.forget(news.daemons);
  return {};
}

// ---- Questions about jobs

Bytes Daemon::obey(const protocol::TellRanks& question) {
  std::vector<protocol::JobRanks> listed;
  for (const auto& entry : jobs_) {
    const auto is_fencing = [&](Rank rank) { return context_.fences.is_waiting({entry.first, rank}); };
    if (question.jobs.contains(entry.first)) listed.push_back({entry.first, entry.second->rows(is_fencing)});
  }
  return encode(listed);
}

void Daemon::begin(const protocol::TellStacks& order, InquiryId inquiry) {
  in_flight_.add([&](const Callback& drop) {
    return sample_stacks(context_, find_all(order.jobs), order.question, [this, inquiry, drop](auto tallies) {
      context_.tree().answer(inquiry, encode(Result<Bytes>()), std::move(tallies));
      drop();
    });
  });
}

void Daemon::begin(const protocol::TellProgress& question, InquiryId inquiry) {
  in_flight_.add([&](const Callback& drop) {
    return look_for_progress(context_, find_all(question.jobs), question.patience, [this, inquiry, drop](auto any) {
      context_.answer(inquiry, any.ok() ? Result<Bytes>(encode(any.value())) : any.error());
      drop();
    });
  });
}

void Daemon::begin(const protocol::TellProcesses& question, InquiryId inquiry) {
  LocalJob* job = find(question.job);
  if (job == nullptr) throw Error("its job has ended");
  job->when_started([this, job, inquiry] { context_.answer(inquiry, encode(job->ranks().processes())); });
}

Bytes Daemon::obey(const protocol::TellTimes& question) {
  auto stages = timeline_.stages();
  if (LocalJob* job = find(question.job)) std::ranges::copy(job->timeline().stages(), std::back_inserter(stages));
  return encode(stages);
}

// ---- The end

Bytes Daemon::obey(const protocol::LeaveDvm& /*order*/) {
  if (on_told_to_leave) later_.add(on_told_to_leave);
  return {};
}

void Daemon::stop(Callback on_stopped) {
  stopping_ = true;
  on_stopped_ = std::move(on_stopped);
  std::vector<JobId> all;
  Duration time_for_hooks{};
  for (const auto& [id, job] : jobs_) {
    all.push_back(id);
    time_for_hooks = std::max(time_for_hooks, job->hooks().time_to_end());
  }
  stop_timer_ = context_.loop().after(time_to_stop + time_for_hooks, [this] { std::exchange(on_stopped_, {})(); });
  for (const JobId job : all) forget_when_done(job);
  finish_if_idle();
}

void Daemon::finish_if_idle() {
  if (on_stopped_ && jobs_.empty()) stop_timer_ = context_.loop().after({}, std::exchange(on_stopped_, {}));
}

}  // namespace muster::daemon
