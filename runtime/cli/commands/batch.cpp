// `muster batch`.
#include <set>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/batch/preflight.hpp"
#include "runtime/cli/batch/runner.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/commands/job_client.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/submission.hpp"

namespace muster::cli {

namespace {

using protocol::client::BatchAccepted;
using protocol::client::BeginBatch;

/// Every line is parsed twice, and many are alike.
void print_each_warning_once(mca::Services& services) {
  services.print = [print = services.print, seen = std::set<std::string>()](const std::string& line) mutable {
    if (seen.insert(line).second) print(line);
  };
}

int print_commands(JobList& jobs, std::vector<bool> done) {
  constexpr std::size_t block_size = std::size_t{64} << 10;
  const ReadyQueue queue(jobs.graph(), std::move(done));
  std::string block;
  for (ReadyQueue::Job job = 0; job < jobs.size(); ++job) {
    if (!queue.is_done_before(job)) block += jobs.text_of(job) + '\n';
    if (block.size() < block_size && job + 1 < jobs.size()) continue;
    if (!print(std::exchange(block, {}))) break;
  }
  return 0;
}

/// The highest job id among an earlier run's output folders. New ids start above it, so those folders can stay.
JobId last_job_in(const OutputStyle& style) {
  constexpr JobId highest = std::numeric_limits<JobId>::max() / 2;
  JobId last = 0;
  if (style.folder.empty() || !style.folder_per_job) return last;
  for (const std::string& name : entries_of(style.folder)) {
    if (const JobId job = whole_number<JobId>(name).value_or(0); job < highest) last = std::max(last, job);
  }
  return last;
}

/// For `muster ps`.
std::string title_of(const CommandLine& line) {
  constexpr std::size_t most_words = 16;
  const auto shown = std::span(line.operands).first(std::min(line.operands.size(), most_words));
  return concat("batch ", join(std::vector(shown.begin(), shown.end()), " "),
                shown.size() < line.operands.size() ? " ..." : "");
}

/// Connects to the DVM, or forks a private head. Returns what connect_for_jobs() does.
std::string reach_head(Session& session, mca::Registry& registry, const CommandLine& line, const JobList& jobs,
                       Background* background) {
  if (line.uses_dvm()) return connect_for_jobs(session, registry, line, background);
  head::Setup setup = session.setup_for(jobs.hosts());
  setup.has_queue = true;
  setup.min_hosts = line.min_hosts;
  setup.last_job = last_job_in(line.style);
  session.fork_head(std::move(setup), Session::Output::through_client);
  return {};
}

/// `background` is null without --detach.
int run_to_end(daemon::System& system, const CommandLine& line, Background* background) {
  const BatchOptions& options = line.batch;
  mca::Registry& registry = system.registry();
  print_each_warning_once(registry.services());
  JobList jobs(registry, line);
  if (!options.has_template && same_file(options.log, line.operands[0]))
    throw usage_error("the log would overwrite the file of jobs", "give --log another file");
  if (!options.results.empty()) require_writable_folder(options.results, "--results");
  std::optional<BatchLog> log;
  if (!options.log.empty()) log.emplace(options.log);
  if (log && !line.dry_run) log->open();
  Successes before =
      log && options.resume ? log->read_successes({jobs, options.results}) : Successes{std::vector<bool>(jobs.size())};
  if (line.dry_run) return print_commands(jobs, std::move(before.done));

  Session session(system);
  session.forward_signals();
  const BeginBatch beginning{title_of(line), reach_head(session, registry, line, jobs, background)};
  session.limit_start(time_limit_of(line, registry.services().environment));

  BatchRunner runner(system.loop(), session, jobs, line, log ? &*log : nullptr, std::move(before));
  BatchPreflight preflight(session, jobs, line.min_hosts, [&] { session.send(beginning); });
  const auto on_event = [&](const protocol::client::Event& event) {
    if (!preflight.is_over()) return preflight.take(event);
    const auto* accepted = std::get_if<BatchAccepted>(&event);
    if (accepted == nullptr) return runner.take(event);
    runner.start(*accepted);
    if (background != nullptr) background->detach(accepted->batch, session.presenter());
  };
  return session.run({.on_event = on_event, .on_interrupt = [&](const Error& why) { runner.wind_down(why); }});
}

}  // namespace

int run_batch(daemon::System& system, const CommandLine& line) {
  return run_job_client(system, line,
                        [&](daemon::System& own, Background* background) { return run_to_end(own, line, background); });
}

}  // namespace muster::cli
