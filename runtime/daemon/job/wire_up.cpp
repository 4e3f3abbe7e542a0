#include "runtime/daemon/job/wire_up.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/daemon/job/pmi_services.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

using Severity = FailureLog::Severity;

namespace {
/// Longer than a component's own deadlines, which give a better message.
constexpr Duration time_for_session = std::chrono::seconds(120);
}  // namespace

WireUp::WireUp(const Assignment& job, const RankSet& ranks, JobIo& io, FailureLog& failures, Timeline& timeline)
    : job_(job),
      daemon_(job.daemon),
      ranks_(ranks),
      io_(io),
      failures_(failures),
      timeline_(timeline),
      directories_(daemon_.machine.scratch().inside(concat(job.id()))),
      replies_(daemon_.loop()) {
  daemon_.fences.add_job(job.id(), *this);
}

WireUp::~WireUp() {
  daemon_.fences.forget_job(job_.id());
  daemon_.rpc.forget(job_.id());
  services_.clear();
  daemon_.topology.forget(job_.id());
  remove_directories();
}

// ---- News for the sessions

void WireUp::open() {
  for (const auto& pmi : daemon_.registry.all<Pmi>()) services_.push_back(std::make_unique<Services>(*this, pmi));
}

void WireUp::when_open(const Callback& on_open) { await_sessions(&ExtendedPmiSession::open, on_open); }

void WireUp::close(const Callback& on_closed) { await_sessions(&ExtendedPmiSession::close, on_closed); }

/// Calls `step` of one session after the other, from `next` on. The job goes on from the loop, and not from inside a
/// component. A job that is ended early closes while a session still opens, and the opening then stops.
void WireUp::await_sessions(void (ExtendedPmiSession::*step)(Callback), const Callback& then, std::size_t next) {
  session_wait_.reset();
  while (next < services_.size()) {
    const Services& services = *services_[next++];
    auto* session = services.session().extension<ExtendedPmiSession>();
    if (session == nullptr) continue;
    const auto go_on = [=, this] { await_sessions(step, Callback(then), next); };
    const unsigned call = ++awaited_call_;
    const auto done = [this, go_on, call] {
      if (call != awaited_call_) return;
      ++awaited_call_;
      if (session_wait_) session_wait_ = daemon_.loop().after({}, go_on);
    };
    const auto failure = mca::guard(services.culprit(), [&] { (session->*step)(done); });
    if (failure) fail(*failure);
    if (failure || call != awaited_call_) continue;
    session_wait_ = daemon_.loop().after(time_for_session, [this, &services, step, go_on] {
      fail(Error(concat("the pmi component ", services.component(), " did not ",
                        step == &ExtendedPmiSession::open ? "open" : "close", " its session within ",
                        wording::seconds(time_for_session))));
      go_on();
    });
    return;
  }
  then();
}

void WireUp::tell_sessions(const std::function<void(PmiSession&)>& news) {
  for (const auto& services : services_) mca::guarded(services->culprit(), [&] { news(services->session()); });
}

void WireUp::tell_sessions_or_fail(const std::function<void(PmiSession&)>& news) {
  if (const auto failure = mca::guard({}, [&] { tell_sessions(news); })) fail(*failure);
}

void WireUp::prepare(Rank rank, Command& command) {
  tell_sessions([&](PmiSession& session) { session.prepare(rank, command); });
}

void WireUp::spawned(Rank rank) {
  tell_sessions([rank](PmiSession& session) { session.launched(rank); });
}

/// No session is asked about a rank with a failing status, since that rank has failed whatever it sent last.
void WireUp::reaped(Rank rank, const Exit& exit, Callback go_on) {
  reaped_.push_back(std::make_shared<Reaped>(Reaped{std::move(go_on)}));
  if (verdict::status_of(exit) == 0 && !failures_.is_closed()) await_readers(rank, reaped_.back());
  release_reaped();
}

void WireUp::await_readers(Rank rank, const std::shared_ptr<Reaped>& reaped) {
  for (const auto& services : services_) {
    auto* session = services->session().extension<ExtendedPmiSession>();
    if (session == nullptr) continue;
    reaped->readers.insert(services->component());
    const auto done = [this, weak = std::weak_ptr(reaped), component = services->component()] {
      const auto waiting = weak.lock();
      if (!waiting) return;
      waiting->readers.erase(component);
      next_release_ = daemon_.loop().after({}, [this] { release_reaped(); });
    };
    if (const auto failure = mca::guard(services->culprit(), [&] { session->read_to_end(rank, done); })) fail(*failure);
  }
  if (reaped->readers.empty()) return;
  reaped->deadline = daemon_.loop().after(time_for_session, [this, rank, &readers = reaped->readers] {
    if (readers.empty()) return;
    fail(Error(concat("the pmi component ", *readers.begin(), " did not read the last messages of rank ", rank,
                      " within ", wording::seconds(time_for_session))));
    release_reaped();
  });
}

void WireUp::release_reaped() {
  next_release_.reset();
  while (!reaped_.empty() && (reaped_.front()->readers.empty() || failures_.is_closed())) {
    const Callback go_on = std::move(reaped_.front()->go_on);
    reaped_.pop_front();
    go_on();
  }
}

void WireUp::exited(Rank rank, const Exit& exit) {
  tell_sessions_or_fail([rank](PmiSession& session) { session.exited(rank); });
  const bool must_finalize = init_state_.must_finalize(rank);
  const bool is_only_status = !must_finalize && exit.signal == 0;
  const bool left_in_order = init_state_.has_initialized(rank) && is_only_status;
  if (const auto failure = verdict::on_exit(job_.program_name_of(rank), exit, must_finalize))
    failures_.blame(rank, *failure, left_in_order ? Severity::finalized : Severity::loss, is_only_status);
  daemon_.fences.rank_exited(job_.id());
}

void WireUp::ranks_lost(const IdSet& ranks) {
  lost_.insert(ranks);
  tell_sessions_or_fail([&](PmiSession& session) { session.ranks_lost(ranks); });
  daemon_.fences.ranks_lost(job_.id());
}

void WireUp::remove_directories() {
  if (has_directories_) directories_.remove();
}

void WireUp::relatives_lost(JobId job, const IdSet& ranks) {
  tell_sessions_or_fail([&](PmiSession& session) {
    if (auto* extended = session.extension<ExtendedPmiSession>()) extended->relatives_lost(job, ranks);
  });
}

WireUp::Services* WireUp::services_of(const std::string& component) const {
  const auto found = std::ranges::find(services_, component, &Services::component);
  return found == services_.end() ? nullptr : found->get();
}

void WireUp::notify(const std::string& component, BytesView event) {
  const Services* services = services_of(component);
  auto* session = services != nullptr ? services->session().extension<ExtendedPmiSession>() : nullptr;
  if (session == nullptr) return;
  if (const auto failure = mca::guard(services->culprit(), [&] { session->notified(event); })) fail(*failure);
}

void WireUp::serve_direct_modex(const std::string& component, const protocol::DirectModex& modex,
                                const PmiServices::Reply<Bytes>& reply) {
  const Services* services = services_of(component);
  if (services == nullptr) return reply(Error(concat("this host has no pmi component ", component)));
  const auto failure = mca::guard(services->culprit(), [&] {
    auto* extended = services->session().extension<ExtendedPmiSession>();
    if (extended != nullptr && modex.question) return extended->answer(modex.rank.rank, *modex.question, reply);
    services->session().provide(modex.rank.rank, reply);
  });
  if (!failure) return;
  fail(*failure);
  reply(*failure);
}

// ---- Ranks that others wait for in vain

void WireUp::initialized(Rank rank, const std::string& component) {
  if (!job_.local_ranks.contains(rank)) return;
  init_state_.initialized(rank, component);
  blame_if_awaited_elsewhere(rank);
}

void WireUp::missed_fence(const IdSet& ranks) {
  for (const Rank rank : ranks) {
    failures_.blame(rank, verdict::on_missed_fence(job_.program_name_of(rank), init_state_.has_initialized(rank)),
                    Severity::loss);
  }
}

void WireUp::awaited_in(const std::string& component, const IdSet& ranks) {
  init_state_.await(component, ranks);
  for (const Rank rank : job_.local_ranks) blame_if_awaited_elsewhere(rank);
}

void WireUp::blame_if_awaited_elsewhere(Rank rank) {
  const auto mismatch = init_state_.mismatch(rank);
  if (!mismatch) return;
  failures_.blame(rank,
                  verdict::on_other_wire_up(job_.program_name_of(rank), mismatch->its_component, mismatch->awaited_in),
                  Severity::fatal);
}

// ---- Other jobs, and fences

std::shared_ptr<const JobView> WireUp::known_view(JobId job) const {
  if (const FenceParticipants* local = daemon_.fences.find_job(job)) return local->view();
  auto other = other_jobs_.find(job);
  return other == other_jobs_.end() ? nullptr : other->second;
}

void WireUp::describe(JobId job, const PmiServices::Reply<std::shared_ptr<const JobView>>& reply) {
  if (auto view = known_view(job)) return replies_.add([view, reply] { reply(view); });
  auto on_reply = [this, job, reply](const Result<Bytes>& layout) {
    std::shared_ptr<const JobView> view;
    const auto failure = mca::guard({}, [&] {
      view = std::make_shared<const JobView>(decode<protocol::JobLayout>(layout.value()),
                                             daemon_.overlay.identity().instance, daemon_.tree().id());
    });
    if (failure) return reply(*failure);
    other_jobs_[job] = view;
    reply(view);
  };
  daemon_.rpc.send(protocol::head_id, {.job = job_.id(), .kind = protocol::AskLayout{job}}, on_reply);
}

void WireUp::fence(const FenceSeries& series, FenceGroup::Fence fence) {
  FenceGroup::Views views;
  for (const Participants& participants : series.who) {
    if (views.emplace_back(known_view(participants.job))) continue;
    return describe(participants.job, [=, this](const Result<std::shared_ptr<const JobView>>& view) {
      if (!view.ok()) return fence.done(view.error());
      this->fence(series, fence);
    });
  }
  FenceGroup& group = daemon_.fences.group_of(series);
  try {
    group.find_members(views);
  } catch (const Error& error) {
    return replies_.add([done = std::move(fence.done), error] { done(error); });
  }
  daemon_.fences.begin(group, std::move(fence));
}

}  // namespace muster::daemon
