// A scenario and its history, for a person to read.
#include <array>

#include "runtime/cli/output/state_names.hpp"
#include "runtime/protocol/wording.hpp"
#include "test/sim/search/search.hpp"

namespace muster::sim {

namespace {

/// To the microsecond, since a message takes only fifty.
std::string seconds(Duration time) {
  constexpr std::int64_t million = 1'000'000;
  return concat(time.count() / million, '.', concat(million + time.count() % million).substr(1), " s");
}

std::string describe(const Fault& fault) {
  constexpr std::array kinds{"reset", "outage", "freeze", "kill"};
  constexpr std::array arrows{" <-> ", " -> ", " <- "};
  std::string text = concat(seconds(fault.at), ": ", kinds.at(static_cast<std::size_t>(fault.kind)), ' ',
                            Cluster::host_name(fault.host));
  if (fault.kind == Fault::Kind::reset || fault.kind == Fault::Kind::outage)
    text += concat(arrows.at(static_cast<std::size_t>(fault.direction)),
                   fault.peer ? Cluster::host_name(*fault.peer) : "all");
  if (fault.kind == Fault::Kind::outage || fault.kind == Fault::Kind::freeze)
    text += fault.length == for_good ? " for good" : concat(" until ", seconds(fault.at + fault.length));
  return text;
}

std::string describe(const Round& round) {
  const std::array<std::string, 10> kinds{"fence",
                                          "barrier",
                                          concat("print ", round.lines),
                                          concat("input ", round.lines),
                                          concat("names by rank ", round.rank),
                                          "fetch",
                                          concat("spawn by rank ", round.rank, " on ", Cluster::host_name(round.host)),
                                          concat("signal to rank ", round.rank),
                                          "signal to all ranks",
                                          "forwarded signal"};
  return concat(seconds(round.at), ": ", kinds.at(static_cast<std::size_t>(round.kind)));
}

std::string describe(const Workload& job) {
  std::string text = concat("job ", job.number, " at ", seconds(job.submitted), " on ", job.host_option(),
                            job.is_witness ? ", sleeps for good" : "", job.keep_going ? ", keeps going" : "",
                            job.all_read_input ? ", input to all" : "");
  if (job.quitter) text += concat(", rank ", *job.quitter, " exits with ", Workload::quitters_status);
  if (job.max_restarts > 0)
    text +=
        concat(" in ", job.quits, " attempts, with ", job.max_restarts, " restarts and ", job.spares.size(), " spares");
  for (const Round& round : job.rounds) text += concat("\n    ", describe(round));
  return text;
}

std::string describe(const Outcome& outcome) {
  std::string text;
  for (const Outcome& attempt : outcome.earlier) text += describe(attempt) + "\n    then ";
  if (outcome.started) text += concat("started at ", seconds(*outcome.started), " with id ", outcome.job, ", ");
  if (outcome.finished)
    return concat(text, "status ", outcome.status(), " at ", seconds(outcome.finished_at), ' ', outcome.message());
  IdSet waiting;
  for (const auto& [rank, record] : outcome.ranks)
    if (!record.completed) waiting.insert(rank);
  return concat(text, "never finished", waiting.empty() ? "" : "; not completed: " + wording::ranks(waiting));
}

std::string shape_of(const Scenario& scenario) {
  const Blueprint& blueprint = scenario.blueprint;
  std::string text = concat(
      blueprint.hosts, " hosts of ", blueprint.slots, " slots", blueprint.head_has_slots ? " and the head's" : "",
      blueprint.standing ? ", standing" : ", private", blueprint.flat_launch ? ", flat launch" : ", tree launch",
      ", logins up to ", seconds(blueprint.login_time), ", rank starts up to ", seconds(blueprint.rank_start), "\n ");
  for (const auto& [name, value] : blueprint.parameters) text += concat(' ', name, '=', value);
  text += "\n  parents:";
  for (HostNumber host = 1; host <= blueprint.hosts; ++host)
    text += concat(' ', Cluster::host_name(host), '<', Cluster::host_name(scenario.parent_of(host)));
  return text;
}

}  // namespace

std::string account_of(const Scenario& scenario) {
  std::string text = concat("seed ", scenario.seed, ": ", shape_of(scenario), '\n');
  for (const Workload& job : scenario.jobs) text += concat("  ", describe(job), '\n');
  for (const Leave& leave : scenario.leaves) {
    text += concat("  drain at ", seconds(leave.drained), " under ", describe(leave.before), '\n');
    if (leave.grown)
      text += concat(leave.is_hasty ? "  hasty" : " ", " grow at ", seconds(*leave.grown), " for ",
                     describe(leave.after), '\n');
  }
  for (const Fault& fault : scenario.faults) text += concat("  fault at ", describe(fault), '\n');
  if (scenario.early_stop) text += concat("  stop at ", seconds(*scenario.early_stop), '\n');
  for (const Fault& fault : scenario.faults_at_stop) text += concat("  fault at the stop + ", describe(fault), '\n');
  if (const IdSet at_risk = scenario.may_be_lost(); !at_risk.empty())
    text += concat("  may be lost: ", wording::numbered("host", at_risk), '\n');
  return text;
}

std::string account_of(const History& history) {
  std::string text = concat("what happened:\n  launch: ", describe(history.launch), '\n');
  for (std::size_t job = 0; job < history.jobs.size(); ++job)
    text += concat("  job ", job, ": ", describe(history.jobs[job]), '\n');
  for (const auto& [before, drain, grow, after] : history.leaves) {
    text += concat("  before a drain: ", describe(before), "\n    the drain: ", describe(drain), '\n');
    if (grow) text += concat("    the grow: ", describe(*grow), '\n');
    if (after) text += concat("    after it: ", describe(*after), '\n');
  }
  for (const auto& row : history.census.value_or(protocol::client::HostTable()).hosts)
    if (row.state != protocol::client::HostRow::State::up)
      text += concat("  ", row.name, " is ", cli::name_of(row.state), ": ", row.note, '\n');
  text += concat("  the stop began at ", seconds(history.stop_began), '\n');
  return history.log.empty() ? text : concat(text, "the log:\n", history.log);
}

}  // namespace muster::sim
