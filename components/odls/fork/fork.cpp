// Starts each rank as a child of the daemon.
#include <muster/odls.hpp>

#include "framework/toolbox/speed_hints.hpp"

namespace {

using namespace muster;

class Fork final : public DirectOdls {
 public:
  explicit Fork(Context& context) : context_(context) {}

  std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) override {
    auto process = context_.processes().spawn(launch.command, std::move(on_exit));
    context_.log().at(verbosity::detail, "rank ", launch.rank, " of job ", launch.job.id(), " is pid ", process->pid());
    return process;
  }

 private:
  Context& context_;
};

}  // namespace

MUSTER_COMPONENT(odls, fork, Fork, .priority = 10, .summary = "starts each rank as a child of the daemon");
