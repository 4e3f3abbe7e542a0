#include "runtime/head/rank_desk.hpp"

#include "runtime/head/placement/request.hpp"

namespace muster::head {

namespace {

/// A spawned job is its parent's in all that the spawn does not name.
client::Submit spawned_request(const Job& parent, const protocol::Spawn& spawn) {
  const protocol::JobSpec& inherited = parent.request().spec;
  const protocol::Program& model = inherited.programs.at(parent.view()->program_of(spawn.parent));
  client::Submit request{.spec = inherited};
  request.spec.programs.clear();
  request.spec.streams.input = protocol::StreamOptions::Input::none;

  std::vector<placement::Options> options;
  for (const SpawnProgram& wanted : spawn.programs) {
    if (wanted.arguments.empty() || wanted.count == 0) throw Error("a spawn names no program, or no ranks");
    protocol::Program& program = request.spec.programs.emplace_back(model);
    program.arguments = wanted.arguments;
    program.variables.overlay(wanted.environment);
    if (!wanted.directory.empty()) {
      program.directory =
          wanted.directory.starts_with('/') ? wanted.directory : concat(model.directory, '/', wanted.directory);
    }
    options.push_back({.count = wanted.count,
                       .map_by = wanted.map_by,
                       .oversubscribe = parent.request().placement.programs.at(0).oversubscribe});
    if (!wanted.hosts.empty()) options.back().hosts = {wanted.hosts};
  }
  if (options.empty()) throw Error("a spawn names no program");
  request.placement = placement::make_request(parent.registry(), options);
  return request;
}

}  // namespace

void RankDesk::serve(DaemonId from, protocol::Request request) {
  const Names::Reply reply = [&tree = dvm_.overlay.tree(), from, number = request.number](Result<Bytes> result) {
    tree.send(from, protocol::write(protocol::Note{protocol::Reply{number, std::move(result)}}));
  };
  try {
    const Caller caller{from, running(request.job), reply};
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { this->serve(caller, kind); }) serve(caller, kind);
        },
        request.kind);
  } catch (const Error& error) {
    reply(error);
  }
}

Job& RankDesk::running(JobId id) const {
  Job& job = jobs_.get(id);
  if (job.view() == nullptr) throw Error(concat("job ", id, " has not started"));
  return job;
}

void RankDesk::serve(const Caller& caller, protocol::Publish& request) {
  names_.publish(caller.job.id(), std::move(request));
  caller.reply(Bytes());
}

void RankDesk::serve(const Caller& caller, const protocol::Unpublish& request) {
  names_.unpublish(caller.job.id(), request.name);
  caller.reply(Bytes());
}

void RankDesk::serve(const Caller& caller, const protocol::Lookup& request) {
  names_.lookup(caller.job.id(), request, [reply = caller.reply](Result<Bytes> value) {
    value.ok() ? reply(encode(value.value())) : reply(value.error());
  });
}

void RankDesk::serve(const Caller& caller, protocol::Spawn& request) {
  // MPI gives its caller a code and no words, so the user hears the cause from here.
  auto reply = [reply = caller.reply, submission = caller.job.shared_submission()](Result<JobId> job) {
    if (job.ok()) return reply(encode(job.value()));
    if (!submission->failure())
      submission->tell(client::Notice{concat("muster: a spawn failed: ", job.error().what())});
    reply(job.error());
  };
  try {
    auto submit = spawned_request(caller.job, request);
    jobs_.spawn(caller.job, std::move(submit),
                std::make_unique<Parentage>(Parentage{{caller.job.id(), request.parent},
                                                      caller.job.view()->universe_size(),
                                                      std::move(request.inheritance),
                                                      reply}));
  } catch (const Error& error) {
    reply(error);
  }
}

void RankDesk::serve(const Caller& caller, const protocol::Describe& request) {
  Job& job = running(request.job);
  job.add_watcher(caller.daemon);
  caller.reply(encode(job.view()->layout()));
}

void RankDesk::serve(const Caller& caller, const protocol::ListJobs& /*request*/) {
  IdSet started;
  for (const auto& [id, job] : jobs_.all()) {
    if (job->view() != nullptr) started.insert(id);
  }
  caller.reply(encode(started));
}

void RankDesk::serve(const Caller& caller, const protocol::ListRanks& request) {
  const JobId id = request.job;
  const IdSet daemons = running(id).view()->layout().daemons;
  pending_.add([&](const Callback& drop) {
    return survey_ranks(dvm_, daemons, IdSet::of(id), [this, id, reply = caller.reply, drop](RankSurvey survey) {
      const Job* job = jobs_.find(id);
      std::vector<PmiServices::RankStatus> table;
      for (const auto& row : job != nullptr ? survey.jobs[id] : std::vector<client::RankRow>()) {
        const auto& program = job->request().spec.programs.at(job->view()->program_of(row.rank));
        table.push_back({row.rank, row.host, program.arguments[0], row.pid, row.status});
      }
      reply(encode(table));
      drop();
    });
  });
}

}  // namespace muster::head
