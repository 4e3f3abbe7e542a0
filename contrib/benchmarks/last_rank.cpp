// An odls component that starts only the last rank of each host, so that one machine can hold a job of any size.
// To Muster the other ranks seem to run until they get a signal.
#include <muster/odls.hpp>

namespace {

using namespace muster;

class Phantom final : public Process {
 public:
  Phantom(Loop& loop, ExitHandler on_exit) : loop_(loop), on_exit_(std::move(on_exit)) {}

  pid_t pid() const override { return 0; }
  Usage usage() const override { return {}; }
  void signal(int number) override {
    if (!end_) end_ = loop_.after({}, [on_exit = std::move(on_exit_), number] { on_exit({.signal = number}); });
  }

 private:
  Loop& loop_;
  ExitHandler on_exit_;
  Handle end_;
};

class LastRank final : public Odls {
 public:
  explicit LastRank(Context& context) : context_(context) {}

  std::unique_ptr<Process> launch(RankLaunch launch, ExitHandler on_exit) override {
    const IdSet local = launch.job.ranks_on(launch.job.host_of(launch.rank));
    if (launch.rank == local[local.size() - 1]) return context_.processes().spawn(launch.command, std::move(on_exit));
    return std::make_unique<Phantom>(context_.loop(), std::move(on_exit));
  }

 private:
  Context& context_;
};

}  // namespace

MUSTER_COMPONENT(odls, last_rank, LastRank, .priority = 1, .summary = "starts only the last rank of each host");
