#include "runtime/head/surveys.hpp"

#include <algorithm>

#include "framework/toolbox/words.hpp"
#include "runtime/head/losses.hpp"
#include "runtime/head/unused_components.hpp"
#include "runtime/job/component_check.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

namespace client = protocol::client;

namespace {

constexpr Duration time_to_answer = std::chrono::seconds(2);
/// Longer, since a host first waits for a directory that does not answer.
constexpr Duration time_to_check = std::chrono::seconds(5);
/// More than a jumbo frame.
constexpr std::size_t echo_size = std::size_t{16} << 10;

/// Folds the answers to one question into a report.
template <class Report, class Answer>
class Survey final : public Interface {
 public:
  using Fold = std::function<void(Report&, const IdSet& who, Answer)>;
  using Done = std::function<void(Report, const IdSet& silent)>;

  Survey(Dvm& dvm, const IdSet& daemons, const protocol::Order& question, Report start, Fold fold, Done done,
         Duration limit = time_to_answer)
      : report_(std::move(start)) {
    auto on_complete = [this, done = std::move(done)] {
      IdSet silent = inquiry_->awaited();
      silent.insert(inquiry_->failed());
      done(std::move(report_), silent);
    };
    auto on_answer = [this, fold = std::move(fold)](const IdSet& who, BytesView what) {
      fold(report_, who, decode<Answer>(what));
    };
    inquiry_ = dvm.inquiries.ask(daemons, question, {std::move(on_complete), std::move(on_answer)});
    inquiry_->limit_to(limit);
  }

 private:
  Report report_;
  std::unique_ptr<Inquiry> inquiry_;
};

void widen(std::vector<client::Stage>& stages, const protocol::HostStage& part, const std::string& host) {
  const client::Period own = part.period;
  const auto stage = std::ranges::find(stages, part.name, &client::Stage::name);
  if (stage == stages.end()) return stages.push_back({part.name, own, host, own});
  stage->whole = {std::min(stage->whole.start, own.start), std::max(stage->whole.end, own.end)};
  // A fence's slowest host is the last to enter it. The hosts that spend longest in a fence are the quick ones.
  if (part.is_fence ? own.start <= stage->slowest.start : own.length() <= stage->slowest.length()) return;
  stage->slowest_host = host;
  stage->slowest = own;
}

client::HostRow::State state_of(const Hosts& hosts, const IdSet& reattaching, DaemonId id) {
  using Shown = client::HostRow::State;
  if (!hosts.alive().contains(id)) return Shown::lost;
  if (reattaching.contains(id)) return Shown::reattaching;
  if (hosts.draining().contains(id)) return Shown::draining;
  return hosts.starting().contains(id) ? Shown::starting : Shown::up;
}

client::CheckRow row_of_lost(const Hosts::Record& node, const Hosts::Loss& loss) {
  constexpr std::array steps{"name", "login", "daemon", "connection"};
  const auto step = static_cast<std::size_t>(loss.step.value_or(LaunchStep::daemon));
  return {{}, steps.at(step), without_name(loss.why.cause(), node.host.name), loss.why.remedy()};
}

/// The results by their encoding, with the hosts that had each.
using Findings = std::map<Bytes, IdSet>;

client::CheckReport tabulate(const Hosts& hosts, Findings findings, const IdSet& silent) {
  const client::CheckRow no_answer{{}, "daemon", "it has stopped answering", "check the host's load and network"};
  if (!silent.empty()) findings[encode(no_answer)] = silent;
  for (const DaemonId id : hosts.listed()) {
    const Hosts::Record& node = hosts.records()[id];
    if (node.loss) findings[encode(row_of_lost(node, *node.loss))].insert(id);
  }
  client::CheckReport report;
  for (const auto& [row, daemons] : findings) {
    auto& shown = report.rows.emplace_back(decode<client::CheckRow>(row));
    shown.hosts = hosts.names_of(daemons);
    if (const auto& loss = hosts.records()[daemons[0]].loss; loss && daemons.size() == 1)
      shown.detail = loss->why.cause();
  }
  return report;
}

protocol::TellUnused question_about_components(Dvm& dvm) {
  auto wanted = wanted_on_hosts(dvm, dvm.registry);
  std::ranges::move(mca::wanted_components(dvm.registry, mca::Reach::hooks), std::back_inserter(wanted));
  return {std::move(wanted)};
}

/// Asks each host what it finds, and then sends a large message to those that have answered.
class PreflightSurvey final : public Interface {
 public:
  PreflightSurvey(Dvm& dvm, const protocol::Preflight& question, std::function<void(client::CheckReport)> done)
      : dvm_(dvm),
        done_(std::move(done)),
        warnings_(mca::unused_on_head(dvm.registry, mca::Reach::head)),
        unused_(dvm, dvm.hosts.listed(), question_about_components(dvm),
                [this](const std::string& words) { warnings_.push_back(words); }) {
    auto fold = [](Findings& findings, const IdSet& who, const client::CheckRow& row) {
      findings[encode(row)].insert(who);
    };
    asking_ = std::make_unique<Survey<Findings, client::CheckRow>>(dvm, dvm.hosts.listed(), question, Findings{}, fold,
                                                                   std::bind_front(&PreflightSurvey::echo, this),
                                                                   time_to_check);
  }

 private:
  void echo(Findings findings, const IdSet& silent) {
    IdSet answering;
    for (const auto& finding : findings) answering.insert(finding.second);
    auto on_complete = [this, findings = std::move(findings), silent]() mutable {
      const IdSet& blocked = echo_->awaited();
      for (auto& finding : findings) finding.second.erase(blocked);
      std::erase_if(findings, [](const auto& finding) { return finding.second.empty(); });
      const client::CheckRow row{{},
                                 "connection",
                                 "small messages pass, but a large one does not",
                                 "check that all hosts and switches on the way agree on the MTU"};
      if (!blocked.empty()) findings[encode(row)] = blocked;
      finish(std::move(findings), silent);
    };
    echo_ = dvm_.inquiries.ask(answering, protocol::Echo{Bytes(echo_size, '.')}, {std::move(on_complete)});
    echo_->limit_to(time_to_check);
  }

  void finish(Findings findings, const IdSet& silent) {
    // The head needs the required hooks even if it runs no rank.
    if (!dvm_.hosts.listed().contains(protocol::head_id)) {
      if (const auto row = check_components(dvm_.registry, {})) findings[encode(*row)].insert(protocol::head_id);
    }
    unused_.conclude();
    client::CheckReport report = tabulate(dvm_.hosts, std::move(findings), silent);
    report.warnings = std::move(warnings_);
    std::exchange(done_, {})(std::move(report));
  }

  Dvm& dvm_;
  std::function<void(client::CheckReport)> done_;
  std::vector<std::string> warnings_;
  UnusedComponents unused_;
  Handle asking_;
  std::unique_ptr<Inquiry> echo_;
};

using RankFilter = bool (*)(const client::RankRow&);

bool is_alive(const client::RankRow& rank) { return !rank.has_exited(); }
bool is_outside_fence(const client::RankRow& rank) { return !rank.has_exited() && !rank.is_fencing(); }

std::string ranks_and_hosts(const std::vector<client::RankRow>& rows, RankFilter is_wanted, const std::string& whose) {
  IdSet ranks;
  std::vector<std::string> names;
  for (const auto& row : rows) {
    if (!is_wanted(row)) continue;
    ranks.insert(row.rank);
    if (names.empty() || names.back() != row.host) names.push_back(row.host);
  }
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  HostList hosts;
  for (const auto& name : names) hosts.push_back(name);
  return ranks.empty() ? "" : concat(wording::ranks(ranks), whose, " on ", hosts.to_string());
}

std::string ranks_and_hosts(const RankSurvey& survey, JobId first_job, RankFilter is_wanted) {
  constexpr std::size_t most_jobs = 8;
  std::vector<std::string> jobs;
  for (const auto& [job, rows] : survey.jobs) {
    auto some = ranks_and_hosts(rows, is_wanted, job == first_job ? "" : concat(" of spawned job ", job));
    if (!some.empty()) jobs.push_back(std::move(some));
  }
  const std::string rest = jobs.size() > most_jobs ? concat(", and ", jobs.size() - most_jobs, " more jobs") : "";
  jobs.resize(std::min(jobs.size(), most_jobs));
  return join(jobs, ", and ") + rest;
}

}  // namespace

Handle survey_ranks(Dvm& dvm, const IdSet& daemons, const IdSet& jobs, std::function<void(RankSurvey)> done) {
  auto fold = [](RankSurvey& survey, const IdSet& /*who*/, std::vector<protocol::JobRanks> answer) {
    for (auto& job : answer) std::ranges::move(job.ranks, std::back_inserter(survey.jobs[job.job]));
  };
  auto finish = [done = std::move(done)](RankSurvey survey, const IdSet& silent) {
    for (auto& job : survey.jobs) std::ranges::sort(job.second, {}, &client::RankRow::rank);
    survey.silent = silent;
    done(std::move(survey));
  };
  return std::make_unique<Survey<RankSurvey, std::vector<protocol::JobRanks>>>(dvm, daemons, protocol::TellRanks{jobs},
                                                                               RankSurvey{}, fold, finish);
}

Handle survey_times(Dvm& dvm, const IdSet& daemons, JobId job, client::Period placing,
                    std::function<void(std::vector<client::Stage>)> done) {
  using Stages = std::vector<client::Stage>;
  using HostStages = std::vector<protocol::HostStage>;
  auto fold = [&dvm](Stages& stages, const IdSet& who, const HostStages& answer) {
    for (const auto& stage : answer) {
      // A standing daemon's start is no part of this job's.
      const bool is_startup = stage.name == "login" || stage.name == "handshake";
      if (!is_startup || !dvm.standing) widen(stages, stage, dvm.hosts.records()[who[0]].host.name);
    }
  };
  auto finish = [done = std::move(done)](Stages stages, const IdSet& /*silent*/) {
    std::ranges::stable_sort(stages, {}, [](const client::Stage& stage) { return stage.whole.start; });
    done(std::move(stages));
  };
  const Stages on_head{{"placement", placing, dvm.hosts.records().front().host.name, placing}};
  return std::make_unique<Survey<Stages, HostStages>>(dvm, daemons, protocol::TellTimes{job}, on_head, fold, finish);
}

Handle survey_hosts(Dvm& dvm, client::ListHosts::Ask ask, std::function<void(client::HostTable)> done) {
  using Statuses = std::map<DaemonId, protocol::HostStatus>;
  auto fold = [](Statuses& statuses, const IdSet& who, protocol::HostStatus status) {
    for (const DaemonId id : who) statuses[id] = status;
  };
  auto finish = [&hosts = dvm.hosts, done = std::move(done)](Statuses statuses, IdSet silent) {
    client::HostTable table;
    const IdSet reattaching = hosts.reattaching();
    for (const DaemonId id : hosts.listed()) {
      const Hosts::Record& node = hosts.records()[id];
      const placement::Node* in_pool = hosts.pool().find(id);
      table.hosts.push_back({node.host.name, state_of(hosts, reattaching, id), hosts.pool().slots(id),
                             hosts.pool().busy_slots(id), node.cores, statuses[id].pid,
                             node.loss ? node.loss->why.cause() : "", statuses[id].gpus,
                             in_pool != nullptr ? in_pool->gpus.gpus().size() : 0});
    }
    silent.erase(hosts.starting());
    table.silent = hosts.names_of(silent);
    done(std::move(table));
  };
  protocol::TellStatus question;
  if (ask == client::ListHosts::Ask::gpus) question.devices = dvm.hosts.inventory().question_about_devices();
  const IdSet asked = ask == client::ListHosts::Ask::nothing ? IdSet() : dvm.hosts.listed();
  return std::make_unique<Survey<Statuses, protocol::HostStatus>>(dvm, asked, question, Statuses{}, fold, finish);
}

Handle survey_preflight(Dvm& dvm, const std::string& directory, std::function<void(client::CheckReport)> done) {
  const Hosts& hosts = dvm.hosts;
  std::uint32_t most_slots = 0;
  for (const DaemonId id : hosts.listed()) most_slots = std::max(most_slots, hosts.records()[id].host.slots);
  const protocol::Preflight question{directory, most_slots, dvm.registry.parameters().list(parameter::required_hooks)};
  return std::make_unique<PreflightSurvey>(dvm, question, std::move(done));
}

Error timeout_error(const Dvm& dvm, Duration limit, JobId first_job, const RankSurvey& survey) {
  std::string cause = concat("the job timed out after ", wording::seconds(limit));
  const auto running = ranks_and_hosts(survey, first_job, is_alive);
  if (!running.empty()) cause += concat("; still running: ", running);
  const auto absent = ranks_and_hosts(survey, first_job, is_outside_fence);
  if (!absent.empty() && absent != running) cause += concat("; had not joined the open fence: ", absent);
  const IdSet& silent = survey.silent;
  std::vector<client::RankRow> ranks;
  for (const auto& [job, rows] : survey.jobs) {
    std::ranges::copy_if(rows, std::back_inserter(ranks),
                         [](const auto& row) { return !row.awaited_path.empty() || !row.awaited_hook.empty(); });
  }
  const auto stalled = std::ranges::find_if(ranks, [](const auto& row) { return !row.awaited_path.empty(); });
  if (stalled != ranks.end())
    cause += concat("; ", stalled->host, " still waits for ", in_quotes(stalled->awaited_path));
  const auto unprepared = std::ranges::find_if(ranks, [](const auto& row) { return !row.awaited_hook.empty(); });
  if (unprepared != ranks.end())
    cause += concat("; ", unprepared->host, " is still being prepared by the jobhook ", unprepared->awaited_hook);
  if (!silent.empty()) cause += concat("; no answer from ", dvm.hosts.names_of(silent).to_string());
  const std::string for_agent = silent.empty() ? "" : dvm.machine.awaited_by_agent();
  if (!for_agent.empty()) cause += concat("; the launch agent still waits for ", in_quotes(for_agent));
  const bool names_path = stalled != ranks.end() || !for_agent.empty();
  return Error(cause,
               names_path ? "check that path's file server" : "raise --timeout, or look at what these were doing",
               status::timeout);
}

}  // namespace muster::head
