#include "runtime/daemon/job/wire_up.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/job/verdict.hpp"

namespace muster::daemon {

using Severity = FailureLog::Severity;

namespace {

/// One spelling for each set of participants. None at all stands for the caller's whole job.
Fences::Who canonical(Fences::Who who, JobId caller) {
  if (who.empty()) who.push_back({caller});
  if (who.size() == 1) return who;
  std::ranges::sort(who, {}, &Participants::job);
  Fences::Who merged;
  for (auto& next : who) {
    if (merged.empty() || merged.back().job != next.job) {
      merged.push_back(std::move(next));
    } else if (next.ranks.empty()) {
      merged.back().ranks = {};
    } else if (!merged.back().ranks.empty()) {
      merged.back().ranks.insert(next.ranks);
    }
  }
  return merged;
}

}  // namespace

template <class Value>
void WireUp::ask_head(protocol::Request::Kind&& kind, PmiServices::Reply<Value> reply) {
  daemon_.requests.send(protocol::head_id, job_.id(), std::move(kind),
                        [reply = std::move(reply)](Result<Bytes> result) {
                          if (!result.ok()) return reply(result.error());
                          std::optional<Value> value;
                          const auto failure = mca::guard({}, [&] { value = decode<Value>(result.value()); });
                          reply(failure ? Result<Value>(*failure) : Result<Value>(std::move(*value)));
                        });
}

/// What one component gets for one job.
class WireUp::Services final : public PmiServices {
 public:
  Services(WireUp& owner, const mca::Named<Pmi>& pmi) : owner_(owner), job_(owner.job_), component_(pmi.name) {
    session_ = mca::guarded(culprit(), [&] { return pmi.component->serve(*job_.view, *this); });
    if (!session_) throw Error(concat("the pmi component ", component_, " gave no session"));
  }

  const std::string& component() const { return component_; }
  mca::Culprit culprit() const { return {Pmi::framework, component_}; }
  PmiSession& session() const { return *session_; }

  IdSet cpus_of(Rank rank) const override { return owner_.ranks_.cpus_of(rank); }
  bool oversubscribed() const override {
    std::size_t cpus = 0;
    for (const IdSet& core : job_.daemon.machine.hardware().cores()) cpus += core.size();
    return job_.local_ranks.size() > cpus;
  }
  std::string scratch_directory() const override { return owner_.directories_.files; }
  std::string shared_memory_directory() const override { return owner_.directories_.shared_memory; }
  void make_directories() override {
    owner_.has_directories_ = true;
    owner_.directories_.create();
  }

  void initialized(Rank rank) override { owner_.initialized(rank, component_); }
  void finalized(Rank rank) override { owner_.attendance_.finalized(rank); }
  void aborted(Rank rank, int code, const std::string& message) override {
    if (job_.local_ranks.contains(rank))
      owner_.failures_.blame(rank, verdict::on_abort(job_.program_name_of(rank), code, message), Severity::fatal);
  }
  void failed(const Error& why) override { owner_.fail(why); }
  void print(Rank rank, bool is_error, Bytes text) override {
    owner_.io_.print(rank, is_error ? protocol::Stream::error : protocol::Stream::out, std::move(text));
  }

  void entered_fence(Rank rank, const std::vector<Participants>& who) override {
    job_.daemon.fences.group_of(component_, canonical(who, job_.id())).enter({job_.id(), rank});
  }

  void fence(const std::vector<Participants>& who, std::optional<Bytes> data,
             Reply<std::vector<Buffer>> reply) override {
    owner_.fence(component_, canonical(who, job_.id()), {job_.id(), std::move(data), guarding(std::move(reply))});
  }

  void fetch(RankName rank, Reply<Bytes> reply) override {
    owner_.describe(rank.job, [this, rank,
                               done = guarding(std::move(reply))](Result<std::shared_ptr<const JobView>> job) {
      if (!job.ok()) return done(job.error());
      if (rank.rank >= job.value()->size()) return done(Error(concat("job ", rank.job, " has no rank ", rank.rank)));
      job_.daemon.requests.send(job.value()->daemon_of(rank.rank), job_.id(), protocol::Fetch{component_, rank}, done);
    });
  }

  void publish(NamedValue entry, Reply<std::monostate> reply) override {
    ask_head(protocol::Publish{std::move(entry)}, std::move(reply));
  }
  void offer(NamedValue entry, Reply<std::monostate> reply) override {
    ask_head(protocol::Publish{std::move(entry), true}, std::move(reply));
  }
  void unpublish(std::string name, Reply<std::monostate> reply) override {
    ask_head(protocol::Unpublish{std::move(name)}, std::move(reply));
  }
  void lookup(std::string name, Duration patience, Reply<Bytes> reply) override {
    ask_head(protocol::Lookup{std::move(name), patience}, std::move(reply));
  }

  void spawn(Rank parent, std::vector<SpawnProgram> programs, std::vector<NamedValue> inheritance,
             Reply<JobId> reply) override {
    ask_head(protocol::Spawn{parent, std::move(programs), std::move(inheritance)}, std::move(reply));
  }
  const std::vector<NamedValue>& inheritance() const override { return job_.launch.inheritance; }
  void describe(JobId job, Reply<std::shared_ptr<const Job>> reply) override {
    owner_.describe(job, [done = guarding(std::move(reply))](Result<std::shared_ptr<const JobView>> view) {
      if (!view.ok()) return done(view.error());
      done(std::shared_ptr<const Job>(view.value()));
    });
  }
  void list_jobs(Reply<IdSet> reply) override { ask_head(protocol::ListJobs{}, std::move(reply)); }
  void list_ranks(JobId job, Reply<std::vector<RankStatus>> reply) override {
    ask_head(protocol::ListRanks{job}, std::move(reply));
  }

 private:
  /// A reply is a call into the component too.
  template <class Value>
  Reply<Value> guarding(Reply<Value> reply) {
    return [this, reply = std::move(reply)](Result<Value> result) {
      if (const auto failure = mca::guard(culprit(), [&] { reply(std::move(result)); })) owner_.fail(*failure);
    };
  }

  template <class Value>
  void ask_head(protocol::Request::Kind&& kind, Reply<Value> reply) {
    owner_.ask_head(std::move(kind), guarding(std::move(reply)));
  }

  WireUp& owner_;
  const Assignment& job_;
  std::string component_;
  std::unique_ptr<PmiSession> session_;
};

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
  daemon_.fences.job_released(job_.id());
  daemon_.requests.forget(job_.id());
  services_.clear();
  remove_directories();
}

// ---- News for the sessions

void WireUp::open() {
  for (const auto& pmi : daemon_.registry.all<Pmi>()) services_.push_back(std::make_unique<Services>(*this, pmi));
}

void WireUp::tell(const std::function<void(PmiSession&)>& news) {
  for (const auto& services : services_) mca::guarded(services->culprit(), [&] { news(services->session()); });
}

void WireUp::tell_or_fail(const std::function<void(PmiSession&)>& news) {
  if (const auto failure = mca::guard({}, [&] { tell(news); })) fail(*failure);
}

void WireUp::prepare(Rank rank, Command& command) {
  tell([&](PmiSession& session) { session.prepare(rank, command); });
}

void WireUp::spawned(Rank rank) {
  tell([rank](PmiSession& session) { session.launched(rank); });
}

void WireUp::exited(Rank rank, const Exit& exit) {
  tell_or_fail([rank](PmiSession& session) { session.exited(rank); });
  if (const auto failure = verdict::on_exit(job_.program_name_of(rank), exit, attendance_.must_finalize(rank)))
    failures_.blame(rank, *failure, Severity::survivable);
  daemon_.fences.rank_exited(job_.id());
}

void WireUp::ranks_lost(const IdSet& ranks) {
  lost_.insert(ranks);
  tell_or_fail([&](PmiSession& session) { session.ranks_lost(ranks); });
  daemon_.fences.ranks_lost(job_.id());
}

void WireUp::remove_directories() {
  if (has_directories_) directories_.remove();
}

void WireUp::provide(const protocol::Fetch& fetch, const PmiServices::Reply<Bytes>& reply) {
  const auto found = std::ranges::find(services_, fetch.component, &Services::component);
  if (found == services_.end()) return reply(Error(concat("this host has no pmi component ", fetch.component)));
  const auto failure = mca::guard((*found)->culprit(), [&] { (*found)->session().provide(fetch.rank.rank, reply); });
  if (!failure) return;
  fail(*failure);
  reply(*failure);
}

// ---- Ranks that others wait for in vain

void WireUp::initialized(Rank rank, const std::string& component) {
  if (!job_.local_ranks.contains(rank)) return;
  attendance_.initialized(rank, component);
  blame_if_awaited_elsewhere(rank);
}

void WireUp::deserted(const IdSet& ranks) {
  for (const Rank rank : ranks) {
    failures_.blame(rank, verdict::on_desertion(job_.program_name_of(rank), attendance_.has_initialized(rank)),
                    Severity::survivable);
  }
}

void WireUp::awaited_in(const std::string& component, const IdSet& ranks) {
  attendance_.await(component, ranks);
  for (const Rank rank : job_.local_ranks) blame_if_awaited_elsewhere(rank);
}

void WireUp::blame_if_awaited_elsewhere(Rank rank) {
  const auto mismatch = attendance_.mismatch(rank);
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
  ask_head<protocol::Layout>(protocol::Describe{job}, [this, job, reply](Result<protocol::Layout> layout) {
    if (!layout.ok()) return reply(layout.error());
    reply(other_jobs_[job] = std::make_shared<const JobView>(std::move(layout.value()),
                                                             daemon_.overlay.charter().instance, daemon_.tree().id()));
  });
}

void WireUp::fence(const std::string& component, const Fences::Who& who, FenceGroup::Fence fence) {
  FenceGroup::Views views;
  for (const Participants& participants : who) {
    if (views.emplace_back(known_view(participants.job))) continue;
    return describe(participants.job, [=, this](const Result<std::shared_ptr<const JobView>>& view) {
      if (!view.ok()) return fence.done(view.error());
      this->fence(component, who, fence);
    });
  }
  FenceGroup& group = daemon_.fences.group_of(component, who);
  try {
    group.find_members(views);
  } catch (const Error& error) {
    return replies_.add([done = std::move(fence.done), error] { done(error); });
  }
  daemon_.fences.begin(group, std::move(fence));
}

}  // namespace muster::daemon
