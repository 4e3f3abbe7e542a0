// The commands that ask one thing of a DVM or a run: stop, ps, stacks, hosts, signal, kill and wait.
#include <limits>

#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/options/declarations.hpp"
#include "runtime/cli/options/values.hpp"
#include "runtime/cli/output/format.hpp"
#include "runtime/cli/output/json.hpp"
#include "runtime/cli/output/stack_report.hpp"
#include "runtime/cli/session/session.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;
using Rows = std::vector<std::vector<std::string>>;

/// Nothing if a DVM is meant, as it is wherever one is running. A signal for a job of a DVM that has died, or for one
/// of this allocation, must not hit some other run.
std::optional<RunAddress> run_meant(mca::Registry& registry, const CommandLine& line) {
  if (line.run != 0) return choose_run(own_runs(), line.run);
  if (find_option("run", in(line.verb)) == nullptr || !line.dvm.empty()) return std::nullopt;
  const DvmDirectory directory(registry);
  const bool only_looks = line.verb == Verb::ps || line.verb == Verb::stacks;
  if (directory.has_any() || (!only_looks && directory.has_any_died())) return std::nullopt;
  const auto runs = own_runs(placement::scheduler_job(registry));
  return runs.empty() ? std::nullopt : std::optional(choose_run(runs, 0));
}

/// `muster wait` has as much time as its job. The others are to be answered at once.
void reach_head(daemon::System& system, const CommandLine& line, Session& session) {
  using Stay = DvmDirectory::Stay;
  const bool waits = line.verb == Verb::wait;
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

std::uint32_t parse_id(std::string_view text, const char* kind) {
  try {
    return parse_number(text, 0, std::numeric_limits<std::uint32_t>::max());
  } catch (const Error&) {
    throw usage_error(concat(in_quotes(text), " is not the number of a ", kind),
                      "`muster ps` lists jobs and ranks, and --dvm names a DVM");
  }
}

std::optional<JobId> job_named(const CommandLine& line) {
  return line.operands.empty() ? std::nullopt : std::optional(parse_id(line.operands.front(), "job"));
}

Request request_for(const CommandLine& line) {
  if (line.verb == Verb::kill) return Kill{.job = job_named(line)};
  const std::string& target = line.operands.front();
  if (line.verb == Verb::wait) return Wait{.job = parse_id(target, "job")};
  if (line.operands.size() == 1) return Signal{.signal = parse_signal(target)};
  const auto dot = target.find('.');
  Signal signal{.job = parse_id(target.substr(0, dot), "job"), .signal = parse_signal(line.operands.back())};
  if (dot != std::string::npos) signal.rank = parse_id(target.substr(dot + 1), "rank");
  return signal;
}

std::string number_or_dash(std::int64_t number) { return number == 0 ? "-" : std::to_string(number); }

/// Takes out so many columns from `first` on.
void drop_columns(Rows& rows, std::ptrdiff_t first, std::ptrdiff_t count) {
  for (auto& row : rows) row.erase(row.begin() + first, row.begin() + first + count);
}

std::string job_table(const JobTable& listed) {
  Rows rows{{"JOB", "STATE", "HOST", "PID", "TIME", "CPU", "MEMORY", "GPUS", "COMMAND"}};
  bool any_has_gpus = false;
  for (const JobRow& job : listed.jobs) {
    std::string note = job.obstacle.empty() ? "" : concat("  (", job.obstacle, ')');
    if (job.restart_count > 0) note += concat("  (restart ", job.restart_count, ')');
    rows.push_back({concat(job.job), job.state, "", "", readable_time(job.elapsed), "", "", "", job.command + note});
    for (const RankRow& rank : job.ranks) {
      rows.push_back({concat(job.job, '.', rank.rank), rank.status ? concat(rank.state, ' ', *rank.status) : rank.state,
                      rank.host, number_or_dash(rank.pid), readable_time(rank.elapsed),
                      readable_time(rank.usage.cpu_time), wording::size(rank.usage.peak_bytes), join(rank.gpus, ",")});
      any_has_gpus = any_has_gpus || !rank.gpus.empty();
    }
  }
  if (!any_has_gpus) drop_columns(rows, 7, 1);
  return table(std::move(rows));
}

std::string host_table(const HostTable& listed) {
  Rows rows{{"HOST", "STATE", "SLOTS", "BUSY", "CORES", "PID", "GPUS", "BUSY_GPUS", "REASON"}};
  for (const HostRow& host : listed.hosts) {
    rows.push_back({host.name, host.state, concat(host.slots), concat(host.busy_slots), number_or_dash(host.cores),
                    number_or_dash(host.pid), concat(host.gpus), concat(host.busy_gpus), host.note});
  }
  if (std::ranges::count(listed.hosts, 0U, &HostRow::gpus) == std::ssize(listed.hosts)) drop_columns(rows, 6, 2);
  return table(std::move(rows));
}

}  // namespace

int list_jobs(daemon::System& system, const CommandLine& line) {
  const auto only = job_named(line);
  return ask<JobTable>(system, line, ListJobs{}, [&](JobTable listed) -> Result<std::string> {
    std::erase_if(listed.jobs, [&](const JobRow& job) { return only && job.job != only; });
    if (only && listed.jobs.empty())
      return usage_error(concat("job ", *only, " is neither queued nor running"),
                         "`muster wait` tells how a job ended");
    return line.json ? json::listing(listed) : job_table(listed);
  });
}

int show_stacks(daemon::System& system, const CommandLine& line) {
  const ListStacks request{job_named(line), line.full,
                           system.registry().parameters().duration(parameter::stacks_patience)};
  return ask<Stacks>(system, line, request,
                     [&](const Stacks& report) { return line.json ? json::listing(report) : stack_report(report); });
}

int list_hosts(daemon::System& system, const CommandLine& line) {
  return ask<HostTable>(system, line, ListHosts{.with_gpus = true}, [&](const HostTable& listed) {
    return line.json ? json::listing(listed) : host_table(listed);
  });
}

int act_on_job(daemon::System& system, const CommandLine& line) {
  return ask<Finished>(system, line, request_for(line), [](const Finished& /*success*/) { return std::string(); });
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
