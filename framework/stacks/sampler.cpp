#include "framework/stacks/sampler.hpp"

#include <muster/codec.hpp>
#include <mutex>

#include "framework/mca/guard.hpp"
#include "framework/mca/registry.hpp"
#include "framework/os/offload.hpp"
#include "framework/os/proc.hpp"
#include "framework/os/threads.hpp"
#include "framework/stacks/libdw_support.hpp"
#include "framework/stacks/progress.hpp"
#include "framework/stacks/wrappers.hpp"

namespace muster::stacks {

namespace {

using Snapshots = std::vector<ProcessSnapshot>;

struct Target {
  pid_t pid = 0;
  /// Runs in a thread of its own.
  std::function<ProcessSnapshot()> take;
};

/// The processes that run one program. Each program is unwound by a child of its own, so that a file that does not
/// answer holds up no other program.
struct Program {
  /// The processes' indices among the targets.
  std::vector<std::size_t> positions;
  Snapshots snapshots;
  Result<Bytes> unwound = Error(
      "the program's files were not read in time: check their file server, or raise runtime_stacks_sample_timeout");
  Handle child;
};
using Programs = std::map<std::string, Program>;

/// Takes snapshots in threads, and then has forked children unwind them.
class Sampling final : public Interface {
 public:
  using Unwind = std::function<Bytes(const LibdwSupport&, const Snapshots&)>;
  using Done = std::function<void(const Programs&)>;

  Sampling(mca::Registry& registry, std::vector<Target> targets, Duration patience, Unwind unwind, Done done)
      : registry_(registry),
        loop_(registry.services().loop),
        end_(loop_.now() + patience),
        unwind_(std::move(unwind)),
        done_(std::move(done)),
        awaited_(targets.size()),
        wait_(targets.empty() ? loop_.after({}, [this] { finish(); })
                              : loop_.after(patience / 3, [this] { unwind_all(); })) {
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
    for (std::size_t position = 0; position < snapshots_.size(); ++position) {
      Program& program = programs_[snapshots_[position].program];
      program.positions.push_back(position);
      program.snapshots.push_back(std::move(snapshots_[position]));
    }
    awaited_ = programs_.size();
    for (auto& [name, program] : programs_) start_unwinding(program);
    wait_ = loop_.after(std::max(end_ - loop_.now(), Duration()), [this] { finish(); });
  }

  void start_unwinding(Program& program) {
    const auto work = [&] {
      return unwind_(*static_cast<const LibdwSupport*>(registry_.load_support("libdw")), program.snapshots);
    };
    program.child = offload(loop_, registry_.services().processes, {work}, [this, &program](Result<Bytes> unwound) {
      program.unwound = std::move(unwound);
      if (--awaited_ == 0) finish();
    });
  }

  void finish() {
    wait_.reset();
    std::exchange(done_, {})(std::exchange(programs_, {}));
  }

  mca::Registry& registry_;
  Loop& loop_;
  Duration end_;
  Unwind unwind_;
  Done done_;
  std::shared_ptr<Mailbox> mailbox_{new Mailbox{{}, this}};
  Snapshots snapshots_;
  Programs programs_;
  /// How many snapshots are still to come, and after those, how many programs.
  std::size_t awaited_;
  Handle wait_;
};

/// Threads that sleep beside the main one are left in peace, unless all are asked for.
ProcessSnapshot snapshot_of_rank(pid_t rank, bool all_threads) {
  const pid_t process = working_process(rank);
  std::vector<pid_t> threads{proc::living_thread_of(process)};
  for (const pid_t thread : proc::threads_of(process)) {
    if (thread == process || thread == threads.front()) continue;
    if (all_threads || proc::stat_of(process, thread).state == 'R') threads.push_back(thread);
  }
  return take_snapshot(process, threads);
}

std::vector<Sample> samples_from(const Programs& programs, std::size_t count) {
  std::vector<Sample> samples(count);
  for (const auto& [name, program] : programs) {
    const Result<Bytes>& unwound = program.unwound;
    auto stacks = unwound.ok() ? decode<std::vector<Stack>>(unwound.value()) : std::vector<Stack>();
    for (std::size_t index = 0; index < program.snapshots.size(); ++index) {
      const ProcessSnapshot& process = program.snapshots[index];
      Stack stack = unwound.ok() ? std::move(stacks.at(index)) : bare_stack(process.threads.front());
      if (!unwound.ok()) stack.note = unwound.error().cause();
      if (!process.obstacle.empty()) stack.note = process.obstacle;
      samples[program.positions[index]] = {process.pid, std::move(stack)};
    }
  }
  return samples;
}

/// A thread that is in another blocking call than before has computed in between, however briefly.
Result<bool> any_computes_among(const Programs& programs, std::map<pid_t, std::string>& blocking_calls) {
  bool any = false;
  for (const auto& [name, program] : programs) {
    for (const ProcessSnapshot& process : program.snapshots) {
      if (!process.obstacle.empty()) return Error(process.obstacle);
    }
    if (!program.unwound.ok()) return program.unwound.error();
    const auto waiting = decode<WaitingThreads>(program.unwound.value());
    any = any || !waiting.all_wait;
    for (const auto& [thread, call] : waiting.blocking_calls) {
      const std::string earlier = std::exchange(blocking_calls[thread], call);
      any = any || (!earlier.empty() && earlier != call);
    }
  }
  return any;
}

class LocalSampler final : public Sampler {
 public:
  explicit LocalSampler(mca::Registry& registry) : registry_(registry) {}

  Handle sample(const std::vector<pid_t>& ranks, const SampleOptions& options,
                std::function<void(std::vector<Sample>)> done) override {
    std::vector<Target> targets;
    targets.reserve(ranks.size());
    for (const pid_t rank : ranks) targets.push_back({rank, std::bind_front(snapshot_of_rank, rank, options.full)});
    auto unwind = [options](const LibdwSupport& libdw, const Snapshots& snapshots) {
      return encode(libdw.stacks_of(snapshots, options.full, options.search_path).value());
    };
    auto conclude = [done = std::move(done), count = ranks.size()](const Programs& programs) {
      done(samples_from(programs, count));
    };
    return std::make_unique<Sampling>(registry_, std::move(targets), options.patience, std::move(unwind),
                                      std::move(conclude));
  }

  Handle any_computes(const std::vector<pid_t>& ranks, Counters& last, Duration patience,
                      std::function<void(Result<bool>)> done) override {
    Loop& loop = registry_.services().loop;
    Progress progress = find_progress(ranks, loop.now(), last);
    if (progress.is_certain || progress.busy_threads.empty())
      return loop.after({}, std::bind_front(std::move(done), progress.is_certain));
    std::vector<Target> targets;
    targets.reserve(progress.busy_threads.size());
    for (auto& [process, threads] : progress.busy_threads)
      targets.push_back({process, std::bind_front(take_snapshot, process, std::move(threads))});
    auto unwind = [](const LibdwSupport& libdw, const Snapshots& snapshots) {
      return encode(libdw.waiting_of(snapshots).value());
    };
    auto conclude = [done = std::move(done), calls = last.blocking_calls](const Programs& programs) {
      done(any_computes_among(programs, *calls));
    };
    return std::make_unique<Sampling>(registry_, std::move(targets), patience, unwind, std::move(conclude));
  }

 private:
  mca::Registry& registry_;
};

}  // namespace

std::unique_ptr<Sampler> local_sampler(mca::Registry& registry) { return std::make_unique<LocalSampler>(registry); }

}  // namespace muster::stacks
