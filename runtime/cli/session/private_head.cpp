#include "runtime/cli/session/private_head.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "framework/mca/wanted.hpp"
#include "framework/os/stream_connection.hpp"
#include "framework/os/surroundings.hpp"
#include "framework/toolbox/socket_pair.hpp"
#include "runtime/cli/awaited_file.hpp"
#include "runtime/cli/dvm/client_listener.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/local_socket.hpp"
#include "runtime/cli/session/runs.hpp"
#include "runtime/cli/watchdog.hpp"
#include "runtime/daemon/system/keeper.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

// The presenter outlasts the client's connection, so it is reached by signals.
constexpr int limit_output_wait_signal = SIGALRM;
constexpr int hide_progress_signal = SIGURG;
/// Both the probe and its answer. The head is born with it blocked.
constexpr int probe_signal = SIGIO;

/// Not even SIGKILL ends some waits for a file server.
constexpr Duration time_to_die = std::chrono::seconds(2);

/// A stopped head is waited for in so many steps. If the client is stopped too, that time uses up only one of them.
constexpr int stop_checks = 10;

/// Other commands, such as `muster ps`, that are served at once. Further ones wait in the listener's backlog.
constexpr std::size_t most_visitors = 64;

std::string own_place() { return concat("host ", own_host_name()); }

int serve_one_client(const mca::Settings& settings, const daemon::Scratch& scratch, head::Setup setup,
                     const std::optional<Presentation>& presentation, Descriptor client, mca::CallRecord& record) {
  const pid_t client_process = ::getppid();
  record.use(client_process);
  daemon::System system(settings);
  EventLoop& loop = system.loop();
  daemon::Machine& machine = system.become_daemon(scratch);
  Presenter presenter(loop, presentation.value_or(Presentation{}));
  setup.splices_output = presentation && is_pipe(STDOUT_FILENO);
  Descriptor listener =
      listen_as_run(client_process, setup.scheduler_job, std::hash<Bytes>()(system.registry().services().random(8)));
  head::Head head(system.registry(), machine, std::move(setup),
                  [&] { presenter.writer().when_idle([&] { loop.stop(); }); });
  presenter.answer_through(head.attach(connection_over(loop, std::move(client)), presentation ? &presenter : nullptr));
  const ClientListener visitors(loop, head, std::move(listener), most_visitors);
  mca::warn_of_left_out(system.registry());

  auto signals = stop_on_signals(loop, [&](const Error& why) {
    presenter.writer().limit_wait();
    head.stop(why);
  });
  signals.push_back(loop.when_signalled(limit_output_wait_signal, [&] { presenter.writer().limit_wait(); }));
  signals.push_back(loop.when_signalled(hide_progress_signal, [&] { presenter.hide_progress(); }));
  signals.push_back(loop.when_signalled(probe_signal, [client_process] {
    if (::getppid() == client_process) ::kill(client_process, probe_signal);
  }));
  ::prctl(PR_SET_PDEATHSIG, limit_output_wait_signal);
  run_head(loop, record);
  return presenter.status();
}

}  // namespace

void run_head(EventLoop& loop, mca::CallRecord& record) {
  try {
    loop.run();
  } catch (const mca::Escape& escape) {
    record.set_last_words({escape.cause()});
    ::_exit(status::failure);
  }
}

std::vector<Handle> stop_on_signals(EventLoop& loop, const std::function<void(const Error&)>& stop) {
  std::vector<Handle> watches;
  for (const int number : {SIGTERM, SIGINT, SIGHUP})
    watches.push_back(loop.when_signalled(number, [=] { stop(ended_by_signal(number).at("the head")); }));
  return watches;
}

PrivateHead::PrivateHead(daemon::System& system, daemon::Scratch scratch, head::Setup setup,
                         const std::optional<Presentation>& presentation, Handlers handlers)
    : loop_(system.loop()),
      patience_(system.registry().parameters().duration(parameter::host_timeout)),
      record_(mca::CallRecord::shared()),
      calls_(record_, patience_),
      presents_(presentation.has_value()),
      handlers_(std::move(handlers)),
      scratch_(std::move(scratch)),
      inherited_(daemon::become_keeper()),
      child_watch_(loop_.when_signalled(SIGCHLD, [this] { reap(); })),
      answer_watch_(loop_.when_signalled(probe_signal, handlers_.on_alive)),
      call_watch_(loop_.when_signalled(mca::CallRecord::signal, [this] { watch_calls(); })) {
  auto [ours, theirs] = socket_pair_for("the head");
  pid_ = ::fork();
  if (pid_ < 0) throw os_error("cannot start the head");
  if (pid_ == 0) {
    ours = {};
    ::_exit(status_of([&, client = theirs.release()] {
      return serve_one_client(system.registry().settings(), scratch_, std::move(setup), presentation,
                              Descriptor(client), record_);
    }));
  }
  socket_ = std::move(ours);
}

PrivateHead::~PrivateHead() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
  daemon::clean_up_after(scratch_, inherited_);
}

void PrivateHead::limit_output_wait() const {
  if (pid_ != 0 && presents_) ::kill(pid_, limit_output_wait_signal);
}

void PrivateHead::hide_progress() const {
  if (pid_ != 0 && presents_) ::kill(pid_, hide_progress_signal);
}

void PrivateHead::probe() const {
  if (pid_ != 0) ::kill(pid_, probe_signal);
}

void PrivateHead::kill_stuck(const Error& why) {
  const Error stuck(concat(why.cause(), "; the head got stuck"),
                    "if you use components that are not Muster's own, see that none of them blocks", why.status());
  kill(while_waiting_for(awaited_file(pid_), stuck));
}

void PrivateHead::kill(const Error& why) {
  if (pid_ == 0) return;
  const auto& stall = calls_.stall();
  end_head(stall ? mca::held_up_by(stall->at(own_place()), why) : why);
}

void PrivateHead::end_head(const Error& why) {
  killed_for_ = why;
  next_look_.reset();
  ::kill(pid_, SIGKILL);
  kill_watch_ = loop_.after(time_to_die, [this, why] { clean_up(why); });
}

void PrivateHead::watch_calls() {
  if (!next_look_) next_look_ = loop_.after(mca::CallWatch::step, [this] { look_at_calls(); });
}

void PrivateHead::look_at_calls() {
  next_look_.reset();
  if (pid_ == 0 || killed_for_ || !calls_.look()) return;
  if (const auto& stall = calls_.stall(); stall && calls_.is_overdue())
    return end_head(while_waiting_for(awaited_file(pid_), *stall).at(own_place()));
  watch_calls();
}

void PrivateHead::reap() {
  int state = 0;
  if (pid_ == 0 || ::waitpid(pid_, &state, WNOHANG | WUNTRACED | WCONTINUED) != pid_) return;
  stop_watch_.reset();
  if (WIFCONTINUED(state)) return;
  if (WIFSTOPPED(state)) return watch_stopped(stop_checks);

  if (const auto last_words = record_.last_words()) return clean_up(last_words->at(own_place()));
  if (WIFSIGNALED(state)) return clean_up(killed_for_.value_or(head_killed_by(WTERMSIG(state))));
  // A head that exits by itself has cleaned up. Any process that it has left was meant to be spared.
  pid_ = 0;
  kill_watch_.reset();
  handlers_.on_end(WEXITSTATUS(state));
}

void PrivateHead::clean_up(const Error& why) {
  pid_ = 0;
  kill_watch_.reset();
  // The scratch folder may be what the head was stuck on.
  watchdog::expect_exit(why);
  daemon::clean_up_after(scratch_, inherited_);
  handlers_.on_end(why);
}

void PrivateHead::watch_stopped(int checks_left) {
  if (checks_left == 0) {
    return kill(Error(concat("the head has been stopped for ", wording::seconds(patience_)),
                      "pause a job with Ctrl-Z or SIGTSTP to the client, or raise runtime_host_timeout"));
  }
  stop_watch_ = loop_.after(patience_ / stop_checks, [this, checks_left] { watch_stopped(checks_left - 1); });
}

}  // namespace muster::cli
