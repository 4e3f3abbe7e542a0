// `muster batch`.
#include <set>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/batch/feeder.hpp"
#include "runtime/cli/batch/rehearsal.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/directory.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/session/submission.hpp"

namespace muster::cli {

namespace {

/// Every line is parsed twice, and many are alike.
void print_each_warning_once(mca::Services& services) {
  services.print = [print = services.print, seen = std::set<std::string>()](const std::string& line) mutable {
    if (seen.insert(line).second) print(line);
  };
}

int print_commands(JobList& jobs, std::vector<bool> done) {
  constexpr std::size_t block_size = std::size_t{64} << 10;
  const Agenda agenda(jobs.graph(), std::move(done));
  std::string block;
  for (Agenda::Job job = 0; job < jobs.size(); ++job) {
    if (!agenda.is_done_before(job)) block += jobs.text_of(job) + '\n';
    if (block.size() < block_size && job + 1 < jobs.size()) continue;
    const int number = write_fully(STDOUT_FILENO, std::exchange(block, {}));
    if (number == EPIPE) break;
    if (number != 0) throw os_error("cannot write to standard output", number);
  }
  return 0;
}

/// So that the folders of an earlier run, which are named by its jobs' ids, can stay where they are.
JobId last_job_in(const OutputStyle& style) {
  constexpr JobId highest = std::numeric_limits<JobId>::max() / 2;
  JobId last = 0;
  if (style.folder.empty() || !style.folder_per_job) return last;
  for (const std::string& name : entries_of(style.folder)) {
    if (const JobId job = whole_number<JobId>(name).value_or(0); job < highest) last = std::max(last, job);
  }
  return last;
}

}  // namespace

int run_batch(daemon::System& system, const CommandLine& line) {
  const BatchOptions& options = line.batch;
  mca::Registry& registry = system.registry();
  print_each_warning_once(registry.services());
  JobList jobs(registry, line);
  if (!options.has_template && same_file(options.log, line.operands[0]))
    throw usage_error("the log would overwrite the file of jobs", "give --log another file");
  if (const int number = options.results.empty() ? 0 : obstacle_to_writing_in(options.results); number != 0)
    throw usage_error(os_error("cannot write to the folder " + in_quotes(options.results), number).cause(),
                      "give --results another");
  std::optional<BatchLog> log;
  if (!options.log.empty()) log.emplace(options.log);
  if (log && !line.dry_run) log->open();
  Successes before =
      log && options.resume ? log->read_successes({jobs, options.results}) : Successes{std::vector<bool>(jobs.size())};
  if (line.dry_run) return print_commands(jobs, std::move(before.done));

  Session session(system);
  session.forward_signals();
  if (line.dvm.empty()) {
    head::Setup setup = session.setup_for(jobs.hosts());
    setup.has_queue = true;
    setup.last_job = last_job_in(line.style);
    session.fork_head(std::move(setup), Session::Output::through_client);
  } else {
    session.connect(DvmDirectory(registry).connect(line.dvm, DvmDirectory::Stay::long_term));
  }
  session.limit_start(time_limit_of(line, registry.services().environment));

  Feeder feeder(system.loop(), session, jobs, options, log ? &*log : nullptr, std::move(before));
  Rehearsal rehearsal(session, jobs, [&] { feeder.start(); });
  return session.run(
      {.on_event = [&](const auto& event) { rehearsal.is_over() ? feeder.take(event) : rehearsal.take(event); },
       .on_interrupt = [&](const Error& why) { feeder.wind_down(why); }});
}

}  // namespace muster::cli
