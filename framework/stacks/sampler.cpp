#include "framework/stacks/sampler.hpp"

#include <muster/codec.hpp>
#include <mutex>

#include "framework/mca/guard.hpp"
#include "framework/mca/registry.hpp"
#include "framework/os/offload.hpp"
#include "framework/os/proc.hpp"
#include "framework/os/threads.hpp"
#include "framework/stacks/libdw_support.hpp"
#include "framework/stacks/wrappers.hpp"

namespace muster::stacks {

namespace {

using Snapshots = std::vector<ProcessSnapshot>;

struct Target {
  pid_t pid = 0;
  /// Runs in a thread of its own.
  std::function<ProcessSnapshot()> take;
};

/// Takes snapshots in threads, and then has a forked child unwind them.
class Sampling final : public Interface {
 public:
  using Unwind = std::function<Bytes(const LibdwSupport&, const Snapshots&)>;
  using Done = std::function<void(const Snapshots&, const Result<Bytes>& unwound)>;

  Sampling(mca::Registry& registry, std::vector<Target> targets, Duration patience, Unwind unwind, Done done)
      : registry_(registry),
        loop_(registry.services().loop),
        end_(loop_.now() + patience),
        unwind_(std::move(unwind)),
        done_(std::move(done)),
        awaited_(targets.size()),
        wait_(loop_.after(targets.empty() ? Duration() : patience / 3, [this] { unwind_all(); })) {
    for (Target& target : targets) {
      const std::size_t index = snapshots_.size();
      auto& so_far = snapshots_.emplace_back(
          ProcessSnapshot{target.pid, {glance_at(target.pid, target.pid)}, "the process cannot be read at present"});
      const auto failure = mca::guard({}, [&] { start_taking(index, std::move(target.take)); });
      if (failure) so_far.obstacle = failure->cause();
    }
  }

  ~Sampling() override { stop_listening(); }

 private:
  /// A thread may outlast the sampling, and the loop too.
  struct Mailbox {
    std::mutex lock;
    Sampling* owner = nullptr;
  };

  void start_taking(std::size_t index, std::function<ProcessSnapshot()> take) {
    start_thread([mailbox = mailbox_, index, take = std::move(take)] {
      ProcessSnapshot snapshot;
      if (mca::guard({}, [&] { snapshot = take(); })) return;
      const std::lock_guard lock(mailbox->lock);
      if (mailbox->owner == nullptr) return;
      mailbox->owner->loop_.post([mailbox, index, snapshot = std::move(snapshot)]() mutable {
        if (mailbox->owner != nullptr) mailbox->owner->receive(index, std::move(snapshot));
      });
    }).detach();
  }

  void receive(std::size_t index, ProcessSnapshot snapshot) {
    snapshots_[index] = std::move(snapshot);
    if (--awaited_ == 0) unwind_all();
  }

  void stop_listening() {
    const std::lock_guard lock(mailbox_->lock);
    mailbox_->owner = nullptr;
  }

  void unwind_all() {
    stop_listening();
    const auto work = [this] {
      return unwind_(*static_cast<const LibdwSupport*>(registry_.load_support("libdw")), snapshots_);
    };
    child_ = offload(loop_, registry_.services().processes, {work}, std::bind_front(&Sampling::finish, this));
    wait_ = loop_.after(std::max(end_ - loop_.now(), Duration()), [this] {
      finish(
          Error("the program's files were not read in time: check their file server, or raise "
                "runtime_stacks_patience"));
    });
  }

  void finish(const Result<Bytes>& unwound) {
    wait_.reset();
    child_.reset();
    std::exchange(done_, {})(std::exchange(snapshots_, {}), unwound);
  }

  mca::Registry& registry_;
  Loop& loop_;
  Duration end_;
  Unwind unwind_;
  Done done_;
  std::shared_ptr<Mailbox> mailbox_{new Mailbox{{}, this}};
  Snapshots snapshots_;
  std::size_t awaited_;
  Handle wait_;
  Handle child_;
};

/// Threads that sleep beside the main one are left in peace, unless all are asked for.
ProcessSnapshot snapshot_of_rank(pid_t rank, bool all_threads) {
  const pid_t process = working_process(rank);
  std::vector<pid_t> threads{process};
  for (const pid_t thread : proc::threads_of(process)) {
    if (thread != process && (all_threads || proc::stat_of(process, thread).state == 'R')) threads.push_back(thread);
  }
  return take_snapshot(process, threads);
}

std::vector<Sample> samples_from(const Snapshots& snapshots, const Result<Bytes>& unwound) {
  auto stacks = unwound.ok() ? decode<std::vector<Stack>>(unwound.value()) : std::vector<Stack>();
  std::vector<Sample> samples;
  for (const ProcessSnapshot& process : snapshots) {
    Stack stack = unwound.ok() ? std::move(stacks.at(samples.size())) : bare_stack(process.threads.front());
    if (!unwound.ok()) stack.note = unwound.error().cause();
    if (!process.obstacle.empty()) stack.note = process.obstacle;
    samples.push_back({process.pid, std::move(stack)});
  }
  return samples;
}

class LocalSampler final : public Sampler {
 public:
  explicit LocalSampler(mca::Registry& registry) : registry_(registry) {}

  Handle sample(const std::vector<pid_t>& ranks, const Question& question,
                std::function<void(std::vector<Sample>)> done) override {
    std::vector<Target> targets;
    targets.reserve(ranks.size());
    for (const pid_t rank : ranks) targets.push_back({rank, std::bind_front(snapshot_of_rank, rank, question.full)});
    auto unwind = [question](const LibdwSupport& libdw, const Snapshots& snapshots) {
      return encode(libdw.stacks_of(snapshots, question.full, question.search_path).value());
    };
    return std::make_unique<Sampling>(registry_, std::move(targets), question.patience, std::move(unwind),
                                      [done = std::move(done)](const Snapshots& snapshots, const auto& unwound) {
                                        done(samples_from(snapshots, unwound));
                                      });
  }

  Handle any_computes(const std::vector<pid_t>& ranks, CpuTimes& last, Duration patience,
                      std::function<void(Result<bool>)> done) override {
    Loop& loop = registry_.services().loop;
    const CpuTimes before = std::exchange(last, {loop.now()});
    std::vector<Target> targets;
    bool is_debugged = false;
    for (const pid_t rank : ranks) {
      for (const pid_t process : proc::tree_of(rank)) {
        is_debugged = is_debugged || proc::stat_of(process).state == 't';
        if (auto threads = busy_threads(process, before, last); !threads.empty())
          targets.push_back({process, std::bind_front(take_snapshot, process, std::move(threads))});
      }
    }
    if (targets.empty() || is_debugged) return loop.after({}, std::bind_front(std::move(done), is_debugged));
    auto unwind = [](const LibdwSupport& libdw, const Snapshots& snapshots) {
      return encode(libdw.all_wait(snapshots).value());
    };
    auto conclude = [done = std::move(done)](const Snapshots& snapshots, const Result<Bytes>& all_wait) {
      for (const ProcessSnapshot& process : snapshots) {
        if (!process.obstacle.empty()) return done(Error(process.obstacle));
      }
      done(all_wait.ok() ? Result<bool>(!decode<bool>(all_wait.value())) : all_wait.error());
    };
    return std::make_unique<Sampling>(registry_, std::move(targets), patience, unwind, std::move(conclude));
  }

 private:
  /// Those that run, or have used a twentieth of the time since the last look. One tick of the kernel's clock may be
  /// chance.
  static std::vector<pid_t> busy_threads(pid_t process, const CpuTimes& before, CpuTimes& now) {
    const Duration least = std::max<Duration>((now.when - before.when) / 20, std::chrono::milliseconds(20));
    std::vector<pid_t> busy;
    for (const pid_t thread : proc::threads_of(process)) {
      const proc::Stat stat = proc::stat_of(process, thread);
      now.by_thread[thread] = stat.cpu_time;
      const auto earlier = before.by_thread.find(thread);
      const Duration used = stat.cpu_time - (earlier != before.by_thread.end() ? earlier->second : Duration());
      if (stat.state == 'R' || used >= least) busy.push_back(thread);
    }
    return busy;
  }

  mca::Registry& registry_;
};

}  // namespace

std::unique_ptr<Sampler> local_sampler(mca::Registry& registry) { return std::make_unique<LocalSampler>(registry); }

}  // namespace muster::stacks
