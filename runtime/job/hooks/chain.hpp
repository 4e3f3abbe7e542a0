// The hooks that want one job, on the head or on one host. They begin in falling priority, and end in reverse.
#pragma once

#include "runtime/job/hooks/hook.hpp"
#include "runtime/protocol/hooks.hpp"

namespace muster::hooks {

class Chain {
 public:
  explicit Chain(HookedJob& job) : job_(job) {}

  /// Asks each included hook, and returns those of the plan that are not among them. Having asked all, it throws
  /// if one has failed, or if one that the plan or this host's parameters require is not there.
  std::vector<std::string> choose(const protocol::HookPlan& plan = {});
  /// For the hosts, from the head's stack.
  protocol::HookPlan plan() const;
  bool holds_ranks() const;
  bool needs_coordinator() const;
  bool serves(unsigned stages) const;
  std::vector<NamedValue> reports() const;

  /// These two throw the first failure. The first is for the head, and does the choosing too.
  void submit();
  void start_rank(const muster_rank_facts& rank, Command& command);
  /// Tells every hook, and then throws the first failure.
  void rank_has_exited(const muster_rank_facts& rank);

  /// Calls job_starting of one hook after another, until one fails. `done` may be called at once, as may the next.
  void start(std::function<void(std::optional<Error>)> done);
  /// Calls job_ending or job_finished of every hook whose turn had come, whichever fails.
  void end(Stage stage, std::function<void(const Error&)> on_failure, Callback done);
  /// Kills the callback that is under way. Neither the further ones follow, nor `done`.
  void cancel();
  /// The same, and no hook gets its end.
  void abandon();
  /// The hook whose callback is under way, if any.
  const Hook* busy() const { return busy_; }
  /// Whether end() would call any.
  bool awaits(Stage stage) const;

 private:
  void add_if_willing(const mca::JobHook& component, const protocol::HookPlan& plan);
  void require(const std::vector<std::string>& names) const;

  HookedJob& job_;
  std::vector<std::unique_ptr<Hook>> hooks_;
  /// How many of them have had their turn to begin, and not yet to end.
  std::size_t begun_ = 0;
  const Hook* busy_ = nullptr;
  Handle call_;
};

}  // namespace muster::hooks
