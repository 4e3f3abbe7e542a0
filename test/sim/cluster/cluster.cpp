#include "test/sim/cluster/cluster.hpp"

#include "framework/os/installation.hpp"
#include "runtime/parsing/request.hpp"

namespace muster::sim {

namespace client = protocol::client;

namespace {

constexpr Duration patience = std::chrono::hours(1);

/// The client's events all go to its EventSink.
class UnusedConnection final : public Connection {
 public:
  void start(Handlers /*handlers*/) override {}
  void send(Bytes /*head*/, Buffer /*body*/) override {}
  std::size_t backlog() const override { return 0; }
  std::uint64_t bytes_received() const override { return 0; }
  void limit_messages(std::size_t /*bytes*/) override {}
};

mca::Settings settings_for(const Blueprint& blueprint) {
  mca::Settings settings;
  settings.add({"transport", "virtual"});
  for (const char* framework : {"plm", "odls", "pmi"}) settings.add({framework, "simulated"});
  for (const auto& [name, value] : blueprint.parameters) settings.add({name, value});
  return settings;
}

}  // namespace

Cluster::Cluster(std::uint64_t seed, const Blueprint& blueprint, const std::function<void(Cluster&)>& on_built)
    : network(seed, blueprint.model),
      rank_start(blueprint.rank_start),
      flat_launch(blueprint.flat_launch),
      login_time_(blueprint.login_time),
      blocking_time_(blueprint.blocking_time),
      catalog_((mca::preload_components(), Installation{}), {}, {}) {
  for (const auto* component : {&Network::transport, &simulated_plm, &simulated_odls, &simulated_pmi}) {
    catalog_.add(*component);
  }
  head::Setup setup{.program = "muster", .standing = blueprint.standing, .min_hosts = blueprint.min_hosts};
  for (std::uint32_t number = 0; number <= blueprint.hosts; ++number) {
    const std::string name = host_name(number);
    computers_[name] = std::make_unique<Computer>(*this, network.node(name), blueprint.slots);
    if (number > 0 || blueprint.head_has_slots) setup.hosts.push_back(as_listed(number, blueprint.slots));
  }
  // In a turn of the head's loop, so that benchmarks count its time and memory as the head's.
  head().node.post([&] { start_head(settings_for(blueprint), std::move(setup)); });
  if (on_built) on_built(*this);
  time().run_until([this] { return head_ != nullptr; });
}

void Cluster::start_head(mca::Settings settings, head::Setup setup) {
  heads_registry_ = &head().boot(std::move(settings));
  head_ =
      std::make_unique<head::Head>(*heads_registry_, head().machine(), std::move(setup), [this] { stopped_ = true; });
  ask_ = head_->attach(std::make_unique<UnusedConnection>(), this);
  ask(client::Hello{version()});
}

Cluster::~Cluster() = default;

std::string Cluster::install(Script script) {
  return scripts_.emplace(concat("program", scripts_.size()), std::move(script)).first->first;
}

Outcome& Cluster::submit(Script script, const parsing::PlacementOptions& options, client::Submit request) {
  request.spec.programs = {{{install(std::move(script))}, {}, "/"}};
  request.placement = parsing::make_request(*heads_registry_, {options});
  return this->request(std::move(request));
}

const Outcome& Cluster::finish(const Outcome& outcome) {
  CHECK(time().run_until([&] { return outcome.finished; }, patience));
  return outcome;
}

void Cluster::await_hosts() { CHECK_EQUAL(finish(request(client::AwaitHosts{})).message(), ""); }

bool Cluster::present(const client::Event& event, Payload payload) {
  if (const auto* output = std::get_if<protocol::Output>(&event)) {
    Outcome& outcome = *jobs_.at(output->job);
    CHECK(!outcome.finished && !outcomes_.at(outcome.ticket).finished);
    if (!payload.empty()) outcome.output[output->rank] += payload.bytes().view();
    if (output->wants_credit) owed_.push_back({output->job, output->daemon, output->block});
    give_credit();
  } else if (const auto* started = std::get_if<client::Started>(&event)) {
    job_started(*started);
  } else if (const auto* restarting = std::get_if<client::Restarting>(&event)) {
    job_restarts(*restarting);
  } else if (const auto* finished = std::get_if<client::Finished>(&event)) {
    Outcome& outcome = outcomes_.at(finished->ticket);
    CHECK(!std::exchange(outcome.finished, true));
    outcome.failure = finished->failure;
    outcome.has_lost_host = finished->has_lost_host;
    outcome.finished_at = time().now();
    if (outcome.on_finished) head().node.post(std::exchange(outcome.on_finished, {}));
  } else if (const auto* failed = std::get_if<client::RankFailed>(&event)) {
    outcomes_.at(failed->ticket).survived.push_back(failed->why);
  } else if (const auto* taken = std::get_if<client::InputTaken>(&event)) {
    outcomes_.at(taken->ticket).input_taken += taken->bytes;
  } else if (const auto* timing = std::get_if<client::Timing>(&event)) {
    for (const auto& stage : timing->stages) outcomes_.at(timing->ticket).stages[stage.name] = stage;
  } else if (const auto* table = std::get_if<client::HostTable>(&event)) {
    host_table = *table;
  } else if (const auto* stacks = std::get_if<client::Stacks>(&event)) {
    stack_reports.push_back(*stacks);
  } else if (const auto* notice = std::get_if<client::Notice>(&event)) {
    log += notice->line + '\n';
  }
  return true;
}

void Cluster::job_started(const client::Started& started) {
  Outcome& submission = outcomes_.at(started.ticket);
  Outcome& outcome = submission.started ? submission.spawned.emplace_back(Outcome{started.ticket}) : submission;
  outcome.job = started.job;
  outcome.started = time().now();
  jobs_[started.job] = &outcome;
  if (outcome.on_started) head().node.post(std::exchange(outcome.on_started, {}));
}

void Cluster::job_restarts(const client::Restarting& restarting) {
  Outcome& outcome = outcomes_.at(restarting.ticket);
  CHECK_EQUAL(restarting.count, outcome.earlier.size() + 1);
  jobs_[outcome.job] = &outcome.earlier.emplace_back(Outcome{.ticket = outcome.ticket,
                                                             .job = outcome.job,
                                                             .started = std::exchange(outcome.started, std::nullopt),
                                                             .finished = true,
                                                             .finished_at = time().now(),
                                                             .failure = restarting.why,
                                                             .output = std::exchange(outcome.output, {}),
                                                             .ranks = std::exchange(outcome.ranks, {}),
                                                             .spawned = std::exchange(outcome.spawned, {}),
                                                             .replaced = restarting.replaced});
}

void Cluster::stall_reader(bool stalled) {
  reader_stalled_ = stalled;
  give_credit();
}

void Cluster::give_credit() {
  if (reader_stalled_ || owed_.empty()) return;
  head().node.post([this, credits = std::exchange(owed_, {})] {
    for (const auto& credit : credits) ask(credit);
  });
}

void Cluster::stop() {
  head_->stop(Error("the test is over"));
  CHECK(time().run_until([this] { return stopped_; }, patience));
  kill_head();
  require_all_gone();
}

void Cluster::kill_head() {
  head().kill();
  head_.reset();
}

void Cluster::require_all_gone() {
  time().run(patience);
  for (const auto& [name, computer] : computers_) {
    const auto left = concat(computer->runs_daemon() ? "a daemon and " : "", computer->live_ranks, " ranks on ", name);
    CHECK_EQUAL(left, concat("0 ranks on ", name));
  }
}

}  // namespace muster::sim
