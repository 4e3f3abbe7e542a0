// The oracle: holds a history to what the runtime promises. T stands for runtime_host_timeout.
#include <csignal>

#include "framework/toolbox/host_pattern.hpp"
#include "runtime/cli/output/state_names.hpp"
#include "runtime/protocol/wording.hpp"
#include "test/sim/search/search.hpp"

namespace muster::sim {

namespace {

using namespace std::chrono_literals;

void require(bool holds, const char* invariant, const auto&... detail) {
  if (!holds) throw Violation{invariant, concat(detail...)};
}

HostNumber number_of(const std::string& host) {
  return host == Cluster::host_name(0) ? 0 : static_cast<HostNumber>(std::stoul(host.substr(1)));
}

/// The workers that a message names, as n4 or as n[2-3,7].
IdSet workers_in(std::string_view message) {
  IdSet hosts;
  for (auto at = message.find('n'); at != std::string_view::npos; at = message.find('n', at + 1)) {
    const auto rest = message.substr(at);
    const auto end = rest.starts_with("n[") ? rest.find(']') + 1 : rest.find_first_not_of("0123456789", 1);
    if (rest.substr(0, end).size() < 2) continue;
    for (const auto& name : HostPattern(rest.substr(0, end)).expand()) hosts.insert(number_of(name));
  }
  return hosts;
}

IdSet spawn_targets(const Workload& job) {
  IdSet hosts;
  for (const Round& round : job.rounds)
    if (round.kind == Round::Kind::spawn) hosts.insert(round.host);
  return hosts;
}

class Judge {
 public:
  Judge(const Scenario& scenario, const History& history) : scenario_(scenario), history_(history) {
    if (!history.census) return;
    lost_ = {};
    for (const auto& row : history.census->hosts)
      if (row.state == protocol::client::HostRow::State::lost) lost_.insert(number_of(row.name));
    // A drain takes a lost host off the list.
    for (const Leave& leave : scenario.leaves)
      if (at_risk_.contains(leave.host)) lost_.insert(leave.host);
  }

  void judge() const {
    require(!history_.exception, "exception", history_.exception.value_or(""));
    judge_launch();
    if (history_.census && !history_.launch.failure) judge_losses(*history_.census);
    for (const Workload& job : scenario_.jobs) judge_job(job, history_.jobs.at(job.number));
    for (std::size_t index = 0; index < scenario_.leaves.size(); ++index)
      judge_leave(scenario_.leaves[index], history_.leaves.at(index));
    if (history_.census && !history_.launch.failure) judge_idleness(*history_.census);
    require(history_.census || scenario_.early_stop, "hang", "the head did not list its hosts");
    require(history_.stopped, "hang", "the DVM did not stop");
    require(history_.leftovers.empty(), "leftover", "after the stop, a daemon or a rank is left on ",
            wording::numbered("host", history_.leftovers));
    if (history_.heads_peers) judge_shape(*history_.heads_peers);
  }

 private:
  // ---- Hosts

  void judge_launch() const {
    const Outcome& launch = history_.launch;
    require(launch.finished || scenario_.early_stop, "hang", "the launch did not end");
    if (!launch.failure || was_stopped(launch)) return;
    require(!(workers_in(launch.message()) & at_risk_).empty(), "bystander", "the launch failed: ", launch.message());
    require(launch.status() == status::failure, "status", "the launch failed with status ", launch.status());
  }

  void judge_losses(const protocol::client::HostTable& census) const {
    for (const auto& row : census.hosts)
      require(row.state != protocol::client::HostRow::State::lost || at_risk_.contains(number_of(row.name)),
              "bystander", row.name, " was lost: ", row.note);
  }

  void judge_idleness(const protocol::client::HostTable& census) const {
    for (const auto& row : census.hosts) {
      require(row.busy_slots == 0, "slots", row.name, " has busy slots when all jobs have finished");
      if (at_risk_.contains(number_of(row.name))) continue;
      require(row.state == protocol::client::HostRow::State::up, "bystander", row.name, " is still ",
              cli::name_of(row.state));
      require(!history_.had_ranks.contains(number_of(row.name)), "leftover", "a rank on ", row.name,
              " has outlived its job");
    }
  }

  void judge_shape(std::vector<std::string> peers) const {
    // The fences of ranks on the head's host open further links.
    if (std::ranges::any_of(scenario_.jobs, [](const Workload& job) { return job.hosts.at(0) == 0; })) return;
    std::vector<std::string> children;
    for (HostNumber host = 1; host <= scenario_.blueprint.hosts; ++host)
      if (scenario_.parent_of(host) == 0) children.push_back(Cluster::host_name(host));
    std::ranges::sort(peers, {}, number_of);
    require(peers == children, "shape", "the head has connections to ", join(peers, ","), ", not to ",
            join(children, ","));
  }

  void judge_leave(const Leave& leave, const History::OfLeave& seen) const {
    const std::string name = Cluster::host_name(leave.host);
    judge_job(leave.before, seen.before);
    if (seen.after && seen.after->job != 0) judge_job(leave.after, *seen.after);
    if (!history_.census || history_.launch.failure) return;
    require(seen.drain.finished, "hang", "the drain of ", name, " did not end");
    require(!leave.grown || (seen.grow && seen.grow->finished), "hang", "the return of ", name, " did not end");
    if (at_risk_.contains(leave.host)) return;
    require(!seen.drain.failure || (leave.is_hasty && seen.drain.message().ends_with("called the drain off")), "drain",
            "the drain of ", name, " failed: ", seen.drain.message());
    require(!seen.grow || (seen.after && seen.after->finished && !seen.after->failure), "grow", name,
            " came back, but ran no job");
    const auto rows = std::ranges::count(history_.census->hosts, name, &protocol::client::HostRow::name);
    require(rows == (leave.grown ? 1 : 0), "drain", name, " is listed ", rows, " times");
    require(leave.grown || !history_.had_daemons.contains(leave.host), "leftover", name,
            " was drained, but has a daemon");
  }

  /// By when the host must have been reported lost. Another fault may hold the news up.
  Duration deadline_for(const Fault& fatal) const {
    const Duration timeout = scenario_.host_timeout;
    const Duration prompt = fatal.at + (fatal.kind == Fault::Kind::kill ? 2s : timeout * 5 / 4);
    const bool is_disturbed = std::ranges::any_of(scenario_.faults, [&](const Fault& other) {
      const Duration healed = other.at + other.length + scenario_.calm();
      return &other != &fatal && other.kind != Fault::Kind::reset && other.at <= prompt && healed >= fatal.at;
    });
    // A host that dies while its parent leaves is missed only when it does not reattach.
    for (HostNumber above = fatal.host; above != 0; above = scenario_.parent_of(above))
      if (std::ranges::count(scenario_.leaves, above, &Leave::host) > 0)
        return scenario_.end_of_faults() + timeout * 7 / 2;
    return is_disturbed ? std::max(prompt, scenario_.end_of_faults() + timeout * 5 / 2) : prompt;
  }

  void judge_detection(HostNumber host, const Outcome& witness) const {
    const auto fatal = std::ranges::find_if(
        scenario_.faults, [host](const Fault& fault) { return fault.host == host && fault.is_fatal(); });
    if (!history_.launch.finished || history_.launch.finished_at >= fatal->at) return;
    const Duration deadline = deadline_for(*fatal);
    if (scenario_.early_stop && *scenario_.early_stop <= deadline) return;
    require(witness.finished_at <= deadline, "detection", Cluster::host_name(host), " was reported lost only after ",
            wording::seconds(witness.finished_at - fatal->at));
  }

  // ---- Jobs

  void judge_job(const Workload& job, const Outcome& outcome) const {
    const auto name = concat("job ", job.number);
    const bool succeeded = outcome.finished && !outcome.failure;
    judge_ranks(name, job, outcome, succeeded);
    for (const Outcome& child : outcome.spawned)
      judge_ranks("a child of " + name, Workload::spawned_on(0), child, succeeded);
    judge_count("request", name + " has spawned", outcome.spawned.size(), job.count(Round::Kind::spawn), succeeded);
    // The job's end may overtake the last receipts. What the ranks have read shows in their output.
    judge_count("input", name + " has taken input", outcome.input_taken, job.input().size(), false);
    if (!outcome.finished) explain_hang(name, job, outcome);
    require(has_right_status(job, outcome), "status", name, " ended with ", outcome.status(), ": ", outcome.message());
    if (job.is_witness) judge_detection(job.hosts.at(0), outcome);
    judge_restarts(name, job, outcome);
  }

  void judge_restarts(const std::string& name, const Workload& job, const Outcome& last) const {
    judge_count("restart", name + " has restarted", last.earlier.size(), job.max_restarts, false);
    for (auto attempt = last.earlier.begin(); attempt != last.earlier.end(); ++attempt) {
      judge_ranks("an attempt of " + name, job, *attempt, false);
      require(attempt->status() == Workload::quitters_status || is_due_to_lost_host(job, *attempt), "restart", name,
              " has restarted after: ", attempt->message());
      judge_moves(name, *attempt, std::next(attempt) != last.earlier.end() ? *std::next(attempt) : last);
    }
    if (!last.failure || !last.started || last.earlier.size() == job.max_restarts || was_stopped(last)) return;
    require(lacks_spare(last), "restart", name, " has not restarted after: ", last.message());
    // With room on every host, only a spare that is lost or has been used up is of no help.
    IdSet used = at_risk_;
    for (const Outcome& attempt : last.earlier)
      for (const auto& move : attempt.replaced) used.insert(number_of(move.spare));
    const auto is_unused = [&](HostNumber spare) { return !used.contains(spare); };
    const auto is_lost = [&](HostNumber host) { return lost_.contains(host); };
    const bool had_enough = std::ranges::count_if(job.spares, is_unused) >=
                            std::ranges::count_if(job.hosts, is_lost) + std::ssize(last.earlier);
    require(!had_enough || scenario_.blueprint.slots < job.size() + 8, "restart", name, " has passed over a spare");
  }

  /// A rank stays on its host, unless that was replaced for a reason.
  void judge_moves(const std::string& name, const Outcome& attempt, const Outcome& next) const {
    for (const auto& move : attempt.replaced)
      require(!move.was_lost || lost_.contains(number_of(move.host)), "restart", name, " took ", move.host,
              " for lost");
    for (const auto& [rank, before] : attempt.ranks) {
      if (before.starts == 0 || !next.ranks.contains(rank) || next.ranks.at(rank).starts == 0) continue;
      const auto move = std::ranges::find(attempt.replaced, before.host, &protocol::client::Replacement::host);
      require(next.ranks.at(rank).host == (move != attempt.replaced.end() ? move->spare : before.host), "restart",
              "rank ", rank, " of ", name, " has moved from ", before.host, " to ", next.ranks.at(rank).host);
    }
  }

  bool lacks_spare(const Outcome& outcome) const {
    const auto words = outcome.message().find("no spare host");
    return words != std::string::npos && !(workers_in(outcome.message().substr(words)) & lost_).empty();
  }

  /// Nothing happens too often, and in a job that has succeeded nothing too seldom.
  static void judge_count(const char* invariant, const std::string& what, std::uint64_t count, std::uint64_t expected,
                          bool succeeded) {
    require(succeeded ? count == expected : count <= expected, invariant, what, ": ", count, ", not ", expected);
  }

  static void judge_ranks(const std::string& name, const Workload& job, const Outcome& outcome, bool succeeded) {
    for (Rank rank = 0; rank < job.size(); ++rank) {
      const auto who = concat("rank ", rank, " of ", name);
      RankRecord record = outcome.ranks.contains(rank) ? outcome.ranks.at(rank) : RankRecord();
      require(record.completed || !succeeded, "status", name, " has succeeded, but its rank ", rank, " did not end");
      judge_count("request", who + " was started", record.starts, 1, succeeded);
      judge_count("request", who + " was fetched from", record.fetches, job.count(Round::Kind::fetch), succeeded);
      judge_count("signal", who + " was signalled", record.signals[job.signal()], job.signals_to(rank), succeeded);

      const BytesView output = outcome.output.contains(rank) ? outcome.output.at(rank) : BytesView();
      const Bytes expected = job.output_of(rank);
      judge_count("output", who + " has written bytes", output.size(), expected.size(), succeeded);
      require(expected.starts_with(output), "output", who, " has garbled output");
    }
  }

  /// A rank waits for its signals, so one that is lost shows as a hang.
  [[noreturn]] static void explain_hang(const std::string& name, const Workload& job, const Outcome& outcome) {
    for (auto [rank, record] : outcome.ranks) {
      require(record.completed || record.signals[job.signal()] == job.signals_to(rank), "signal", "rank ", rank, " of ",
              name, " has missed a signal, and the job did not finish");
    }
    throw Violation{"hang", name + " did not finish"};
  }

  bool was_stopped(const Outcome& outcome) const {
    return scenario_.early_stop && outcome.status() == status::signalled + SIGTERM;
  }

  bool has_right_status(const Workload& job, const Outcome& outcome) const {
    if (outcome.status() == job.status() && !job.is_witness) return true;
    if (was_stopped(outcome) || lacks_spare(outcome)) return true;
    if (history_.launch.failure && outcome.message().starts_with(history_.launch.message())) return true;
    return is_due_to_lost_host(job, outcome);
  }

  bool is_due_to_lost_host(const Workload& job, const Outcome& outcome) const {
    IdSet hosts = spawn_targets(job);
    if (outcome.status() == failed_request) return !(hosts & lost_).empty();
    // A host whose ranks have all ended fails no job, but it may take the last steps of their last fence with it.
    if (outcome.status() == failed_fence) return has_completed_on_lost_host(outcome);
    if (!outcome.started && outcome.message() == "all hosts were lost")
      return lost_.size() == scenario_.blueprint.hosts;
    for (const HostNumber host : job.hosts) hosts.insert(host);
    for (const HostNumber host : job.spares) hosts.insert(host);
    if ((workers_in(outcome.message()) & hosts & lost_).empty()) return false;
    if (outcome.started) return outcome.status() == status::failure;
    return (outcome.status() == status::failure || outcome.status() == status::usage) &&
           outcome.message().find("lost") != std::string::npos;
  }

  bool has_completed_on_lost_host(const Outcome& outcome) const {
    return std::ranges::any_of(outcome.ranks, [this](const auto& rank) {
      return rank.second.completed && lost_.contains(number_of(rank.second.host));
    });
  }

  const Scenario& scenario_;
  const History& history_;
  const IdSet at_risk_ = scenario_.may_be_lost();
  /// The hosts that were lost; without a census, those that may have been.
  IdSet lost_ = at_risk_;
};

}  // namespace

std::optional<Violation> judge(const Scenario& scenario, const History& history) {
  try {
    Judge(scenario, history).judge();
    return std::nullopt;
  } catch (const Violation& violation) {
    return violation;
  }
}

}  // namespace muster::sim
