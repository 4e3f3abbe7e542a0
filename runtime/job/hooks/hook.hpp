// One hook in one job: its state, and its callbacks, which run on the loop or in a forked child.
#pragma once

#include <list>
#include <map>

#include "framework/mca/jobhook.hpp"
#include "runtime/job/hooks/handles.hpp"
#include "runtime/job/hooks/hooked_job.hpp"

namespace muster::hooks {

/// The callbacks, as bits.
enum Stage : std::uint8_t {
  wants = 1,
  job_submitted = MUSTER_JOB_SUBMITTED,
  job_starting = MUSTER_JOB_STARTING,
  rank_starting = MUSTER_RANK_STARTING,
  rank_forked = MUSTER_RANK_FORKED,
  rank_exited = MUSTER_RANK_EXITED,
  job_ending = MUSTER_JOB_ENDING,
  job_finished = MUSTER_JOB_FINISHED,
};
const char* name_of(Stage stage);

class Hook : public muster_job {
 public:
  Hook(HookedJob& hooked, const mca::JobHook& component);
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;

  std::string name() const { return table().name; }
  std::string place() const { return concat("jobhook ", table().name); }
  const muster_jobhook& table() const { return component_.descriptor.table; }
  /// Whether the hook has a callback for any of these stages, and has not skipped it.
  bool serves(unsigned stages) const;

  Bytes state() const { return Bytes(reinterpret_cast<const char*>(state_.data()), table().state_size); }
  /// Throws if the size is not this hook's.
  void restore(BytesView state);
  const std::string& report() const { return report_; }
  bool needs_coordinator() const { return needs_coordinator_; }

  // These throw the hook's failure, and do nothing if it lacks the callback.
  bool wants_job();
  void call(Stage stage, RankHandle* rank = nullptr);
  /// Calls back from the loop. Dropping the handle kills the callback's process.
  [[nodiscard]] Handle call_in_child(Stage stage, std::function<void(std::optional<Error>)> done);

 private:
  friend struct Calls;
  struct Effects;

  /// One call of a callback: what it has been handed, and what it has told Muster.
  struct Invocation {
    Stage stage;
    bool is_in_child = false;
    std::optional<Error> failure;
    std::optional<muster_job_facts> facts;
    muster_submitter_facts submitter{};
    muster_coordinator_facts coordinator{"", 0};
    std::list<muster_host_facts> hosts;
    std::list<muster_rank_facts> ranks;
    std::list<std::string> texts;
    std::map<std::uint32_t, CommandHandle> programs;
    /// What the hook has logged in a forked child, which cannot print.
    std::vector<std::string> lines;
  };

  void invoke(Invocation& invocation, const Callback& callback);
  void invoke(Invocation& invocation, RankHandle* rank);
  Effects run_in_child(Stage stage);
  std::optional<Error> take_effects(Stage stage, const Result<Bytes>& result);

  HookedJob& job_;
  const mca::JobHook& component_;
  /// Never empty, so that a hook with no state has an address too.
  std::vector<std::max_align_t> state_;
  std::string report_;
  unsigned skipped_ = 0;
  bool needs_coordinator_ = false;
  /// Null outside a callback.
  Invocation* invocation_ = nullptr;
};

}  // namespace muster::hooks
