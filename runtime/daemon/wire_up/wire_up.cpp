#include "runtime/daemon/wire_up/wire_up.hpp"

#include "runtime/daemon/job/local_job.hpp"

namespace muster::daemon {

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
  site_.requests.send(protocol::head_id, job_.id(), std::move(kind), [reply = std::move(reply)](Result<Bytes> result) {
    result.ok() ? reply(decode<Value>(result.value())) : reply(result.error());
  });
}

/// What one component gets for one job.
class WireUp::Services final : public PmiServices {
 public:
  Services(WireUp& owner, std::string component)
      : owner_(owner), site_(owner.site_), job_(owner.job_), component_(std::move(component)) {}

  const std::string& component() const { return component_; }
  PmiSession* open(Pmi& pmi) { return (session_ = pmi.serve(job_.view(), *this)).get(); }

  IdSet cpus_of(Rank rank) const override { return job_.cpus_of(rank); }
  bool oversubscribed() const override { return job_.oversubscribed(); }
  std::string scratch_directory() const override { return owner_.directories_.files; }
  std::string shared_memory_directory() const override { return owner_.directories_.shared_memory; }
  void make_directories() override {
    owner_.has_directories_ = true;
    owner_.directories_.create();
  }

  void initialized(Rank rank) override { job_.initialized(rank, component_); }
  void finalized(Rank rank) override { job_.finalized(rank); }
  void aborted(Rank rank, int code, const std::string& message) override { job_.aborted(rank, code, message); }
  void failed(const Error& why) override { job_.fail(why); }
  void print(Rank rank, bool is_error, Bytes text) override {
    job_.print(rank, is_error ? protocol::Stream::error : protocol::Stream::out, std::move(text));
  }

  void entered_fence(Rank rank, const std::vector<Participants>& who) override {
    site_.fences.group_of(component_, canonical(who, job_.id())).enter({job_.id(), rank});
  }

  void fence(const std::vector<Participants>& who, std::optional<Bytes> data,
             Reply<std::vector<Buffer>> reply) override {
    owner_.fence(component_, canonical(who, job_.id()), {job_.id(), std::move(data), std::move(reply)});
  }

  void fetch(RankName rank, Reply<Bytes> reply) override {
    owner_.describe(rank.job, [this, rank, reply](Result<std::shared_ptr<const JobView>> job) {
      if (!job.ok()) return reply(job.error());
      if (rank.rank >= job.value()->size()) return reply(Error(concat("job ", rank.job, " has no rank ", rank.rank)));
      site_.requests.send(job.value()->daemon_of(rank.rank), job_.id(), protocol::Fetch{component_, rank}, reply);
    });
  }

  void publish(NamedValue entry, Reply<std::monostate> reply) override {
    owner_.ask_head(protocol::Publish{std::move(entry)}, std::move(reply));
  }
  void offer(NamedValue entry, Reply<std::monostate> reply) override {
    owner_.ask_head(protocol::Publish{std::move(entry), true}, std::move(reply));
  }
  void unpublish(std::string name, Reply<std::monostate> reply) override {
    owner_.ask_head(protocol::Unpublish{std::move(name)}, std::move(reply));
  }
  void lookup(std::string name, Duration patience, Reply<Bytes> reply) override {
    owner_.ask_head(protocol::Lookup{std::move(name), patience}, std::move(reply));
  }

  void spawn(Rank parent, std::vector<SpawnProgram> programs, std::vector<NamedValue> inheritance,
             Reply<JobId> reply) override {
    owner_.ask_head(protocol::Spawn{parent, std::move(programs), std::move(inheritance)}, std::move(reply));
  }
  const std::vector<NamedValue>& inheritance() const override { return job_.inheritance(); }
  void describe(JobId job, Reply<std::shared_ptr<const Job>> reply) override {
    owner_.describe(job, [reply](Result<std::shared_ptr<const JobView>> view) {
      view.ok() ? reply(std::shared_ptr<const Job>(view.value())) : reply(view.error());
    });
  }
  void list_jobs(Reply<IdSet> reply) override { owner_.ask_head(protocol::ListJobs{}, std::move(reply)); }
  void list_ranks(JobId job, Reply<std::vector<RankStatus>> reply) override {
    owner_.ask_head(protocol::ListRanks{job}, std::move(reply));
  }

 private:
  WireUp& owner_;
  Site& site_;
  LocalJob& job_;
  std::string component_;
  std::unique_ptr<PmiSession> session_;
};

WireUp::WireUp(Site& site, LocalJob& job)
    : site_(site), job_(job), directories_(site.machine.scratch().inside(concat(job.id()))), replies_(site.loop()) {
  for (const auto& pmi : site.registry.all<Pmi>()) {
    sessions_.push_back(services_.emplace_back(std::make_unique<Services>(*this, pmi.name))->open(*pmi.component));
  }
}

WireUp::~WireUp() {
  site_.requests.forget(job_.id());
  services_.clear();
  remove_directories();
}

void WireUp::remove_directories() {
  if (has_directories_) directories_.remove();
}

void WireUp::provide(const protocol::Fetch& fetch, const PmiServices::Reply<Bytes>& reply) {
  for (std::size_t index = 0; index < services_.size(); ++index) {
    if (services_[index]->component() == fetch.component) return sessions_[index]->provide(fetch.rank.rank, reply);
  }
  reply(Error(concat("this host has no pmi component ", fetch.component)));
}

std::shared_ptr<const JobView> WireUp::known_view(JobId job) const {
  if (const LocalJob* local = site_.find_job(job)) return local->shared_view();
  auto other = other_jobs_.find(job);
  return other == other_jobs_.end() ? nullptr : other->second;
}

void WireUp::describe(JobId job, const PmiServices::Reply<std::shared_ptr<const JobView>>& reply) {
  if (auto view = known_view(job)) return replies_.add([view, reply] { reply(view); });
  ask_head<protocol::Layout>(protocol::Describe{job}, [this, job, reply](Result<protocol::Layout> layout) {
    if (!layout.ok()) return reply(layout.error());
    reply(other_jobs_[job] = std::make_shared<const JobView>(
              std::move(layout.value()), site_.overlay.heritage().charter.instance, site_.tree().id()));
  });
}

void WireUp::fence(const std::string& component, const Fences::Who& who, FenceGroup::Fence fence) {
  FenceGroup::Views views;
  for (const Participants& participants : who) {
    if (views.emplace_back(known_view(participants.job))) continue;
    return describe(participants.job, [=, this](const Result<std::shared_ptr<const JobView>>& view) {
      view.ok() ? this->fence(component, who, fence) : fence.done(view.error());
    });
  }
  FenceGroup& group = site_.fences.group_of(component, who);
  try {
    group.find_members(views);
  } catch (const Error& error) {
    return replies_.add([done = std::move(fence.done), error] { done(error); });
  }
  site_.fences.begin(group, std::move(fence));
}

}  // namespace muster::daemon
