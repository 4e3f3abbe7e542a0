// The hooks that want one job, on the head or on one host. They begin in falling priority, and end in reverse.
#pragma once

#include "runtime/job/hooks/hook.hpp"
#include "runtime/protocol/hooks.hpp"

namespace muster::hooks {

class Chain {
 public:
  explicit Chain(HookedJob& job) : job_(job) {}

  /// Asks each included hook whether it wants the job. Returns the names of the plan's hooks that are not included
  /// here. After it has asked all, it throws if a hook has failed, or if one that the plan or this host's parameters
  /// require is missing.
  std::vector<std::string> choose(const protocol::HookPlan& plan = {});
  /// On the head: what the launch message tells the hosts of this chain.
  protocol::HookPlan plan() const;
  bool holds_ranks() const;
  bool needs_coordinator() const;
  bool serves(unsigned stages) const;
  std::vector<NamedValue> reports() const;

  /// submit() and start_rank() throw the first failure. submit() is for the head, and calls choose() too.
  void submit();
  void start_rank(const muster_rank_facts& rank, Command& command);
  /// Tells every hook, and then throws the first failure.
  void rank_has_exited(const muster_rank_facts& rank);

  /// Calls job_starting of one hook after another, until one fails. Here and in end(), `done` may be called at once.
  void start(std::function<void(std::optional<Error>)> done);
  /// Calls job_ending or job_finished of every hook that has begun, in reverse order, even if some of them fail.
  void end(Stage stage, std::function<void(const Error&)> on_failure, Callback done);
  /// Kills the callback that is under way. No further hook is called, nor is `done`.
  void cancel();
  /// As cancel(), and a later end() calls no hook.
  void abandon();
  /// The hook whose callback is under way, if any.
  const Hook* busy() const { return busy_; }
  /// Whether end() would call any hook.
  bool awaits(Stage stage) const;

 private:
  void add_if_willing(const mca::JobHook& component, const protocol::HookPlan& plan);
  void require(const std::vector<std::string>& names) const;

  HookedJob& job_;
  std::vector<std::unique_ptr<Hook>> hooks_;
  /// How many hooks, from the front, have had their turn to begin and have yet to be ended.
  std::size_t begun_ = 0;
  const Hook* busy_ = nullptr;
  Handle call_;
};

}  // namespace muster::hooks
