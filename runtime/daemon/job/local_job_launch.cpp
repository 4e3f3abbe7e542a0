// How a LocalJob starts its ranks.
#include "runtime/daemon/job/local_job.hpp"
#include "runtime/daemon/job/verdict.hpp"

namespace muster::daemon {

namespace {

using Input = protocol::StreamOptions::Input;

/// Between these many launches the loop has a turn, for heartbeats, exits and orders.
constexpr std::uint32_t launches_per_turn = 16;
/// Wide pipes move output faster, but they count against the user's quota of 64 MiB.
constexpr std::size_t largest_busy_pipe = std::size_t{512} << 10;
constexpr std::size_t all_busy_pipes = std::size_t{8} << 20;

}  // namespace

LocalJob::LocalJob(Site& site, protocol::Launch launch, protocol::InquiryId inquiry)
    : site_(site),
      inquiry_(inquiry),
      view_(std::make_shared<const JobView>(std::move(launch.layout), site.overlay.heritage().charter.instance,
                                            site.tree().id())),
      launch_(std::move(launch)),
      parameters_(site.registry, launch_.spec.settings,
                  [&site, job = view_->id()](const std::string& line) {
                    site.tell_head(protocol::LogLine{job, line});
                  }),
      output_(site.tree(), view_->id(), std::max(view_->host_count(), 1U)),
      input_(site.tree()),
      phase_began_(site.overlay.uptime()) {
  const auto programs = view_->program_count();
  const auto host = view_->local_host();
  Reader::require(
      host && launch_.spec.programs.size() == programs && launch_.cpus_per_rank.size() == programs &&
          std::ranges::none_of(launch_.spec.programs, [](const auto& one) { return one.arguments.empty(); }),
      "a launch contradicts itself");
  host_ = view_->host_name(*host);
  local_ranks_ = view_->ranks_on(*host);
  ranks_.reserve(local_ranks_.size());
  for (const Rank rank : local_ranks_) ranks_.push_back({rank});
}

void LocalJob::start() {
  try {
    prepare();
  } catch (const Error& error) {
    fail(error);
  }
  launch_some();
}

void LocalJob::prepare() {
  const bool all_have_input = launch_.spec.streams.input == Input::all_ranks;
  if (auto refusal =
          verdict::on_descriptor_limit(site_.machine.descriptor_limit(), local_ranks_.size(), all_have_input)) {
    throw std::move(*refusal);
  }
  for (const char* framework : {"odls", "pmi", "grpcomm"}) {
    mca::require_included(registry().catalog(), registry().settings(), framework, host_);
  }
  // Before any rank here starts, and not only when that program's turn comes.
  for (std::uint32_t program = 0; program < view_->program_count(); ++program) {
    if ((view_->ranks_of_program(program) & local_ranks_).empty()) continue;
    site_.machine.check_directory(launch_.spec.programs[program].directory);
  }
  odls_ = registry().select<Odls>();
  bind_ranks();
  environment_.emplace(*view_, launch_, site_.registry.services().environment, site_.tree().id() == protocol::head_id,
                       registry().settings().travelling());
  wire_up_ = std::make_unique<WireUp>(site_, *this);
}

void LocalJob::bind_ranks() {
  Hardware& hardware = site_.machine.hardware();
  const auto bindings = view_->layout().map.bindings_on(view_->local_host().value_or(0));
  const bool one_to_a_core = site_.bound_jobs == 0 && hardware.cores().size() == ranks_.size();
  for (std::size_t index = 0; index < ranks_.size(); ++index) {
    const Binding& binding = bindings.at(index);
    if (binding.kind == Binding::Kind::given) ranks_[index].cpus = hardware.cpus_of(binding.pus);
    if (binding.kind == Binding::Kind::by_default && one_to_a_core) ranks_[index].cpus = hardware.cores()[index];
  }
  bound_ = std::ranges::any_of(ranks_, [](const LocalRank& rank) { return !rank.cpus.empty(); });
  if (bound_) ++site_.bound_jobs;
}

void LocalJob::launch_some() {
  for (std::uint32_t turn = 0; turn < launches_per_turn; ++turn) {
    if (doomed_ || launched_ == ranks_.size()) return finish_launching();
    try {
      launch_rank(launched_);
      ++launched_;
    } catch (const Error& error) {
      fail_at(place_of(ranks_[launched_].rank), error);
    } catch (const std::exception& error) {
      fail_at(place_of(ranks_[launched_].rank),
              Error(concat("odls component ", odls_.name, " failed: ", error.what())));
    }
  }
  next_step_ = site_.loop().after({}, [this] { launch_some(); });
}

void LocalJob::launch_rank(std::uint32_t index) {
  LocalRank& rank = ranks_[index];
  const protocol::Program& program = launch_.spec.programs[view_->program_of(rank.rank)];
  Command command{.arguments = program.arguments,
                  .environment = environment_->of(rank.rank, index, local_ranks_.size()),
                  .directory = program.directory,
                  .cpus = rank.cpus,
                  .strays = launch_.spec.spare_descendants ? Command::Strays::spared : Command::Strays::end_with_job,
                  .job = id()};
  auto streams = open_streams(index);
  streams->connect(command);
  wire_up_->tell(&PmiSession::prepare, rank.rank, command);

  const auto& data = launch_.launch_data;
  const BytesView own_data = data && data->name == odls_.name ? BytesView(data->value) : BytesView();
  rank.process = odls_.component->launch({*view_, rank.rank, own_data, std::move(command)},
                                         [this, &rank](const Exit& exit) { exited(rank, exit); });
  if (!rank.process) throw Error(concat("odls component ", odls_.name, " gave no process"));
  rank.started = site_.loop().now();
  rank.streams = std::move(streams);
  rank.streams->launched();
  ++open_streams_;
  if (has_input(rank.rank)) input_.add_reader(*rank.streams);
  wire_up_->tell(&PmiSession::launched, rank.rank);
}

bool LocalJob::has_input(Rank rank) const {
  const auto& streams = launch_.spec.streams;
  return streams.input == Input::all_ranks || (streams.input == Input::one_rank && streams.input_rank == rank);
}

std::unique_ptr<RankStreams> LocalJob::open_streams(std::uint32_t index) {
  const auto& wanted = launch_.spec.streams;
  const Rank rank = ranks_[index].rank;
  RankStreams::Options options{has_input(rank), wanted.merge_error, wanted.terminal || view_->size() == 1};
  options.busy_pipe = std::min(largest_busy_pipe, all_busy_pipes / ranks_.size());
  if (wanted.terminal) {
    options.rows = wanted.rows > 0 ? wanted.rows : 24;
    options.columns = wanted.columns > 0 ? wanted.columns : 80;
  }
  auto may_read = [this, index] {
    if (output_.credit_left() == 0) out_of_credit_.push_back(index);
    return output_.credit_left();
  };
  auto on_ended = [this] {
    --open_streams_;
    advance();
  };
  return site_.machine.open_streams(options, {may_read, std::bind_front(&JobOutput::send, &output_, rank), on_ended,
                                              [this, reader = input_.next_reader()] { input_.fed(reader); }});
}

void LocalJob::finish_launching() {
  next_step_.reset();
  enter(Phase::running, "spawn");
  environment_.reset();
  input_.open();
  for (const auto inquiry : std::exchange(awaiting_start_, {})) site_.tree().answer(inquiry);
  advance();
}

void LocalJob::await_start(protocol::InquiryId inquiry) {
  phase_ == Phase::launching ? awaiting_start_.push_back(inquiry) : site_.tree().answer(inquiry);
}

}  // namespace muster::daemon
