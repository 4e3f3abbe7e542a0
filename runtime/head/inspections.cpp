#include "runtime/head/inspections.hpp"

#include "runtime/overlay/tally_merger.hpp"

namespace muster::head {

namespace {

class StackSurvey final : public Interface {
 public:
  using Done = std::function<void(std::vector<protocol::JobStacks>)>;

  StackSurvey(Dvm& dvm, std::span<const Job* const> jobs, stacks::SampleOptions question, const IdSet& skipped,
              Done done) {
    protocol::TellStacks order{{}, std::move(question)};
    IdSet daemons;
    for (const Job* job : jobs) {
      if (job->view() == nullptr) continue;
      const protocol::JobLayout& layout = job->view()->layout();
      jobs_[job->id()] = {job->submission().number_of(job->id()), job->view()->size(), layout.daemons, layout.hosts};
      order.jobs.insert(job->id());
      daemons.insert(layout.daemons);
    }
    daemons.erase(skipped);
    daemons.erase(dvm.hosts.starting());
    inquiry_ = dvm.inquiries.ask(daemons, order,
                                 {.on_complete = [this, done = std::move(done)] { done(report()); },
                                  .on_tally = std::bind_front(&overlay::TallyMerger::add, &tallies_)});
    inquiry_->limit_to(order.question.patience + 2 * overlay::AnswerMerger::patience);
  }

 private:
  std::vector<protocol::JobStacks> report() {
    // In each job, the tally of the ranks without a stack sorts first. Some of those ranks' stacks may have come by
    // another route.
    for (protocol::Tally& tally : tallies_.take()) {
      auto& groups = jobs_.at(tally.job).groups;
      if (!groups.empty() && !groups.front().stack) groups.front().ranks.erase(tally.ranks);
      auto& group =
          groups.emplace_back(protocol::StackGroup{std::move(tally.ranks), std::move(tally.daemons), tally.pid});
      if (!tally.what.empty()) group.stack = decode<stacks::Stack>(tally.what);
    }
    std::vector<protocol::JobStacks> all;
    for (auto& [id, job] : jobs_) {
      std::erase_if(job.groups, [](const protocol::StackGroup& group) { return group.ranks.empty(); });
      all.push_back(std::move(job));
    }
    return all;
  }

  std::map<JobId, protocol::JobStacks> jobs_;
  overlay::TallyMerger tallies_;
  std::unique_ptr<Inquiry> inquiry_;
};

}  // namespace

Handle survey_stacks(Dvm& dvm, std::span<const Job* const> jobs, stacks::SampleOptions question, const IdSet& skipped,
                     std::function<void(std::vector<protocol::JobStacks>)> done) {
  return std::make_unique<StackSurvey>(dvm, jobs, std::move(question), skipped, std::move(done));
}

Handle survey_processes(Dvm& dvm, const Job& job, std::function<void(client::ProcessTable)> done) {
  const auto table = std::make_shared<client::ProcessTable>(client::ProcessTable{job.view()->size()});
  auto on_answer = [&hosts = dvm.hosts, table](const IdSet& who, BytesView what) {
    table->hosts.push_back({hosts.records()[who[0]].host.name, decode<std::vector<protocol::RankProcess>>(what)});
  };
  return dvm.inquiries.ask(job.view()->layout().daemons, protocol::TellProcesses{job.id()},
                           {[table, done = std::move(done)] { done(std::move(*table)); }, on_answer});
}

}  // namespace muster::head
