#include "runtime/daemon/job/rank_set.hpp"

#include <csignal>
#include <set>

#include "framework/mca/guard.hpp"
#include "framework/os/children.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/speed_hints.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

namespace {
/// Between these many launches the loop has a turn, for heartbeats, exits and orders.
constexpr std::uint32_t launches_per_turn = 16;
/// Once so many signals are kept for ranks that have yet to start, a repeated one replaces the earlier. Ranks may send
/// any number.
constexpr std::size_t most_missed_signals = 1024;
constexpr Duration time_until_stall_warning = std::chrono::seconds(10);
/// How long a rank may outlast SIGKILL before it is abandoned. It may be stuck in the kernel, as on a dead file server.
constexpr Duration time_to_die = std::chrono::seconds(5);
}  // namespace

RankSet::RankSet(const Assignment& job, FailureLog& failures, Handlers handlers)
    : job_(job), failures_(failures), handlers_(std::move(handlers)) {}

// ---- Preparing

void RankSet::prepare() {
  DaemonContext& daemon = job_.daemon;
  const bool all_have_input = job_.launch.spec.streams.input == protocol::StreamOptions::Input::all_ranks;
  const std::uint32_t count = job_.local_ranks.size();
  if (auto refusal = verdict::on_descriptor_limit(daemon.machine.descriptor_limit(), count, all_have_input))
    throw std::move(*refusal);
  ranks_.reserve(count);
  for (const Rank rank : job_.local_ranks) ranks_.push_back({rank});
  mca::Registry& registry = job_.registry();
  for (const char* framework : {"odls", "pmi", "grpcomm"})
    mca::require_included(registry.catalog(), registry.settings(), framework, job_.host);
  odls_ = registry.select<Odls>();
  mca::guarded({Odls::framework, odls_.name},
               [this] { is_odls_direct_ = odls_.component->extension<DirectOdls>() != nullptr; });
  bind();
  environment_.emplace(job_.environment());
}

void RankSet::bind() {
  Hardware& hardware = job_.daemon.machine.hardware();
  const auto bindings = job_.view->layout().map.bindings_on(job_.view->local_host().value_or(0));
  for (std::size_t index = 0; index < ranks_.size(); ++index) {
    const Binding& binding = bindings.at(index);
    if (binding.kind == Binding::Kind::given) ranks_[index].cpus = hardware.cpus_of(binding.pus);
    if (binding.kind == Binding::Kind::by_default)
      ranks_[index].cpus = default_binding(hardware.cores(), ranks_.size(), index);
  }
}

void RankSet::warn_of_crowded_threads(const Command& command) {
  if (command.cpus.empty() || has_warned_of_threads_) return;
  const std::string levels = command.environment.get("OMP_NUM_THREADS").value_or("");
  const auto threads = whole_number<std::uint32_t>(trim(levels.substr(0, levels.find(','))));
  if (!threads || *threads <= command.cpus.size()) return;
  has_warned_of_threads_ = true;
  // It names no host, so that the client shows it once.
  job_.warn(concat("OMP_NUM_THREADS is ", *threads, ", but a rank is bound to ",
                   wording::counted(command.cpus.size(), "hardware thread"), "; give --map-by slot:PE=", *threads,
                   ", or --bind-to none"));
}

// ---- Starting

void RankSet::start() {
  // A single directory is checked by the first rank's own start. Several must all be checked before any rank starts.
  std::set<std::string> directories;
  for (const LocalRank& rank : ranks_) directories.insert(job_.program_of(rank.rank).directory);
  if (directories.size() > 1) unchecked_directories_.assign(directories.begin(), directories.end());
  check_directories();
}

void RankSet::check_directories() {
  if (unchecked_directories_.empty() || failures_.is_closed()) return start_some();
  Machine& machine = job_.daemon.machine;
  next_start_ =
      machine.offload(directory_check(machine, unchecked_directories_.back()), [this](const Result<Bytes>& result) {
        unchecked_directories_.pop_back();
        if (!result.ok()) failures_.fail(result.error());
        check_directories();
      });
  warn_of_stall_later();
}

void RankSet::start_some() {
  stall_warning_.reset();
  const auto is_done = [this] { return failures_.is_closed() || next_ == ranks_.size(); };
  Handle exposure = is_done() ? nullptr : job_.daemon.machine.expose_new_children();
  for (std::uint32_t turn = 0; turn < launches_per_turn && !is_done(); ++turn) {
    LocalRank& rank = ranks_[next_++];
    bool overlaps = false;
    if (const auto failure = mca::guard({}, [&] { overlaps = spawn(rank); })) failures_.fail_start(rank.rank, *failure);
    if (rank.awaits_exec && !overlaps) break;
  }
  exposure.reset();
  if (!awaiting_exec_.empty()) {
    warn_of_stall_later();
    // Other jobs on this host can be served while the last ranks load their program.
    if (!is_done() || !job_.launch.spec.shares_hosts) confirm_execs();
  } else if (is_done()) {
    await_stops();
  } else {
    next_start_ = job_.daemon.loop().after({}, [this] { start_some(); });
  }
}

/// Whether the daemon may go on before this rank's program runs. A program's first rank is waited for, so that a
/// missing program or a dead file server meets one rank and not all; that is moot if no rank follows.
bool RankSet::may_overlap(const LocalRank& rank, const Command& command) const {
  // A child that runs a hook's code holds a further descriptor of the daemon's until its exec.
  if (const ChildSetup* setup = ChildSetup::of(command); setup != nullptr && !setup->actions.empty()) return false;
  const protocol::JobSpec& spec = job_.launch.spec;
  const JobView& view = *job_.view;
  const bool is_first = &rank == ranks_.data() || view.program_of(std::prev(&rank)->rank) != view.program_of(rank.rank);
  const bool is_awaited = is_first && (&rank != &ranks_.back() || !spec.shares_hosts);
  return is_odls_direct_ && !is_awaited && !spec.supervision.stops_for_debugger;
}

/// Returns whether the start overlaps with those that follow.
bool RankSet::spawn(LocalRank& rank) {
  const protocol::Launch& launch = job_.launch;
  const protocol::Program& program = job_.program_of(rank.rank);
  Command command{.arguments = program.arguments,
                  .environment = environment_->of(rank.rank, job_.local_ranks.count_below(rank.rank), ranks_.size()),
                  .directory = program.directory,
                  .cpus = rank.cpus,
                  .strays = launch.spec.spare_descendants ? Command::Strays::spared : Command::Strays::end_with_job,
                  .job = job_.id()};
  // Open MPI 5.0 would die of writing to a lost rank's socket.
  if (launch.spec.fault_tolerant) ChildSetup::amend(command).ignores_sigpipe = true;
  if (launch.spec.supervision.stops_for_debugger) ChildSetup::amend(command).stops_for_debugger = true;
  handlers_.on_spawning(rank.rank, command);
  std::shared_ptr<StartHold> hold;
  if (may_overlap(rank, command)) {
    hold = std::make_shared<StartHold>(StartHold{job_.daemon.machine.expose_new_children()});
    ChildSetup::amend(command).hold = hold;
  }
  warn_of_crowded_threads(command);

  const auto& data = launch.launch_data;
  const BytesView own_data = data && data->name == odls_.name ? BytesView(data->value) : BytesView();
  rank.process = mca::guarded({Odls::framework, odls_.name}, [&] {
    return odls_.component->launch({*job_.view, rank.rank, own_data, std::move(command)},
                                   [this, &rank](const Exit& exit) { reaped(rank, exit); });
  });
  if (!rank.process) throw Error(concat("the odls component ", odls_.name, " gave no process"));
  rank.started = job_.daemon.loop().now();
  watch_exec(rank, hold);
  handlers_.on_spawned(rank.rank, rank.process->pid());
  for (const Signal signal : missed_signals_) deliver(rank, signal);
  return hold != nullptr;
}

void RankSet::watch_exec(LocalRank& rank, const std::shared_ptr<const StartHold>& hold) {
  auto* start = rank.process->extension<PendingStart>();
  if (start == nullptr) {
    any_started_ = true;
    return;
  }
  rank.awaits_exec = true;
  awaiting_exec_.push_back(&rank);
  start->when_over([this, &rank, hold](const std::optional<Error>& failure) {
    rank.awaits_exec = false;
    std::erase(awaiting_exec_, &rank);
    any_started_ = any_started_ || !failure;
    if (failure) {
      failures_.fail_start(rank.rank, *failure);
      abandon(rank);
    } else if (!hold || hold->was_cut_short) {
      job_.daemon.machine.expose_child(rank.process->pid());
    }
    for (const Signal signal : missed_signals_) deliver(rank, signal);
    if (awaiting_exec_.empty()) next_start_ = job_.daemon.loop().after({}, [this] { start_some(); });
  });
}

/// Waits a few milliseconds at most. Ranks that a file system holds up for longer stay in `awaiting_exec_`.
void RankSet::confirm_execs() {
  for (const LocalRank* rank : std::vector(awaiting_exec_)) {
    if (auto* start = rank->awaits_exec ? rank->process->extension<PendingStart>() : nullptr) start->await();
  }
}

void RankSet::warn_of_stall_later() {
  stall_warning_ = job_.daemon.loop().after(time_until_stall_warning, [this] {
    if (awaited_path().empty()) return;
    job_.warn(concat("host ", job_.host, " has waited ", wording::seconds(time_until_stall_warning), " for ",
                     in_quotes(awaited_path()), " to start its ranks; check that path's file server"));
  });
}

/// Empty unless the start of the ranks waits for a file system.
std::string RankSet::awaited_path() const {
  if (state_ != State::starting) return {};
  if (!unchecked_directories_.empty()) return unchecked_directories_.back();
  const PendingStart* start = awaiting_exec_.empty() ? nullptr : awaiting_exec_[0]->process->extension<PendingStart>();
  return start != nullptr ? start->path_in_use() : "";
}

/// A rank that is to stop for a debugger has started only when it has done so.
void RankSet::await_stops() {
  const auto is_yet_to_stop = [](const LocalRank& rank) {
    const ChildFacts* facts = rank.process ? rank.process->extension<ChildFacts>() : nullptr;
    return facts != nullptr && facts->is_yet_to_stop();
  };
  if (!job_.launch.spec.supervision.stops_for_debugger || std::ranges::none_of(ranks_, is_yet_to_stop))
    return finish_starting();
  next_start_ = job_.daemon.loop().after(std::chrono::milliseconds(1), [this] { await_stops(); });
}

void RankSet::finish_starting() {
  confirm_execs();
  if (state_ != State::starting) return;
  state_ = State::running;
  for (LocalRank* late : std::exchange(awaiting_exec_, {})) abandon(*late);
  next_start_.reset();
  stall_warning_.reset();
  environment_.reset();
  missed_signals_.clear();
  handlers_.on_started();
  end_if_none_runs();
}

// ---- Signals

void RankSet::signal(std::optional<Rank> rank, int number) {
  if (missed_signals_.size() >= most_missed_signals)
    std::erase_if(missed_signals_,
                  [&](const Signal& missed) { return missed.rank == rank && missed.number == number; });
  if (state_ == State::starting) missed_signals_.push_back({rank, number});
  for (const LocalRank& local : ranks_) deliver(local, {rank, number});
}

void RankSet::deliver(const LocalRank& rank, Signal signal) {
  if (!rank.process || signal.rank.value_or(rank.rank) != rank.rank) return;
  // Until its exec a rank shares the daemon's memory, which a core dump would write out or tear down.
  if (rank.awaits_exec && signal.number != SIGKILL) return;
  if (const auto failure = mca::guard({Odls::framework, odls_.name}, [&] { rank.process->signal(signal.number); }))
    failures_.fail(*failure);
}

/// A script that dies of the same signal as its program does not wait for it, so the program's usage would be lost.
void RankSet::note_usage_before_end() {
  if (!job_.launch.spec.supervision.reports_usage || had_sigterm_) return;
  for (LocalRank& rank : ranks_) {
    if (rank.process && !rank.exit) rank.usage_before_end = job_.daemon.machine.usage_of_tree(rank.process->pid());
  }
}

void RankSet::terminate() {
  finish_starting();
  note_usage_before_end();
  if (state_ == State::ended || std::exchange(had_sigterm_, true)) return;
  grace_timer_ =
      job_.daemon.loop().after(job_.registry().parameters().duration(parameter::grace_period), [this] { kill(); });
  for (const LocalRank& rank : ranks_) {
    if (rank.process && !rank.exit) groups_in_grace_.insert(static_cast<IdSet::Id>(rank.process->pid()));
  }
  signal(std::nullopt, SIGTERM);
  signal(std::nullopt, SIGCONT);
}

void RankSet::kill() {
  finish_starting();
  note_usage_before_end();
  grace_timer_.reset();
  groups_in_grace_ = {};
  signal(std::nullopt, SIGKILL);
  if (state_ == State::running && !kill_timer_)
    kill_timer_ = job_.daemon.loop().after(time_to_die, [this] { abandon_survivors(); });
  handlers_.on_killed();
}

void RankSet::kill_after_grace(Rank rank) {
  if (ranks_.empty()) return;
  Handle& timer = ranks_[job_.local_ranks.count_below(rank)].own_grace;
  if (timer) return;
  timer = job_.daemon.loop().after(job_.registry().parameters().duration(parameter::grace_period),
                                   [this, rank] { signal(rank, SIGKILL); });
}

// ---- Reaping

void RankSet::reaped(LocalRank& rank, const Exit& exit) {
  rank.exit = exit;
  rank.ended = job_.daemon.loop().now();
  ++held_exits_;
  handlers_.on_reaped(rank.rank, exit, [this, &rank, exit] {
    --held_exits_;
    exited_.insert(rank.rank);
    handlers_.on_exited(rank.rank, rank.process ? rank.process->pid() : 0, exit);
    end_if_none_runs();
  });
}

/// Kills the rank, and does not wait for it.
void RankSet::abandon(LocalRank& rank) {
  rank.process.reset();
  rank.awaits_exec = false;
  exited_.insert(rank.rank);
}

void RankSet::abandon_survivors() {
  IdSet stuck;
  for (LocalRank& rank : ranks_) {
    if (!rank.process || rank.exit) continue;
    stuck.insert(rank.rank);
    abandon(rank);
  }
  job_.warn(concat(wording::ranks(stuck), " on ", job_.host, " did not end on SIGKILL, and may stay behind"));
  end_if_none_runs();
}

void RankSet::end_if_none_runs() {
  // The last ranks tend to end last.
  const auto runs = [](const LocalRank& rank) { return rank.process && !rank.exit; };
  if (state_ != State::running || held_exits_ > 0 || std::any_of(ranks_.rbegin(), ranks_.rend(), runs)) return;
  state_ = State::ended;
  kill_timer_.reset();
  handlers_.on_ended();
}

// ---- Facts

Usage RankSet::LocalRank::usage() const {
  const Usage own = exit ? exit->usage : process->usage();
  return {std::max(own.cpu_time, usage_before_end.cpu_time), std::max(own.peak_bytes, usage_before_end.peak_bytes)};
}

IdSet RankSet::cpus_of(Rank rank) const {
  return !ranks_.empty() && job_.local_ranks.contains(rank) ? ranks_[job_.local_ranks.count_below(rank)].cpus : IdSet();
}

std::vector<protocol::client::RankRow> RankSet::rows(const std::function<bool(Rank)>& is_fencing) const {
  std::vector<protocol::client::RankRow> rows;
  const std::string path = awaited_path();
  for (const LocalRank& rank : ranks_) {
    auto& row = rows.emplace_back(protocol::client::RankRow{rank.rank, job_.host});
    if (!job_.devices.empty()) {
      for (const auto gpu : job_.devices[rows.size() - 1].gpus)
        row.gpus.push_back(job_.host_devices().gpus.at(gpu).label());
    }
    if (!rank.process || rank.awaits_exec) {
      row.awaited_path = path;
      continue;
    }
    using Shown = protocol::client::RankRow::State;
    row.state = rank.exit ? Shown::exited : is_fencing(rank.rank) ? Shown::fencing : Shown::running;
    row.pid = rank.process->pid();
    row.elapsed = (rank.exit ? rank.ended : job_.daemon.loop().now()) - rank.started;
    row.usage = rank.process->usage();
    if (rank.exit) row.status = verdict::status_of(*rank.exit);
  }
  return rows;
}

std::optional<protocol::Evidence> RankSet::evidence_of(Rank rank) const {
  const LocalRank* local = ranks_.empty() ? nullptr : &ranks_[job_.local_ranks.count_below(rank)];
  if (local == nullptr || !local->process) return std::nullopt;
  const Process& process = *local->process;
  protocol::Evidence evidence{job_.launch.number, rank, process.pid(), local->usage().peak_bytes};
  const ChildFacts* facts = process.extension<ChildFacts>();
  if (facts == nullptr || !local->exit || !dumps_core(local->exit->signal)) return evidence;
  const auto name = facts->name_in_core();
  const CrashedProcess crashed{process.pid(), local->exit->signal, name.value_or(""), job_.program_of(rank).directory};
  evidence.core = name ? job_.daemon.machine.place_of_core(crashed) : "";
  return evidence;
}

std::vector<protocol::RankUsage> RankSet::usage() const {
  std::vector<protocol::RankUsage> all;
  for (const LocalRank& rank : ranks_) {
    if (rank.exit) all.push_back({rank.rank, rank.usage()});
  }
  return all;
}

std::vector<protocol::RankProcess> RankSet::processes() const {
  std::vector<protocol::RankProcess> all;
  std::string last;
  for (const LocalRank& rank : ranks_) {
    if (!rank.process) continue;
    const pid_t pid = rank.process->pid();
    std::string executable = rank.exit ? "" : job_.daemon.machine.executable_of(pid);
    if (executable.empty()) executable = job_.program_name_of(rank.rank);
    all.push_back({rank.rank, pid, std::exchange(last, executable) == executable ? "" : executable});
  }
  return all;
}

}  // namespace muster::daemon
