#include "runtime/cli/dvm/standing_head.hpp"

#include <sys/prctl.h>

#include <csignal>

#include "framework/os/stream_connection.hpp"
#include "runtime/cli/dvm/discovery.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/local_socket.hpp"
#include "runtime/cli/session/private_head.hpp"
#include "runtime/daemon/system/keeper.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

/// Hands the user's own clients to the head.
class Door {
 public:
  Door(Loop& loop, head::Head& head, Descriptor listener) : loop_(loop), head_(head), listener_(std::move(listener)) {
    watch();
  }

 private:
  void watch() {
    wait_ = loop_.when_readable(listener_.get(), [this] { admit(); });
  }

  void admit() {
    if (Descriptor client = accept_own_user(listener_)) {
      head_.attach(connection_over(loop_, std::move(client)));
    } else if (errno == EMFILE || errno == ENFILE) {
      wait_ = loop_.after(std::chrono::milliseconds(100), [this] { watch(); });
    }
  }

  Loop& loop_;
  head::Head& head_;
  Descriptor listener_;
  Handle wait_;
};

/// All that the two forked processes share.
struct Station {
  const mca::Settings& settings;
  daemon::Scratch scratch;
  StandingHead plan;
  DvmDirectory::Claim claim;
  Descriptor first_client;

  int keep(Duration patience) {
    leave_starter();
    const int status = daemon::run_under_keeper(
        scratch, patience, [this](const Descriptor& keeper) { return status_of([&] { return serve(keeper); }); });
    plan.directory.release(plan.name);
    return status;
  }

  void leave_starter() {
    ::setsid();
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
    if (plan.in_foreground) {
      ::prctl(PR_SET_PDEATHSIG, SIGTERM);
      return;
    }
    const Descriptor log(::open(plan.directory.log_path(plan.name).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    ::dup2(log.get(), STDERR_FILENO);
  }

  int serve(const Descriptor& keeper) {
    daemon::System system(settings);
    EventLoop& loop = system.loop();
    head::Head head(system.registry(), system.become_daemon(scratch), plan.setup, [&] { loop.stop(); });
    head.attach(connection_over(loop, std::move(first_client)));
    const Door door(loop, head, std::move(claim.listener));
    std::optional<Beacon> beacon;
    if (plan.meeting_place)
      beacon.emplace(system.registry(), std::move(plan.meeting_place), plan.setup.key, head.contact());

    const auto signals = stop_on_signals(loop, [&](const Error& why) { head.stop(why); });
    Handle keeper_watch = loop.when_readable(keeper.get(), [&] {
      keeper_watch.reset();
      plan.directory.release(plan.name);
      head.stop(Error("the head's keeper has died"));
    });
    loop.run();
    return 0;
  }
};

}  // namespace

Descriptor start_standing_head(mca::Registry& registry, StandingHead plan) {
  auto [ours, theirs] = socket_pair();
  auto claim = plan.directory.claim(plan.name);
  Station station{registry.settings(), daemon::Scratch::choose(registry.services().environment), std::move(plan),
                  std::move(claim), std::move(theirs)};
  const pid_t keeper = ::fork();
  if (keeper < 0) throw os_error("cannot start the head");
  if (keeper > 0) return std::move(ours);

  close_descriptors_except({station.claim.lock.get(), station.claim.listener.get(), station.first_client.get(),
                            station.plan.meeting_place.get()});
  ::_exit(status_of([&] { return station.keep(registry.parameters().duration(parameter::host_timeout)); }));
}

}  // namespace muster::cli
