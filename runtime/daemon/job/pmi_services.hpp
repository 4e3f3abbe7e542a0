// What one pmi component gets for one job.
#pragma once

#include "framework/mca/guard.hpp"
#include "runtime/daemon/job/wire_up.hpp"

namespace muster::daemon {

class WireUp::Services final : public ExtendedPmiServices {
 public:
  /// Throws if the component gives no session.
  Services(WireUp& owner, const mca::Named<Pmi>& pmi);

  const std::string& component() const { return component_; }
  mca::Culprit culprit() const { return {Pmi::framework, component_}; }
  PmiSession& session() const { return *session_; }

  // ---- This host
  IdSet cpus_of(Rank rank) const override { return owner_.ranks_.cpus_of(rank); }
  bool oversubscribed() const override;
  std::string scratch_directory() const override { return owner_.directories_.files; }
  std::string shared_memory_directory() const override { return owner_.directories_.shared_memory; }
  void make_directories() override;
  void topology(Reply<std::string> reply) override;

  // ---- The job and its ranks
  Program program(std::uint32_t index) const override;
  bool is_fault_tolerant() const override { return job_.launch.spec.fault_tolerant; }
  const std::vector<NamedValue>& inheritance() const override { return job_.launch.inheritance; }
  void initialized(Rank rank) override { owner_.initialized(rank, component_); }
  void finalized(Rank rank) override { owner_.init_state_.finalized(rank); }
  void aborted(Rank rank, int code, const std::string& message) override;
  void failed(const Error& why) override { owner_.fail(why); }
  void print(Rank rank, bool is_error, Bytes text) override;

  // ---- Other hosts
  void entered_fence(Rank rank, const std::vector<Participants>& who) override { entered_series(rank, {}, who); }
  void entered_series(Rank rank, const std::string& series, const std::vector<Participants>& who) override;
  void fence(const std::vector<Participants>& who, std::optional<Bytes> data,
             Reply<std::vector<Buffer>> reply) override;
  void fence_in_series(const std::string& series, const std::vector<Participants>& who, std::optional<Bytes> data,
                       Reply<std::vector<Buffer>> reply) override;
  void fetch(RankName rank, Reply<Bytes> reply) override { direct_modex({rank}, std::move(reply)); }
  void fetch_answer(RankName rank, Bytes question, Reply<Bytes> reply) override {
    direct_modex({rank, std::move(question)}, std::move(reply));
  }

  // ---- The head
  void call(BytesView call, Reply<Bytes> reply) override;
  void describe(JobId job, Reply<std::shared_ptr<const Job>> reply) override;
  void publish(NamedValue entry, Reply<std::monostate> reply) override {
    ask(pmi_call::Publish{std::move(entry)}, std::move(reply));
  }
  void offer(NamedValue entry, Reply<std::monostate> reply) override {
    ask(pmi_call::Publish{std::move(entry), true}, std::move(reply));
  }
  void unpublish(std::string name, Reply<std::monostate> reply) override {
    ask(pmi_call::Unpublish{std::move(name)}, std::move(reply));
  }
  void lookup(std::string name, Duration patience, Reply<Bytes> reply) override {
    ask(pmi_call::Lookup{std::move(name), patience}, std::move(reply));
  }
  void spawn(Rank parent, std::vector<SpawnProgram> programs, std::vector<NamedValue> inheritance,
             Reply<JobId> reply) override {
    ask(pmi_call::Spawn{parent, std::move(programs), std::move(inheritance)}, std::move(reply));
  }
  void list_jobs(Reply<IdSet> reply) override { ask(pmi_call::ListJobs{}, std::move(reply)); }
  void list_ranks(JobId job, Reply<std::vector<RankStatus>> reply) override {
    ask(pmi_call::ListRanks{job}, std::move(reply));
  }

 private:
  /// Wraps a reply in the guard, since calling it runs the component's code.
  template <class Value>
  Reply<Value> guarding(Reply<Value> reply) {
    return [this, reply = std::move(reply)](Result<Value> result) {
      if (const auto failure = mca::guard(culprit(), [&] { reply(std::move(result)); })) owner_.fail(*failure);
    };
  }

  FenceSeries series_of(const std::string& name, std::vector<Participants> who) const;
  void direct_modex(protocol::DirectModex modex, Reply<Bytes> reply);

  WireUp& owner_;
  const Assignment& job_;
  std::string component_;
  std::unique_ptr<PmiSession> session_;
};

}  // namespace muster::daemon
