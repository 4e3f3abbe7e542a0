#include "runtime/cli/dvm/standing_head.hpp"

#include <sys/prctl.h>

#include <csignal>

#include "framework/mca/wanted.hpp"
#include "framework/os/stream_connection.hpp"
#include "framework/os/surroundings.hpp"
#include "framework/toolbox/socket_pair.hpp"
#include "runtime/cli/dvm/client_listener.hpp"
#include "runtime/cli/dvm/discovery.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/output/format.hpp"
#include "runtime/cli/session/local_socket.hpp"
#include "runtime/cli/session/private_head.hpp"
#include "runtime/daemon/system/keeper.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

/// Takes the head's log lines off its loop, since standard error may be a stalled pipe or on a dead file server.
class LogWriter {
 public:
  explicit LogWriter(Loop& loop) : writer_(loop, {.on_failure = [](const Error& /*why*/) {}}) {}

  void write(const std::string& line) {
    writer_.write({.to = {STDERR_FILENO}, .payload = Buffer(line + '\n'), .is_message = true});
  }

  void flush(Callback on_flushed) {
    writer_.limit_wait();
    writer_.when_idle(std::move(on_flushed));
  }

 private:
  OutputWriter writer_;
};

/// The two processes of a standing head, and the state that both inherit. The keeper runs first and forks the head.
struct KeeperAndHead {
  const mca::Settings& settings;
  daemon::Scratch scratch;
  StandingHead plan;
  DvmDirectory::Claim claim;
  Descriptor first_client;
  mca::CallRecord& record = mca::CallRecord::shared();

  int run_keeper(Duration patience) {
    detach_from_command();
    const daemon::KeeperOptions options{patience, record, std::bind_front(&KeeperAndHead::log_stall, this)};
    const int status = daemon::run_under_keeper(scratch, options, [this](const Descriptor& keeper) {
      return status_of([&] { return serve_clients(keeper); });
    });
    if (status == 0) {
      plan.directory.release(plan.name);
    } else {
      log_death(status);
      plan.directory.remove_sockets(plan.name);
    }
    return status;
  }

  void write_to_log(const Error& news) const { write_fully(claim.lock.get(), message_for(news.at(timestamp()))); }
  void log_blame(const Error& why) const { write_to_log(why.at(concat(DvmHead::blame_mark, own_host_name()))); }

  void log_stall(const std::optional<Error>& stall) const {
    if (stall) return log_blame(*stall);
    write_to_log(Error("that component has returned"));
  }

  void log_death(int exit_status) const {
    if (const auto last_words = record.last_words()) return log_blame(*last_words);
    if (exit_status > status::signalled) return write_to_log(head_killed_by(exit_status - status::signalled));
    write_to_log(Error(concat("the head has failed with status ", exit_status)));
  }

  void detach_from_command() {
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

  int serve_clients(const Descriptor& keeper) {
    daemon::System system(settings);
    EventLoop& loop = system.loop();
    mca::Registry& registry = system.registry();
    daemon::Machine& machine = system.become_daemon(scratch);
    const auto log = std::make_shared<LogWriter>(loop);
    registry.services().print = [log](const std::string& line) { log->write(line); };
    head::Head head(registry, machine, plan.setup, [&] { log->flush([&] { loop.stop(); }); });
    head.attach(connection_over(loop, std::move(first_client)));
    mca::warn_of_left_out(registry);

    const auto capacities = ClientListener::capacities(registry, machine, plan.setup);
    const ClientListener job_listener(loop, head, std::move(claim.listener), capacities.jobs, [&] {
      log->write(concat("muster: warning: the head has descriptors for ", capacities.jobs,
                        " clients at a time, so others have to wait; raise `ulimit -Hn`"));
    });
    const ClientListener control_listener(loop, head, std::move(claim.control_listener), capacities.control);
    auto [for_jobs, for_control] =
        open_fallback_sockets(plan.directory.path(), claim.lock, std::hash<Bytes>()(registry.services().random(8)));
    const ClientListener fallback_job_listener(loop, head, std::move(for_jobs), capacities.jobs);
    const ClientListener fallback_control_listener(loop, head, std::move(for_control), capacities.control);
    std::optional<DiscoveryServer> discovery;
    if (plan.discovery_socket)
      discovery.emplace(registry, std::move(plan.discovery_socket), plan.setup.key, head.contact());

    const auto signals = stop_on_signals(loop, [&](const Error& why) { head.stop(why); });
    Handle keeper_watch = loop.when_readable(keeper.get(), [&] {
      keeper_watch.reset();
      plan.directory.release(plan.name);
      head.stop(Error("the head's keeper has died"));
    });
    run_head(loop, record);
    return 0;
  }
};

}  // namespace

DvmConnection start_standing_head(mca::Registry& registry, StandingHead plan) {
  auto [ours, theirs] = socket_pair_for("the head");
  auto claim = plan.directory.claim(plan.name);
  if (!claim.earlier_log.empty())
    registry.log("runtime").warn("the last head of DVM ", plan.name, " has died; its log is now ", claim.earlier_log);
  DvmHead::Files files = plan.directory.files_of(plan.name);
  KeeperAndHead processes{registry.settings(), daemon::Scratch::choose(registry.services().environment),
                          std::move(plan), std::move(claim), std::move(theirs)};
  const pid_t keeper = ::fork();
  if (keeper < 0) throw os_error("cannot start the head");
  if (keeper > 0) return {std::move(ours), std::move(files)};

  close_descriptors_except({processes.claim.lock.get(), processes.claim.listener.get(),
                            processes.claim.control_listener.get(), processes.first_client.get(),
                            processes.plan.discovery_socket.get()});
  ::_exit(status_of([&] { return processes.run_keeper(registry.parameters().duration(parameter::host_timeout)); }));
}

}  // namespace muster::cli
