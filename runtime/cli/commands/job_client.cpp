#include "runtime/cli/commands/job_client.hpp"

#include "runtime/cli/dvm/directory.hpp"

namespace muster::cli {

int run_job_client(daemon::System& system, const CommandLine& line, const JobClient& client) {
  if (!line.detach) return client(system, nullptr);
  return Background::start(system.registry().settings(), line,
                           [&](daemon::System& own, Background& background) { return client(own, &background); });
}

std::string connect_for_jobs(Session& session, mca::Registry& registry, const CommandLine& line,
                             Background* background) {
  DvmDirectory directory(registry);
  auto dvm = directory.connect(line.dvm, DvmDirectory::Stay::long_term);
  std::string stem;
  if (background != nullptr)
    stem = background->stem_for(directory.as_typed(dvm.files.name), registry.services().environment);
  session.connect(std::move(dvm));
  return stem;
}

}  // namespace muster::cli
