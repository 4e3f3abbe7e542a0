#include "framework/os/children.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "framework/os/child_setup.hpp"
#include "framework/os/lineage.hpp"
#include "framework/os/proc.hpp"
#include "framework/toolbox/lifetime.hpp"

namespace muster {

namespace {

constexpr std::uint64_t kibibyte = 1024;
/// The longest that the loop waits for a file system on a child's behalf; much less while one is known to be slow.
constexpr Duration patience_for_start = std::chrono::milliseconds(10);
constexpr Duration patience_beside_late_start = std::chrono::milliseconds(1);
constexpr Duration late_check_period = std::chrono::milliseconds(10);
constexpr Duration overlapped_check_period = std::chrono::milliseconds(1);

/// Null for an awaited start.
StartHold* hold_of(const Command& command) {
  const ChildSetup* setup = ChildSetup::of(command);
  return setup != nullptr ? setup->hold.get() : nullptr;
}

void end_hold(const ChildStart& start) {
  StartHold& hold = *hold_of(start.command());
  if (hold.handle && !start.is_over()) hold.was_cut_short = true;
  hold.handle.reset();
}

Duration cpu_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
}

Exit exit_of(int status, const rusage& usage) {
  auto duration = [](timeval time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec); };
  return {
      WIFEXITED(status) ? WEXITSTATUS(status) : 0,
      WIFSIGNALED(status) ? WTERMSIG(status) : 0,
      {duration(usage.ru_utime) + duration(usage.ru_stime), static_cast<std::uint64_t>(usage.ru_maxrss) * kibibyte}};
}

}  // namespace

class Children::Child final : public Process, public PendingStart, public ChildFacts {
 public:
  Child(Children& owner, pid_t child, ExitHandler on_exit, std::shared_ptr<ChildStart> pending = nullptr,
        bool is_traced = false)
      : owner_(owner), pid_(child), on_exit_(std::move(on_exit)), pending_(std::move(pending)), is_traced_(is_traced) {
    owner_.running_[pid_] = this;
  }

  ~Child() override {
    if (final_usage_) return;
    if (!lineage::has_broken_away(pid_)) signal(SIGKILL);
    owner_.running_.erase(pid_);
  }

  pid_t pid() const override { return pid_; }

  void signal(int number) override {
    // An adopted child may lead no group.
    if (!final_usage_ && kill(-pid_, number) != 0) kill(pid_, number);
  }

  Usage usage() const override {
    return final_usage_ ? *final_usage_ : Usage{cpu_time_of(pid_), proc::peak_bytes_of(pid_)};
  }

  void* find_extension(std::string_view name) override {
    if (name == ChildFacts::extension_name) return static_cast<ChildFacts*>(this);
    return pending_ && name == PendingStart::extension_name ? static_cast<PendingStart*>(this) : nullptr;
  }
  std::string path_in_use() const override { return pending_ ? pending_->path_in_use() : ""; }
  void when_over(std::function<void(const std::optional<Error>&)> handler) override { on_over_ = std::move(handler); }
  void await() override {
    owner_.await_overlapped();
    if (pending_ && pending_->is_over()) report_start();
  }

  std::optional<std::string> name_in_core() const override { return name_in_core_; }
  bool is_yet_to_stop() const override { return is_traced_ && !final_usage_; }

  /// A traced child stops with SIGTRAP once its program is loaded. It is then left stopped, and untraced so that a
  /// debugger can attach. Any other signal is passed on.
  void stopped(int signal) {
    if (!is_traced_) return;
    is_traced_ = signal != SIGTRAP;
    ptrace(is_traced_ ? PTRACE_CONT : PTRACE_DETACH, pid_, nullptr, static_cast<long>(is_traced_ ? signal : SIGSTOP));
  }

  void report_start() {
    const auto start = std::exchange(pending_, nullptr);
    if (!start) return;
    const auto failure = start->failure();
    if (!failure) owner_.note_file_of(*start);
    if (const auto on_over = std::exchange(on_over_, nullptr)) on_over(failure);
  }

  void ended(const Exit& exit, std::optional<std::string> name_in_core) {
    name_in_core_ = std::move(name_in_core);
    final_usage_ = exit.usage;
    owner_.running_.erase(pid_);
    const auto alive = lifetime_.watch();
    report_start();
    if (alive.expired()) return;
    if (const auto on_exit = std::move(on_exit_)) on_exit(exit);
  }

 private:
  Children& owner_;
  pid_t pid_;
  ExitHandler on_exit_;
  std::optional<Usage> final_usage_;
  std::shared_ptr<ChildStart> pending_;
  bool is_traced_;
  std::optional<std::string> name_in_core_;
  std::function<void(const std::optional<Error>&)> on_over_;
  Lifetime lifetime_;
};

class Children::Sweep final : public Interface {
 public:
  Sweep(Children& owner, std::uint32_t job, IdSet spared, Callback on_done)
      : owner_(owner), job_(job), spared_(std::move(spared)), on_done_(std::move(on_done)) {
    owner_.sweeps_.push_back(this);
    // A process that is stuck in the kernel is not waited for beyond this.
    timer_ = owner_.loop_.after(std::chrono::seconds(2), on_done_);
    advance();
  }

  ~Sweep() override { owner_.sweeps_.remove(this); }

  /// Each death may hand us further orphans, so this runs after every reaping until it finds none.
  void advance() {
    bool found = false;
    for (const pid_t child : lineage::children()) {
      if (!is_stray(child)) continue;
      found = true;
      kill(child, SIGKILL);
    }
    if (!found) timer_ = owner_.loop_.after({}, on_done_);
  }

 private:
  /// A mark of another origin belongs to a Muster that ran inside some job and has died.
  bool is_stray(pid_t child) const {
    if (owner_.running_.contains(child)) return false;
    const auto mark = lineage::mark_of(child);
    if (!mark || mark->strays == Command::Strays::spared) return false;
    const bool ours = mark->strays == Command::Strays::end_with_job && mark->job == job_;
    return (ours || mark->origin != getpid()) && !spared_.contains(static_cast<IdSet::Id>(getpgid(child)));
  }

  Children& owner_;
  std::uint32_t job_;
  IdSet spared_;
  Callback on_done_;
  Handle timer_;
};

std::unique_ptr<Process> Children::spawn(const Command& command, ExitHandler on_exit) {
  start_reaping();
  if (!to_reset_) to_reset_ = StateToReset::of_this_process();
  const bool is_awaited = hold_of(command) == nullptr;
  if (is_awaited) await_overlapped();
  ProgramSearch search(command);
  auto candidates = search.candidates();
  if (!is_awaited && last_search_ && last_search_->search == search && !last_search_->file.empty())
    candidates.insert(candidates.begin(), last_search_->file);
  const auto start = std::make_shared<ChildStart>(command, std::move(candidates), *to_reset_);
  if (is_awaited && command.job != 0) last_search_ = {std::move(search), start->pid()};
  if (is_awaited) {
    await(start);
  } else {
    overlapped_.push_back({start, loop_.now()});
    if (!overlapped_check_)
      overlapped_check_ = loop_.after(overlapped_check_period, [this] { check_overlapped_starts(); });
  }
  if (!is_awaited || !start->is_over())
    return std::make_unique<Child>(*this, start->pid(), std::move(on_exit), start, start->stops_for_debugger());
  if (auto failure = start->failure()) {
    waitpid(start->pid(), nullptr, 0);
    throw std::move(*failure);
  }
  note_file_of(*start);
  return std::make_unique<Child>(*this, start->pid(), std::move(on_exit), nullptr, start->stops_for_debugger());
}

void Children::note_file_of(const ChildStart& start) {
  if (last_search_ && last_search_->child == start.pid()) last_search_->file = start.path_in_use();
}

void Children::await(const std::shared_ptr<ChildStart>& start) {
  if (start->is_over() || std::ranges::count(late_, start) > 0) return;
  start->await(late_.empty() ? patience_for_start : patience_beside_late_start);
  if (start->is_over()) return;
  late_.push_back(start);
  if (late_.size() == 1) late_check_ = loop_.after(late_check_period, [this] { check_late_starts(); });
}

void Children::await_overlapped() {
  for (const auto& [start, since] : overlapped_) {
    await(start);
    end_hold(*start);
  }
}

void Children::check_overlapped_starts() {
  overlapped_check_.reset();
  while (!overlapped_.empty()) {
    const auto [start, since] = overlapped_.front();
    if (!start->is_over() && loop_.now() - since < patience_for_start) break;
    overlapped_.pop_front();
    await(start);
    end_hold(*start);
    if (start->is_over()) report_start(start->pid());
  }
  if (!overlapped_.empty())
    overlapped_check_ = loop_.after(overlapped_check_period, [this] { check_overlapped_starts(); });
}

void Children::report_start(pid_t process) {
  if (const auto child = running_.find(process); child != running_.end()) child->second->report_start();
}

std::string Children::awaited_by_agent() const {
  const auto found = std::ranges::find_if(late_, [](const auto& start) { return start->command().job == 0; });
  return found != late_.end() ? (*found)->path_in_use() : "";
}

void Children::check_late_starts() {
  std::vector<pid_t> over;
  for (auto& start : std::exchange(late_, {})) {
    if (start->is_over()) {
      over.push_back(start->pid());
    } else {
      late_.push_back(std::move(start));
    }
  }
  if (!late_.empty()) late_check_ = loop_.after(late_check_period, [this] { check_late_starts(); });
  for (const pid_t process : over) report_start(process);
}

std::unique_ptr<Process> Children::adopt(pid_t child, ExitHandler on_exit) {
  start_reaping();
  // The child may have ended before SIGCHLD was watched.
  (void)raise(SIGCHLD);
  return std::make_unique<Child>(*this, child, std::move(on_exit));
}

std::uint64_t Children::raise_descriptor_limit() {
  start_reaping();
  if (!to_reset_) to_reset_ = StateToReset::of_this_process();
  const rlimit raised{to_reset_->descriptor_limit.rlim_max, to_reset_->descriptor_limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : to_reset_->descriptor_limit.rlim_cur;
}

std::vector<pid_t> Children::orphans_of(std::uint32_t job) const {
  auto orphans = lineage::children();
  std::erase_if(orphans, [&](pid_t child) {
    const auto mark = running_.contains(child) ? std::nullopt : lineage::mark_of(child);
    return !mark || mark->job != job;
  });
  return orphans;
}

Handle Children::end_strays(std::uint32_t job, IdSet spared, Callback on_done) {
  return std::make_unique<Sweep>(*this, job, std::move(spared), std::move(on_done));
}

void Children::start_reaping() {
  if (!reaping_) reaping_ = loop_.when_signalled(SIGCHLD, [this] { reap(); });
}

void Children::reap() {
  bool reaped_orphan = false;
  // WNOWAIT leaves the child in /proc, where the name of one that has dumped core is read before it is reaped.
  for (siginfo_t next{}; waitid(P_ALL, 0, &next, WEXITED | WNOHANG | WNOWAIT) == 0 && next.si_pid != 0; next = {}) {
    const pid_t ended = next.si_pid;
    auto name_in_core = next.si_code == CLD_DUMPED ? std::optional(proc::stat_of(ended).name) : std::nullopt;
    int status = 0;
    rusage usage{};
    if (wait4(ended, &status, WNOHANG, &usage) <= 0) continue;
    auto child = running_.find(ended);
    if (WIFSTOPPED(status)) {
      // Any process that this one traces is reported, also while its stack is sampled.
      if (child != running_.end()) child->second->stopped(WSTOPSIG(status));
    } else if (child == running_.end()) {
      reaped_orphan = true;
    } else {
      child->second->ended(exit_of(status, usage), std::move(name_in_core));
    }
  }
  if (!reaped_orphan) return;
  for (Sweep* sweep : sweeps_) sweep->advance();
}

}  // namespace muster
