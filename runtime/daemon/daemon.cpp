#include "runtime/daemon/daemon.hpp"

#include "runtime/daemon/job/verdict.hpp"

namespace muster::daemon {

using protocol::InquiryId;

namespace {
/// For a rank that is stuck in the kernel.
constexpr Duration time_to_stop = std::chrono::milliseconds(2500);
}  // namespace

Daemon::Daemon(mca::Registry& registry, Machine& machine, overlay::Overlay& overlay)
    : site_{registry, machine, overlay, std::bind_front(&Daemon::find, this)}, later_(registry.services().loop) {
  overlay.tree().handlers.on_multicast = std::bind_front(&Daemon::take_order, this);
  overlay.side_links().on_lost = std::bind_front(&Fences::link_lost, &site_.fences);
}

LocalJob* Daemon::find(JobId job) {
  auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : found->second.get();
}

void Daemon::take_order(InquiryId inquiry, BytesView body) {
  auto dispatch = [this, inquiry](auto& order) {
    if constexpr (requires { this->answer(order); }) {
      site_.tree().answer(inquiry, answer(order));
    } else if constexpr (requires { this->obey(order); }) {
      obey(order);
    } else {
      obey(order, inquiry);
    }
  };
  try {
    auto order = protocol::read_order(body);
    std::visit(dispatch, order);
  } catch (const Error& error) {
    site_.registry.log("runtime").warn("dropped an order: ", error.what());
  }
}

void Daemon::receive(protocol::DaemonId from, protocol::Note note, Buffer payload) {
  if (auto* step = std::get_if<protocol::FenceStep>(&note)) {
    site_.fences.receive(std::move(*step), std::move(payload));
  } else if (const auto* credit = std::get_if<protocol::Credit>(&note)) {
    if (LocalJob* job = find(credit->job)) job->credit(credit->block);
  } else if (auto* reply = std::get_if<protocol::Reply>(&note)) {
    site_.requests.receive(std::move(*reply));
  } else if (const auto* request = std::get_if<protocol::Request>(&note)) {
    provide(from, *request);
  }
}

void Daemon::provide(protocol::DaemonId from, const protocol::Request& request) {
  auto reply = [&tree = site_.tree(), from, number = request.number](Result<Bytes> result) {
    tree.send(from, protocol::write(protocol::Note{protocol::Reply{number, std::move(result)}}));
  };
  const auto* fetch = std::get_if<protocol::Fetch>(&request.kind);
  LocalJob* job = fetch != nullptr ? find(fetch->rank.job) : nullptr;
  if (job == nullptr || job->wire_up() == nullptr) return reply(Error("its job has ended"));
  job->wire_up()->provide(*fetch, reply);
}

// ---- Orders

void Daemon::obey(protocol::Launch& launch, InquiryId inquiry) {
  if (stopping_) return;
  if (LocalJob* known = find(launch.layout.job)) return known->repeat_reports();
  auto job = std::make_unique<LocalJob>(site_, std::move(launch), inquiry);
  const JobId id = job->id();
  (jobs_[id] = std::move(job))->start();
}

void Daemon::obey(const protocol::AwaitStart& order, InquiryId inquiry) {
  LocalJob* job = find(order.job);
  job != nullptr ? job->await_start(inquiry) : site_.tree().answer(inquiry);
}

void Daemon::obey(const protocol::Terminate& order, InquiryId inquiry) {
  if (LocalJob* job = find(order.job)) job->terminate(order.at_once);
  site_.tree().answer(inquiry);
}

void Daemon::obey(protocol::Feed& feed, InquiryId inquiry) {
  LocalJob* job = find(feed.job);
  job != nullptr ? job->feed(std::move(feed), inquiry) : site_.tree().answer(inquiry);
}

void Daemon::obey(const protocol::SignalRanks& order) {
  if (LocalJob* job = find(order.job)) job->signal(order.rank, order.signal);
}

void Daemon::obey(const protocol::Release& order) {
  std::vector<JobId> ended;
  for (const auto& [id, job] : jobs_) {
    if (order.jobs.contains(id)) ended.push_back(id);
    if (job->wire_up() != nullptr) job->wire_up()->forget_jobs(order.jobs);
  }
  for (const JobId job : ended) release(job);
  if (ended.empty() && order.jobs.size() == 1) site_.fences.job_released(order.jobs[0]);
}

/// The head may have given up on a job that still runs here.
void Daemon::release(JobId job) {
  LocalJob* local = find(job);
  if (local == nullptr) return;
  if (!local->done()) {
    local->on_done = [this, job] { later_.add([this, job] { release(job); }); };
    return local->terminate(true);
  }
  // Its fences go first, since they use its components.
  const auto released = jobs_.extract(job);
  site_.fences.job_released(job);
  finish_if_idle();
}

void Daemon::obey(const protocol::RanksLost& news) {
  if (LocalJob* job = find(news.job)) job->ranks_lost(news.ranks);
}

void Daemon::obey(const protocol::Stalled& stall) { site_.fences.stalled(stall); }

void Daemon::obey(const protocol::Roster& roster) { site_.fences.set_roster(roster); }

void Daemon::obey(const protocol::TreeChanged& change) {
  site_.requests.tree_changed(change);
  site_.fences.tree_changed(change);
  site_.overlay.side_links().forget(change.lost);
}

// ---- Questions

Bytes Daemon::answer(const protocol::Introduce& /*question*/) {
  return encode(protocol::Introduction{static_cast<std::uint32_t>(site_.machine.hardware().cores().size()),
                                       site_.registry.loadable("grpcomm")});
}

Bytes Daemon::answer(const protocol::TellTopology& /*question*/) {
  try {
    return encode(Result<Bytes>(site_.machine.hardware().topology()));
  } catch (const Error& error) {
    return encode(Result<Bytes>(error));
  }
}

Bytes Daemon::answer(const protocol::TellPid& /*question*/) const { return encode(site_.machine.pid()); }

Bytes Daemon::answer(const protocol::TellRanks& question) {
  std::vector<protocol::JobRanks> listed;
  for (const auto& [id, job] : jobs_) {
    if (question.jobs.contains(id)) listed.push_back({id, job->rows()});
  }
  return encode(listed);
}

Bytes Daemon::answer(const protocol::TellTimes& question) {
  auto stages = timeline_.stages();
  if (LocalJob* job = find(question.job)) std::ranges::copy(job->timeline().stages(), std::back_inserter(stages));
  return encode(stages);
}

Bytes Daemon::answer(const protocol::TellFitness& question) {
  using protocol::client::CheckRow;
  try {
    site_.machine.check_directory(question.directory);
  } catch (const Error& error) {
    return encode(CheckRow{{}, "directory", error.cause(), error.remedy()});
  }
  const auto cores = static_cast<std::uint32_t>(site_.machine.hardware().cores().size());
  const auto refusal = verdict::on_descriptor_limit(site_.machine.descriptor_limit(),
                                                    question.slots > 0 ? question.slots : cores, false);
  if (refusal) return encode(CheckRow{{}, "limits", refusal->cause(), refusal->remedy()});
  return encode(CheckRow{{}, "", concat(cores, cores == 1 ? " core" : " cores")});
}

// ---- The end

void Daemon::stop(Callback on_stopped) {
  stopping_ = true;
  on_stopped_ = std::move(on_stopped);
  stop_timer_ = site_.loop().after(time_to_stop, [this] { std::exchange(on_stopped_, {})(); });
  obey(protocol::Release{IdSet::between(0, std::numeric_limits<JobId>::max())});
  finish_if_idle();
}

void Daemon::finish_if_idle() {
  if (on_stopped_ && jobs_.empty()) stop_timer_ = site_.loop().after({}, std::exchange(on_stopped_, {}));
}

}  // namespace muster::daemon
