#include "runtime/daemon/job/pmi_services.hpp"

#include "runtime/job/verdict.hpp"

namespace muster::daemon {

namespace {

/// The HWLOC_COMPONENTS of the local ranks. Nothing if they differ in it, or if hwloc would show them another machine
/// than it shows the daemon.
std::optional<std::string> hwloc_components_of(const Assignment& job) {
  const Environment& own = job.daemon.registry.services().environment;
  std::optional<std::string> common;
  for (std::uint32_t program = 0; program < job.view->program_count(); ++program) {
    const IdSet local = job.view->ranks_of_program(program) & job.local_ranks;
    if (local.empty()) continue;
    const Environment ranks = job.environment().of(local[0], 0, job.local_ranks.size());
    for (const char* name : {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_FSROOT"}) {
      if (ranks.get(name) != own.get(name)) return std::nullopt;
    }
    const std::string components = ranks.get("HWLOC_COMPONENTS").value_or("");
    if (common.value_or(components) != components) return std::nullopt;
    common = components;
  }
  return common;
}

}  // namespace

WireUp::Services::Services(WireUp& owner, const mca::Named<Pmi>& pmi)
    : owner_(owner), job_(owner.job_), component_(pmi.name) {
  session_ = mca::guarded(culprit(), [&] { return pmi.component->serve(*job_.view, *this); });
  if (!session_) throw Error(concat("the pmi component ", component_, " gave no session"));
}

// ---- This host

bool WireUp::Services::oversubscribed() const {
  std::size_t cpus = 0;
  for (const IdSet& core : job_.daemon.machine.hardware().cores()) cpus += core.size();
  return job_.local_ranks.size() > cpus;
}

void WireUp::Services::make_directories() {
  owner_.has_directories_ = true;
  owner_.directories_.create();
}

void WireUp::Services::topology(Reply<std::string> reply) {
  reply = guarding(std::move(reply));
  const auto components = hwloc_components_of(job_);
  if (!components || !job_.daemon.topology.suits(*components))
    return owner_.replies_.add([reply] { reply(Error("the job has hwloc variables of its own")); });
  auto tell = [this, reply](const Result<std::string>& path) {
    if (!path.ok()) {
      const std::string words = concat("ranks look at the hardware themselves, which is slower: ", path.error().what());
      ask(pmi_call::Warn{words}, [](const Result<>& /*shown*/) {});
    }
    reply(path);
  };
  job_.daemon.topology.ask(job_.id(), *components, std::move(tell));
}

// ---- The job and its ranks

ExtendedPmiServices::Program WireUp::Services::program(std::uint32_t index) const {
  const protocol::Program& program = job_.launch.spec.programs.at(index);
  const auto chosen = job_.launch.policies.find(index);
  auto [map_by, rank_by, bind_to] = chosen == job_.launch.policies.end() ? protocol::Policies() : chosen->second;
  // Where no option has chosen a binding, each host has decided for itself, so this host's ranks tell.
  const IdSet local = job_.view->ranks_of_program(index) & job_.local_ranks;
  const bool is_bound = local.empty() ? !bind_to.empty() : !cpus_of(local[0]).empty();
  if (!is_bound) bind_to = "none";
  if (bind_to.empty()) bind_to = "core";
  return {program.arguments, program.directory, program.process_set, map_by, rank_by, bind_to};
}

void WireUp::Services::aborted(Rank rank, int code, const std::string& message) {
  if (!job_.local_ranks.contains(rank)) return;
  owner_.failures_.blame(rank, verdict::on_abort(job_.program_name_of(rank), code, message),
                         FailureLog::Severity::fatal);
}

void WireUp::Services::print(Rank rank, bool is_error, Bytes text) {
  owner_.io_.print(rank, is_error ? protocol::Stream::error : protocol::Stream::out, std::move(text));
}

// ---- Other hosts

/// An empty list of participants stands for the caller's whole job.
FenceSeries WireUp::Services::series_of(const std::string& name, std::vector<Participants> who) const {
  if (who.empty()) who.push_back({job_.id()});
  if (who.size() == 1) return {component_, name, std::move(who)};
  std::ranges::sort(who, {}, &Participants::job);
  std::vector<Participants> merged;
  for (auto& next : who) {
    if (merged.empty() || merged.back().job != next.job) {
      merged.push_back(std::move(next));
    } else if (next.ranks.empty()) {
      merged.back().ranks = {};
    } else if (!merged.back().ranks.empty()) {
      merged.back().ranks.insert(next.ranks);
    }
  }
  return {component_, name, std::move(merged)};
}

void WireUp::Services::entered_series(Rank rank, const std::string& series, const std::vector<Participants>& who) {
  job_.daemon.fences.group_of(series_of(series, who)).enter({job_.id(), rank});
}

void WireUp::Services::fence(const std::vector<Participants>& who, std::optional<Bytes> data,
                             Reply<std::vector<Buffer>> reply) {
  owner_.fence(series_of({}, who), {job_.id(), std::move(data), guarding(std::move(reply))});
}

void WireUp::Services::fence_in_series(const std::string& series, const std::vector<Participants>& who,
                                       std::optional<Bytes> data, Reply<std::vector<Buffer>> reply) {
  owner_.fence(
      series_of(series, who),
      {.caller = job_.id(), .data = std::move(data), .done = guarding(std::move(reply)), .ranks_may_time_out = true});
}

void WireUp::Services::direct_modex(protocol::DirectModex modex, Reply<Bytes> reply) {
  const RankName rank = modex.rank;
  owner_.describe(rank.job, [this, rank, modex = std::move(modex),
                             done = guarding(std::move(reply))](Result<std::shared_ptr<const JobView>> job) {
    if (!job.ok()) return done(job.error());
    if (rank.rank >= job.value()->size()) return done(Error(concat("job ", rank.job, " has no rank ", rank.rank)));
    job_.daemon.rpc.send(job.value()->daemon_of(rank.rank), {.job = job_.id(), .component = component_, .kind = modex},
                         done);
  });
}

// ---- The head

void WireUp::Services::call(BytesView call, Reply<Bytes> reply) {
  job_.daemon.rpc.send(protocol::head_id,
                       {.job = job_.id(), .component = component_, .kind = decode<pmi_call::Any>(call)},
                       guarding(std::move(reply)));
}

void WireUp::Services::describe(JobId job, Reply<std::shared_ptr<const Job>> reply) {
  owner_.describe(job, [done = guarding(std::move(reply))](Result<std::shared_ptr<const JobView>> view) {
    if (!view.ok()) return done(view.error());
    done(std::shared_ptr<const Job>(view.value()));
  });
}

}  // namespace muster::daemon
