// A job's hooks on this host.
#pragma once

#include "runtime/daemon/job/failure_log.hpp"
#include "runtime/daemon/job/hook_facts.hpp"
#include "runtime/job/hooks/chain.hpp"

namespace muster::daemon {

class HostHooks final : hooks::HookedJob {
 public:
  /// The hooks may change the job's programs.
  HostHooks(Assignment& job, FailureLog& failures) : job_(job), failures_(failures) {}

  /// Calls back, perhaps at once, when the hooks have prepared the host or the job has failed.
  void prepare(const Callback& on_done);
  void stop_preparing() { chain_.cancel(); }
  /// The hook that is preparing the host, or nothing.
  std::string awaited() const { return chain_.busy() != nullptr ? chain_.busy()->name() : ""; }

  /// On the host of rank 0. The ports stay reserved for as long as this object lasts. Throws if no port is free.
  protocol::CoordinatorOffer offer_coordinator();
  void set_coordinator(protocol::Coordinator coordinator);

  /// rank_starting() and rank_started() throw a hook's failure. Call rank_started() after the odls has started the
  /// rank.
  void rank_starting(Rank rank, Command& command);
  void rank_started();
  void rank_exited(Rank rank, pid_t pid, const Exit& exit);

  /// Whether end() has anything to do or to tell.
  bool need_ending() const;
  /// The longest that the rest of end() may take.
  Duration time_to_end() const;
  /// Calls back, perhaps at once.
  void end(Callback on_done);
  /// Leaves end() nothing to do but remove the folders.
  void abandon();
  protocol::HookResults results() const { return {chain_.reports(), late_failures_}; }

 private:
  mca::Registry& registry() const override { return job_.registry(); }
  muster_job_facts facts() const override { return facts_.of_job(); }
  Host host(std::uint32_t index, const std::string& /*hook*/) const override {
    return {job_.view->host_name(index), job_.view->ranks_on(index).size()};
  }
  std::vector<protocol::Program>& programs() override { return job_.launch.spec.programs; }
  Environment environment() const override { return job_.environment().of_job(); }
  const Environment& variables() const override { return job_.launch.spec.variables; }
  void print(const std::string& line) override { job_.daemon.tell_head(protocol::LogLine{job_.id(), line}); }
  Handle offload(const BlockingWork& work, std::function<void(Result<Bytes>)> done) override {
    return job_.daemon.machine.offload(work, std::move(done));
  }
  std::string make_directory(const std::string& hook) override;
  std::optional<muster_coordinator_facts> coordinator(const std::string& hook) const override;
  muster_rank_facts local_rank(std::uint32_t index) const override { return facts_.of_rank(job_.local_ranks[index]); }
  std::uint32_t cores_of(std::uint32_t local_rank) override { return facts_.cores_of(local_rank); }

  Scratch directories() const { return job_.daemon.machine.scratch().inside(concat("hooks-", job_.id())); }
  bool is_ending() const { return on_ended_ && chain_.busy() != nullptr; }
  void remove_directories();

  Assignment& job_;
  FailureLog& failures_;
  HookFacts facts_{job_};
  std::vector<ReservedPort> ports_;
  Handle port_listener_;
  protocol::Coordinator coordinator_;
  hooks::Chain chain_{*this};
  /// What the hooks have added to the command of the rank that is being started.
  std::shared_ptr<const Interface> additions_;
  std::vector<Error> late_failures_;
  Callback on_ended_;
  Handle removal_;
};

}  // namespace muster::daemon
