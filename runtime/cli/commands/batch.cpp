// `muster batch`.
#include <set>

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

}  // namespace

int run_batch(daemon::System& system, const CommandLine& line) {
  mca::Registry& registry = system.registry();
  print_each_warning_once(registry.services());
  const JobFile file(registry, line);
  std::optional<BatchLog> log;
  if (same_file(line.log, line.operands[0]))
    throw usage_error("the log would overwrite the file of jobs", "give --log another file");
  if (!line.log.empty()) log.emplace(line.log);
  auto done = log && line.resume ? log->read_successes(file.jobs()) : std::vector<bool>(file.jobs().size());

  Session session(system);
  session.forward_signals();
  if (line.dvm.empty()) {
    head::Setup setup = session.setup_for(file.hosts());
    setup.has_queue = true;
    session.fork_head(std::move(setup), Session::Output::through_client);
  } else {
    session.connect(DvmDirectory(registry).connect(line.dvm, DvmDirectory::Stay::long_term));
  }
  session.limit_start(time_limit_of(line, registry.services().environment));

  Feeder feeder(system.loop(), session, file, log ? &*log : nullptr, std::move(done), line.retries);
  Rehearsal rehearsal(session, file, [&] { feeder.start(); });
  return session.run(
      {.on_event = [&](const auto& event) { rehearsal.is_over() ? feeder.take(event) : rehearsal.take(event); },
       .on_interrupt = [&](const Error& why) { feeder.wind_down(why); }});
}

}  // namespace muster::cli
