// The commands that ask one thing of a DVM or a run: stop, ps, stacks, hosts, signal, kill, wait, grow and drain.
#include "framework/hosts/host_aliases.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/values.hpp"
#include "runtime/cli/output/json.hpp"
#include "runtime/cli/output/stack_report.hpp"
#include "runtime/cli/output/tables.hpp"
#include "runtime/cli/session/session.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

/// The `muster run` that the command is for, or nothing if it is for a DVM. Without --run, a running DVM always wins. A
/// signal must not hit the wrong job, so a DVM that has died wins for `signal` and `kill` too, and inside an allocation
/// only that allocation's runs count.
std::optional<RunAddress> run_meant(mca::Registry& registry, const CommandLine& line) {
  if (line.run != 0) return choose_run(own_runs(), line.run);
  if (find_option("run", in(line.verb)) == nullptr || !line.dvm.empty()) return std::nullopt;
  const DvmDirectory directory(registry);
  const bool only_looks = line.verb == Verb::ps || line.verb == Verb::stacks;
  if (directory.has_any() || (!only_looks && directory.has_any_died())) return std::nullopt;
  const auto runs = own_runs(placement::scheduler_job(registry));
  return runs.empty() ? std::nullopt : std::optional(choose_run(runs, 0));
}

/// `wait`, `grow` and `drain` take as long as a job or a login does. The other commands give up on a silent head.
void reach_head(daemon::System& system, const CommandLine& line, Session& session) {
  using Stay = DvmDirectory::Stay;
  const bool waits = line.verb == Verb::wait || line.verb == Verb::grow || line.verb == Verb::drain;
  if (const auto run = run_meant(system.registry(), line)) {
    session.visit(*run);
  } else {
    session.connect(DvmDirectory(system.registry()).connect(line.dvm, waits ? Stay::long_term : Stay::brief));
  }
  if (!waits) session.require_answers(Error(concat("`muster ", info_of(line.verb).name, "` has given up")));
}

/// Prints what `conclude` makes of the first answer of that kind, unless the head answers with a failure.
template <class Answer>
int ask(daemon::System& system, const CommandLine& line, const Request& request,
        const std::function<Result<std::string>(Answer)>& conclude) {
  Session session(system);
  reach_head(system, line, session);
  session.send(request);
  return session.run({.on_event = [&](const Event& event) {
    if (const auto* finished = std::get_if<Finished>(&event); finished != nullptr && finished->failure) {
      session.presenter().report(*finished->failure, finished->evidence);
      return session.end(finished->failure->status());
    }
    if (!std::holds_alternative<Answer>(event)) return;
    const auto result = conclude(std::get<Answer>(event));
    if (!result.ok()) return session.fail(result.error());
    if (!result.value().empty()) session.presenter().screen().lines(protocol::Stream::out, result.value());
    session.end(0);
  }});
}

std::optional<JobId> job_named(const CommandLine& line) {
  return line.operands.empty() ? std::nullopt : std::optional(parse_id(line.operands.front(), "job"));
}

Signal signal_for(const CommandLine& line) {
  const std::string& target = line.operands.front();
  if (line.operands.size() == 1) return Signal{.signal = parse_signal(target)};
  const auto dot = target.find('.');
  Signal signal{.job = parse_id(target.substr(0, dot), "job"), .signal = parse_signal(line.operands.back())};
  if (dot != std::string::npos) signal.rank = parse_id(target.substr(dot + 1), "rank");
  return signal;
}

std::vector<Request> requests_for(const CommandLine& line) {
  if (line.verb == Verb::signal) return {signal_for(line)};
  if (line.operands.empty()) return {Kill{}};
  std::vector<Request> requests;
  for (const std::string& operand : line.operands) {
    const auto ticket = static_cast<Ticket>(requests.size());
    const JobId job = parse_id(operand, "job");
    requests.push_back(line.verb == Verb::kill ? Request(Kill{ticket, job}) : Request(Wait{ticket, job}));
  }
  return requests;
}

/// Waits for the Finished of each request, and reports its failure at `places[ticket]`. Returns the status of the
/// failure with the lowest ticket, or 0. `on_other` gets all other events.
int await_finished(Session& session, const std::vector<std::string>& places,
                   const std::function<void(const Event&)>& on_other = {}) {
  std::map<Ticket, int> statuses;
  std::size_t count = 0;
  return session.run({.on_event = [&](const Event& event) {
    const auto* finished = std::get_if<Finished>(&event);
    if (finished == nullptr && on_other) on_other(event);
    if (finished == nullptr) return;
    if (const auto& failure = finished->failure) {
      const std::string& place = places.at(finished->ticket);
      session.presenter().report(place.empty() ? *failure : failure->at(place), finished->evidence);
      statuses[finished->ticket] = failure->status();
    }
    if (++count == places.size()) session.end(statuses.empty() ? 0 : statuses.begin()->second);
  }});
}

}  // namespace

int list_jobs(daemon::System& system, const CommandLine& line) {
  const auto only = job_named(line);
  return ask<JobTable>(system, line, ListJobs{line.all}, [&](JobTable listed) -> Result<std::string> {
    std::erase_if(listed.jobs, [&](const JobRow& job) { return only && job.job != only && job.batch != only; });
    if (only && listed.jobs.empty())
      return usage_error(concat("job ", *only, line.all ? " is not on record" : " is neither queued nor running"),
                         "`muster wait` tells how a job ended");
    return line.json ? json::listing(listed) : job_table(listed);
  });
}

int show_stacks(daemon::System& system, const CommandLine& line) {
  const ListStacks request{job_named(line), line.full,
                           system.registry().parameters().duration(parameter::stacks_sample_timeout)};
  return ask<Stacks>(system, line, request,
                     [&](const Stacks& report) { return line.json ? json::listing(report) : stack_report(report); });
}

int list_hosts(daemon::System& system, const CommandLine& line) {
  return ask<HostTable>(system, line, ListHosts{ListHosts::Ask::gpus}, [&](const HostTable& listed) {
    if (listed.silent.size() > 0) system.registry().log("runtime").warn("no answer from ", listed.silent.to_string());
    return line.json ? json::listing(listed) : host_table(listed);
  });
}

int act_on_jobs(daemon::System& system, const CommandLine& line) {
  const std::vector<Request> requests = requests_for(line);
  Session session(system);
  reach_head(system, line, session);
  std::vector<std::string> places(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    if (requests.size() > 1 && line.verb == Verb::wait) places[index] = "job " + line.operands[index];
    session.send(requests[index]);
  }
  return await_finished(session, places);
}

int resize_dvm(daemon::System& system, const CommandLine& line) {
  for (const mca::Setting& setting : system.registry().settings().for_daemons()) {
    if (setting.source == mca::Source::command_line && mca::prefix_of(setting.name) != Ras::framework)
      system.registry().log("runtime").warn(setting.name,
                                            " has no effect here; a DVM keeps the parameters that it was started with");
  }
  std::vector<Host> hosts = hosts_for(system.registry(), line);
  Session session(system);
  reach_head(system, line, session);
  session.send(ListHosts{ListHosts::Ask::nothing});
  return await_finished(session, {""}, [&](const Event& event) {
    const auto* table = std::get_if<HostTable>(&event);
    if (table == nullptr) return;
    std::vector<std::string> members;
    members.reserve(table->hosts.size());
    for (const HostRow& row : table->hosts) members.push_back(row.name);
    respell_as_in(members, hosts, system.registry().services());
    session.send(line.verb == Verb::grow ? Request(Grow{0, hosts}) : Request(Drain{0, hosts}));
  });
}

int stop_dvm(daemon::System& system, const CommandLine& line) {
  Session session(system);
  reach_head(system, line, session);
  session.send(Stop{});
  // The head says which hosts have not confirmed their end, and then exits all the same.
  int status = 0;
  auto on_event = [&](const Event& event) {
    const auto* lingering = std::get_if<Lingering>(&event);
    if (lingering == nullptr) return;
    session.presenter().report(lingering->why);
    status = lingering->why.status();
  };
  return session.run({.on_event = on_event, .on_closed = [&] { session.end(status); }});
}

}  // namespace muster::cli
