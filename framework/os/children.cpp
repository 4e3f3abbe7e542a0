#include "framework/os/children.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

#include "framework/os/lineage.hpp"
#include "framework/toolbox/system_files.hpp"

namespace muster {

namespace {

constexpr std::uint64_t kibibyte = 1024;

std::uint64_t peak_bytes_of(pid_t process) {
  const auto status = contents_of(concat("/proc/", process, "/status")).value_or("");
  const auto digits = status.find_first_of("0123456789", status.find("VmHWM:"));
  std::uint64_t size = 0;
  if (digits != std::string::npos) std::from_chars(&status[digits], status.data() + status.size(), size);
  return size * kibibyte;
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

class Children::Child final : public Process {
 public:
  Child(Children& owner, pid_t child, ExitHandler on_exit) : owner_(owner), pid_(child), on_exit_(std::move(on_exit)) {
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

  Usage usage() const override { return final_usage_ ? *final_usage_ : Usage{cpu_time_of(pid_), peak_bytes_of(pid_)}; }

  void ended(const Exit& exit) {
    final_usage_ = exit.usage;
    owner_.running_.erase(pid_);
    if (const auto on_exit = std::move(on_exit_)) on_exit(exit);
  }

 private:
  Children& owner_;
  pid_t pid_;
  ExitHandler on_exit_;
  std::optional<Usage> final_usage_;
};

class Children::Sweep final : public Interface {
 public:
  Sweep(Children& owner, std::uint32_t job, IdSet spared, Callback on_done)
      : owner_(owner), job_(job), spared_(std::move(spared)), on_done_(std::move(on_done)) {
    owner_.sweeps_.push_back(this);
    // For a process that is stuck in the kernel.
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
  if (!inheritance_) inheritance_ = Inheritance::of_this_process();
  return std::make_unique<Child>(*this, spawn_child(command, *inheritance_), std::move(on_exit));
}

std::unique_ptr<Process> Children::adopt(pid_t child, ExitHandler on_exit) {
  start_reaping();
  // It may have ended before the signal was watched.
  (void)raise(SIGCHLD);
  return std::make_unique<Child>(*this, child, std::move(on_exit));
}

std::uint64_t Children::raise_descriptor_limit() {
  start_reaping();
  if (!inheritance_) inheritance_ = Inheritance::of_this_process();
  const rlimit raised{inheritance_->descriptor_limit.rlim_max, inheritance_->descriptor_limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : inheritance_->descriptor_limit.rlim_cur;
}

Handle Children::end_strays(std::uint32_t job, IdSet spared, Callback on_done) {
  return std::make_unique<Sweep>(*this, job, std::move(spared), std::move(on_done));
}

void Children::start_reaping() {
  if (!reaping_) reaping_ = loop_.when_signalled(SIGCHLD, [this] { reap(); });
}

void Children::reap() {
  int status = 0;
  rusage usage{};
  bool reaped_orphan = false;
  for (pid_t ended = 0; (ended = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
    auto child = running_.find(ended);
    if (child == running_.end()) {
      reaped_orphan = true;
    } else {
      child->second->ended(exit_of(status, usage));
    }
  }
  if (!reaped_orphan) return;
  for (Sweep* sweep : sweeps_) sweep->advance();
}

}  // namespace muster
