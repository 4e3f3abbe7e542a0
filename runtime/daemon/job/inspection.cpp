#include "runtime/daemon/job/inspection.hpp"

#include "runtime/overlay/tally_merger.hpp"

namespace muster::daemon {

namespace {

using protocol::client::RankRow;

bool runs(const RankRow& rank) { return rank.pid != 0 && !rank.status; }

std::vector<RankRow> rows_of(const LocalJob& job) {
  return job.rows([](Rank /*rank*/) { return false; });
}

}  // namespace

Handle sample_stacks(DaemonContext& daemon, std::span<LocalJob* const> jobs, stacks::SampleOptions question,
                     std::function<void(std::vector<protocol::Tally>)> done) {
  overlay::TallyMerger tallies;
  std::vector<protocol::Tally> running;
  std::vector<pid_t> processes;
  for (const LocalJob* job : jobs) {
    for (const RankRow& rank : rows_of(*job)) {
      protocol::Tally tally{job->assignment().id(), {}, IdSet::of(rank.rank), IdSet::of(daemon.tree().id()), rank.pid};
      if (runs(rank)) {
        running.push_back(std::move(tally));
        processes.push_back(rank.pid);
        continue;
      }
      const auto activity = rank.status ? stacks::Activity::exited : stacks::Activity::starting;
      tally.what = encode(stacks::Stack{activity, rank.awaited_path});
      tallies.add(std::move(tally));
    }
  }
  // py-spy may well be installed beside the job's own Python.
  if (const auto path = jobs.empty() ? std::nullopt : jobs.front()->assignment().launch.environment.get("PATH"))
    question.search_path += concat(question.search_path.empty() ? "" : ":", *path);
  auto conclude = [tallies = std::move(tallies), running = std::move(running),
                   done = std::move(done)](const std::vector<stacks::Sample>& samples) mutable {
    for (std::size_t index = 0; index < samples.size(); ++index) {
      running[index].what = encode(samples[index].stack);
      running[index].pid = samples[index].pid;
      tallies.add(std::move(running[index]));
    }
    done(tallies.take());
  };
  return daemon.machine.sampler().sample(processes, question, std::move(conclude));
}

Handle look_for_progress(DaemonContext& daemon, std::span<LocalJob* const> jobs, Duration patience,
                         std::function<void(Result<bool>)> done) {
  bool has_progressed = false;
  std::vector<pid_t> processes;
  for (LocalJob* job : jobs) {
    has_progressed = job->io().take_signs_of_life() || job->is_preparing() || has_progressed;
    for (const RankRow& rank : rows_of(*job)) {
      if (runs(rank)) processes.push_back(rank.pid);
    }
    std::ranges::copy(job->containment().orphans(), std::back_inserter(processes));
  }
  if (has_progressed || processes.empty())
    return daemon.loop().after({}, std::bind_front(std::move(done), has_progressed));
  return daemon.machine.sampler().any_computes(processes, jobs.front()->counters, patience, std::move(done));
}

}  // namespace muster::daemon
