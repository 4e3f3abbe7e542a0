// A job's hooks as the head sees them: the callbacks on the head, and the two rounds in which the hosts' hooks start
// and end.
#pragma once

#include "runtime/head/coordinator_search.hpp"
#include "runtime/head/dvm.hpp"
#include "runtime/head/submission.hpp"
#include "runtime/job/hooks/chain.hpp"
#include "runtime/job/job_view.hpp"

namespace muster::head {

class HeadHooks final : hooks::HookedJob {
 public:
  /// All that this refers to outlives the hooks, which may change the request and the submission's time limit.
  struct Subject {
    JobId id;
    /// 0 unless the job was spawned.
    JobId parent;
    mca::Registry& registry;
    client::Submit& request;
    Submission& submission;
  };

  /// `on_failed` hears of the failures at the job's end.
  HeadHooks(Dvm& dvm, Subject job, std::function<void(const Error&)> on_failed)
      : dvm_(dvm), job_(job), on_failed_(std::move(on_failed)) {}

  /// Throws if a hook refuses the job, or fails.
  void submit() { chain_.submit(); }
  protocol::HookPlan plan() const { return chain_.plan(); }
  /// The hosts have been sent the plan. If the plan holds the ranks back, this has them started once every host is
  /// prepared.
  void launched(const JobView& view);
  void stop_preparing() {
    preparing_.reset();
    search_.reset();
  }
  void note_missing(DaemonId daemon, const std::string& hook);

  bool have_work_at_end() const { return chain_.serves(hooks::job_ending); }
  /// These two end the hooks on the hosts and on the head. Each calls back, perhaps at once.
  void end_on(const IdSet& daemons, Callback on_done);
  void finish(const std::optional<Error>& failure, Callback on_done);
  void hosts_lost(const IdSet& daemons, const Error& why);
  /// The user will not wait, so from here on end_on() and finish() each give the hooks only a moment.
  void shorten_waits();

 private:
  mca::Registry& registry() const override { return job_.registry; }
  muster_job_facts facts() const override;
  std::vector<protocol::Program>& programs() override { return job_.request.spec.programs; }
  Environment environment() const override;
  const Environment& variables() const override { return job_.request.spec.variables; }
  void print(const std::string& line) override { job_.submission.tell(client::Notice{line}); }
  Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) override {
    return dvm_.machine.offload(work, std::move(done));
  }
  muster_submitter_facts submitter() const override;
  void set_time_limit(Duration limit) override;
  Host host(std::uint32_t index, const std::string& hook) const override;

  void start_ranks();
  void warn_of_missing_hooks();
  void take_results(const IdSet& daemons, BytesView answer);
  void begin_waiting(Callback on_done);
  void stop_waiting();

  Dvm& dvm_;
  Subject job_;
  std::function<void(const Error&)> on_failed_;
  const std::string name_ = concat(dvm_.overlay.identity().instance, '@', job_.id);
  hooks::Chain chain_{*this};
  /// Null until the job is launched.
  const JobView* view_ = nullptr;
  Duration launched_at_{};
  Duration elapsed_{};
  std::optional<Error> failure_;

  std::unique_ptr<Inquiry> preparing_;
  std::optional<CoordinatorSearch> search_;
  std::map<std::string, IdSet> missing_hooks_;
  Handle missing_hooks_timer_;
  /// By hook, and then by daemon. Hosts that have said the same share one text.
  std::map<std::string, std::map<DaemonId, std::shared_ptr<const std::string>>> reports_;
  /// By their message, so that hosts that fail alike are named together.
  std::map<std::string, std::pair<Error, IdSet>> host_failures_;
  std::unique_ptr<Inquiry> ending_;
  Handle permit_;

  Callback on_done_;
  bool has_short_waits_ = false;
  Handle wait_timer_;
};

}  // namespace muster::head
