#include "runtime/head/rank_desk.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "runtime/head/spawning.hpp"

namespace muster::head {

namespace {
/// The quota that a process takes up while it reads a spawn's file, so that a job cannot have many such processes.
constexpr std::size_t cost_of_reader = std::size_t{1} << 20;
}  // namespace

void RankDesk::serve(DaemonId from, protocol::Rpc request, std::size_t size) {
  const auto failure = mca::guard({}, [&] {
    Job& job = started_job(request.job);
    JobAccount& account = account_of(request.job);
    // A publish is charged to the quota for names instead, and is answered at once.
    auto* call = std::get_if<pmi_call::Any>(&request.kind);
    const bool is_name = call != nullptr && std::holds_alternative<pmi_call::Publish>(*call);
    auto reply = [this, from, id = request.job, number = request.number,
                  lease = account.charge_request(is_name ? 0 : size)](Result<Buffer> result) {
      if (const auto own = accounts_.find(id); own != accounts_.end())
        own->second.reply(from, number, std::move(result), lease);
    };
    const Caller caller{from, request.component, job, account, std::move(reply)};
    if (call == nullptr) return serve(caller, std::get<protocol::AskLayout>(request.kind));
    std::visit([&](auto& kind) { serve(caller, kind); }, *call);
  });
  if (failure)
    dvm_.overlay.tree().send(from, protocol::write(protocol::Note{protocol::RpcReply{request.number, *failure}}));
}

void RankDesk::job_ended(JobId job) {
  names_.job_ended(job);
  accounts_.erase(job);
}

Job& RankDesk::started_job(JobId id) const {
  Job& job = jobs_.get(id);
  if (job.view() == nullptr) throw Error(concat("job ", id, " has not started"));
  return job;
}

JobAccount& RankDesk::account_of(JobId id) {
  return accounts_.try_emplace(id, dvm_.loop(), dvm_.overlay.tree()).first->second;
}

// ---- Names

void RankDesk::serve(const Caller& caller, const pmi_call::Publish& request) {
  Quota::Lease lease;
  try {
    lease = caller.account.charge_name(request.entry.name.size() + request.entry.value.size());
  } catch (const Error& error) {
    // PMIx gives its caller a code and no words.
    if (!std::exchange(caller.account.has_warned, true))
      caller.job.submission().tell(client::Notice{concat("muster: a publish failed: ", error.what())});
    throw;
  }
  names_.publish(caller.job.id(), request, std::move(lease));
  caller.reply(Buffer());
}

void RankDesk::serve(const Caller& caller, const pmi_call::Unpublish& request) {
  names_.unpublish(caller.job.id(), request.name);
  caller.reply(Buffer());
}

void RankDesk::serve(const Caller& caller, const pmi_call::Lookup& request) {
  names_.lookup(caller.job.id(), request, caller.reply);
}

// ---- Spawns

void RankDesk::serve(const Caller& caller, pmi_call::Spawn& request) {
  // MPI gives its caller a code and no words, so the user hears the cause from here.
  auto reply = [reply = caller.reply, submission = caller.job.shared_submission()](const Result<JobId>& job) {
    if (job.ok()) return reply(Buffer(encode(job.value())));
    const Error& why = job.error();
    const std::string remedy = why.remedy().empty() ? "" : "\n  " + why.remedy();
    if (!submission->is_ending())
      submission->tell(client::Notice{concat("muster: a spawn failed: ", why.what(), remedy)});
    reply(why);
  };
  if (const auto failure = mca::guard({}, [&] { spawn(caller, request, reply); })) reply(*failure);
}

void RankDesk::spawn(const Caller& caller, pmi_call::Spawn& request, const std::function<void(Result<JobId>)>& reply) {
  Job& parent = caller.job;
  if (const auto client = parent.submission().client.lock(); client && client->is_backlogged())
    throw Error("the job's client has stopped reading");
  // Each program is a copy of the parent's.
  auto lease = caller.account.charge_request(encode(parent.request().spec).size() * request.programs.size());
  const Spawning spawning(parent, request);
  auto submit = [this, &parent, &account = caller.account, job = spawning.request(), rank = request.parent,
                 inheritance = std::move(request.inheritance), reply, lease](const Bytes& placement) mutable {
    job.placement = decode<protocol::PlacementRequest>(placement);
    auto answer = [reply, lease, more = account.charge_request(placement.size())](Result<JobId> result) {
      reply(std::move(result));
    };
    SpawnOrigin origin{{parent.id(), rank}, parent.view()->universe_size(), std::move(inheritance), std::move(answer)};
    jobs_.spawn(parent, std::move(job), std::make_unique<SpawnOrigin>(std::move(origin)));
  };

  const BlockingWork placing = spawning.placement(dvm_.hosts);
  if (placing.path.empty()) return submit(placing.run());
  const auto reader = caller.account.charge_request(cost_of_reader);
  caller.account.work.add([&](const Callback& drop) {
    return dvm_.machine.offload(placing, [submit, reply, reader, drop](const Result<Bytes>& placement) mutable {
      drop();
      if (const auto failure = mca::guard({}, [&] { submit(placement.value()); })) reply(*failure);
    });
  });
}

// ---- Events, signals and warnings

void RankDesk::serve(const Caller& caller, pmi_call::Notify& request) {
  protocol::Notification news{{}, caller.component, std::move(request.event)};
  IdSet daemons;
  for (const JobId id : request.jobs.empty() ? caller.job.submission().jobs : request.jobs& jobs_.ids()) {
    const JobView* view = jobs_.get(id).view();
    if (view == nullptr) continue;
    news.jobs.insert(id);
    daemons.insert(view->layout().daemons);
  }
  // The request counts against its job's quota until the hosts have the event, which bounds a flood of events.
  caller.account.work.add([&](const Callback& drop) {
    return dvm_.inquiries.ask(daemons, std::move(news), {[reply = caller.reply, drop] {
                                reply(Buffer());
                                drop();
                              }});
  });
}

void RankDesk::serve(const Caller& caller, pmi_call::Signal& request) {
  if (request.number < 1 || request.number >= NSIG) throw Error(concat("there is no signal ", request.number));
  std::map<JobId, IdSet> targets;
  for (auto& [id, ranks] : request.who) {
    const Job& job = started_job(id);
    if (&job.submission() != &caller.job.submission()) throw Error(concat("job ", id, " belongs to another run"));
    if (ranks.empty()) ranks = IdSet::between(0, job.view()->size());
    if (ranks.count_below(job.view()->size()) < ranks.size()) throw Error(concat("job ", id, " has no such rank"));
    targets[id].insert(ranks);
  }
  caller.reply(Buffer());
  for (const auto& target : targets) {
    const protocol::SignalOnRequest order{target.first, target.second, request.number, request.dismisses};
    // The reply holds the request's lease until the hosts have the order, which bounds a flood of signals.
    caller.account.work.add([&](const Callback& drop) {
      return started_job(order.job).signal_on_request(order, [lease = caller.reply, drop] { drop(); });
    });
  }
}

void RankDesk::serve(const Caller& caller, const pmi_call::Warn& request) {
  caller.job.submission().warn_once(request.words);
  caller.reply(Buffer());
}

// ---- Tables

void RankDesk::serve(const Caller& caller, const protocol::AskLayout& request) {
  Job& job = started_job(request.job);
  job.add_watchers(IdSet::of(caller.daemon));
  Buffer& layout = account_of(job.id()).layout;
  if (layout.empty()) layout = Buffer(encode(job.view()->layout()));
  caller.reply(layout);
}

void RankDesk::serve(const Caller& caller, const pmi_call::ListJobs& /*request*/) {
  IdSet started;
  for (const auto& [id, job] : jobs_.all()) {
    if (job->view() != nullptr) started.insert(id);
  }
  caller.reply(Buffer(encode(started)));
}

void RankDesk::serve(const Caller& caller, const pmi_call::ListRanks& request) {
  const JobId id = request.job;
  const IdSet& daemons = started_job(id).view()->layout().daemons;
  std::vector<Reply>& waiting = awaiting_table_[id];
  waiting.push_back(caller.reply);
  if (waiting.size() > 1) return;
  surveys_.add([&](const Callback& drop) {
    return survey_ranks(dvm_, daemons, IdSet::of(id), [this, id, drop](RankSurvey survey) {
      const Buffer table(rank_table(id, survey.jobs[id]));
      const auto answered = awaiting_table_.extract(id);
      for (const Reply& reply : answered.mapped()) reply(table);
      drop();
    });
  });
}

Bytes RankDesk::rank_table(JobId id, const std::vector<client::RankRow>& rows) const {
  std::vector<PmiServices::RankStatus> table;
  if (const Job* job = jobs_.find(id)) {
    for (const auto& row : rows) {
      const auto& program = job->request().spec.programs.at(job->view()->program_of(row.rank));
      table.push_back({row.rank, row.host, program.arguments[0], row.pid, row.status});
    }
  }
  return encode(table);
}

}  // namespace muster::head
