// Joins a process's native and Python frames into its stack.
#include <list>
#include <muster/codec.hpp>

#include "framework/stacks/libdw_support.hpp"
#include "framework/stacks/libraries.hpp"
#include "framework/stacks/support/python.hpp"
#include "framework/stacks/support/trim.hpp"
#include "framework/stacks/support/unwinder.hpp"

namespace muster::stacks {

namespace {

bool is_interpreter(const Frame& frame) { return is_python(frame.module); }

/// The main thread if it communicates. Otherwise the first thread that runs and does not just spin in OpenMP's runtime,
/// and with no such thread, the main one again.
std::size_t most_informative_thread(const ProcessSnapshot& process, const std::vector<Frames>& frames) {
  if (trim_frames(frames.front(), process.program).communicates) return 0;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (process.threads[index].state == 'R' && !idles_in_openmp(frames[index])) return index;
  }
  return 0;
}

/// Merges the threads that are alike. The order does not depend on the threads' ids, and the main one is first.
std::vector<Threads> folded(const ProcessSnapshot& process, const std::vector<Frames>& frames) {
  std::map<Bytes, Threads> others;
  for (std::size_t index = 1; index < frames.size(); ++index) {
    const Threads one{process.threads[index].name, 0, frames[index]};
    ++others.try_emplace(encode(one), one).first->second.count;
  }
  std::vector<Threads> all{{process.threads.front().name, 1, frames.front()}};
  for (auto& [bytes, alike] : others) all.push_back(std::move(alike));
  return all;
}

/// The stack of one process, whose Python frames are still on their way.
class StackBuilder {
 public:
  StackBuilder(const ProcessSnapshot& process, Unwinder& unwinder, bool full) : full_(full) {
    const std::vector<Frames> frames = unwinder.unwind(process);
    const std::size_t chosen = most_informative_thread(process, frames);
    thread_ = process.threads[chosen].id;
    is_main_thread_ = chosen == 0;
    stack_ = bare_stack(process.threads[chosen]);
    TrimmedFrames kept = trim_frames(frames[chosen], process.program);
    stack_.frames = std::move(kept.frames);
    if (kept.communicates && stack_.activity != Activity::stopped) stack_.activity = Activity::communicating;
    if (full) stack_.threads = folded(process, frames);
    if (std::ranges::any_of(stack_.frames, is_interpreter)) python_.emplace(process.pid);
  }

  Stack finish() {
    if (!python_) return std::move(stack_);
    // Of the native frames only the call that Python has made says anything.
    stack_.frames.resize(is_interpreter(stack_.frames.front()) ? 0 : 1);
    try {
      for (PythonThread& thread : python_->threads()) add(std::move(thread));
    } catch (const Error& error) {
      stack_.frames.push_back({.function = "Python"});
      stack_.note = error.cause();
    }
    return std::move(stack_);
  }

 private:
  void add(PythonThread thread) {
    if (thread.id != 0 ? thread.id == thread_ : is_main_thread_ && thread.name == "MainThread")
      std::ranges::copy(thread.frames, std::back_inserter(stack_.frames));
    if (full_) stack_.threads.push_back({"Python " + thread.name, 1, std::move(thread.frames)});
  }

  bool full_;
  pid_t thread_ = 0;
  bool is_main_thread_ = false;
  Stack stack_;
  std::optional<PySpy> python_;
};

// NOLINTBEGIN(concurrency-mt-unsafe): a forked child has one thread.

/// libdw would otherwise ask servers on the Internet for debug information.
void stay_offline() { ::unsetenv("DEBUGINFOD_URLS"); }

Result<std::vector<Stack>> stacks_of(std::span<const ProcessSnapshot> snapshots, bool full,
                                     const std::string& search_path) try {
  stay_offline();
  ::setenv("PATH", search_path.c_str(), 1);
  Unwinder unwinder(full ? Unwinder::Lines::all : Unwinder::Lines::of_program);
  std::list<StackBuilder> builders;
  for (const ProcessSnapshot& process : snapshots) builders.emplace_back(process, unwinder, full);
  std::vector<Stack> stacks;
  for (StackBuilder& builder : builders) stacks.push_back(builder.finish());
  return stacks;
} catch (const std::exception& error) {
  return Error(error.what());
}

// NOLINTEND(concurrency-mt-unsafe)

Result<WaitingThreads> waiting_of(std::span<const ProcessSnapshot> snapshots) try {
  stay_offline();
  Unwinder unwinder(Unwinder::Lines::none);
  WaitingThreads waiting;
  for (const ProcessSnapshot& process : snapshots) {
    for (auto thread = process.threads.begin(); const Frames& frames : unwinder.unwind(process)) {
      const pid_t id = (thread++)->id;
      const TrimmedFrames kept = trim_frames(frames, process.program);
      if (!kept.communicates && !idles_in_openmp(frames)) return WaitingThreads{false};
      if (kept.communicates && is_blocking_mpi_call(kept.frames.front().function))
        waiting.blocking_calls[id] = encode(kept.frames);
    }
  }
  return waiting;
} catch (const std::exception& error) {
  return Error(error.what());
}

}  // namespace

}  // namespace muster::stacks

extern "C" __attribute__((visibility("default")))
const muster::stacks::LibdwSupport muster_support_libdw{muster::stacks::stacks_of, muster::stacks::waiting_of};
