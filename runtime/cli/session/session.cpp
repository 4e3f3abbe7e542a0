#include "runtime/cli/session/session.hpp"

#include <csignal>

#include "framework/hosts/host_identity.hpp"
#include "framework/os/stream_connection.hpp"
#include "framework/toolbox/signals.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/cli/watchdog.hpp"
#include "runtime/head/placement/allocation.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/client_channel.hpp"

namespace muster::cli {

namespace {

namespace client = protocol::client;

/// How long a head gets to end everything after a second Ctrl-C.
constexpr Duration time_for_forced_end = std::chrono::seconds(5);
/// The most that require_answers() waits. It is long, since no time limit has passed and the head may merely be busy.
constexpr Duration longest_silence = std::chrono::seconds(10);

Error run_has_ended() { return usage_error("the run has ended"); }

}  // namespace

Session::Session(daemon::System& system, Presentation presentation)
    : system_(system),
      loop_(system.loop()),
      presentation_(std::move(presentation)),
      presenter_(loop_, presentation_),
      watch_(loop_, {.probe = [this] { probe(); }, .on_stuck = [this](const Error& why) { on_stuck(why); }}) {
  presenter_.answer_through([this](const client::Request& request) { send(request); });
}

void Session::hold_signals() {
  if (std::exchange(holds_signals_, true)) return;
  for (const int number : ending_signals) {
    // A signal that nohup or a shell's `&` has set to be ignored stays ignored.
    if (number == SIGTERM || !is_ignored(number))
      signals_.push_back(loop_.when_signalled(number, [this, number] { interrupt(number); }));
  }
}

void Session::forward_signals() {
  for (const int number : {SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU})
    signals_.push_back(loop_.when_signalled(number, [this, number] { send(client::Forward{number}); }));
  signals_.push_back(loop_.when_signalled(SIGTSTP, [this] {
    send(client::Forward{SIGSTOP});
    suspending_ = true;
    suspend_when_sent();
  }));
}

head::Setup Session::setup_for(std::vector<Host> hosts) {
  mca::Services& services = system_.registry().services();
  head::Setup setup{.hosts = std::move(hosts), .program = system_.registry().catalog().installation().program};
  setup.scheduler_job = placement::scheduler_job(system_.registry());
  setup.host_aliases = services.host_aliases;
  setup.host_spellings = services.host_spellings;
  const auto is_here = [own = ThisHost(services)](const Host& host) { return own.is(host.name); };
  if (std::ranges::all_of(setup.hosts, is_here)) return setup;

  if (Descriptor terminal{::open("/dev/tty", O_RDWR | O_CLOEXEC)}) {
    prompter_ = std::make_unique<Prompter>(services, std::move(terminal), [this](bool asking) {
      presenter_.hide_progress();
      if (head_) head_->hide_progress();
      if (handlers_.on_asking) handlers_.on_asking(asking);
    });
    setup.prompting = prompter_->variables(setup.program);
  }
  return setup;
}

void Session::fork_head(head::Setup setup, Output output) {
  auto scratch = daemon::Scratch::choose(system_.registry().services().environment);
  hold_signals();
  head_ = std::make_unique<PrivateHead>(
      system_, std::move(scratch), std::move(setup),
      output == Output::from_head ? std::optional(presentation_) : std::nullopt,
      PrivateHead::Handlers{.on_end = [this](const Result<int>& ending) { on_head_end(ending); },
                            .on_alive = [this] { watch_.heard(); }});
  head_runs_ = true;
  open(head_->take_socket());
}

void Session::connect(DvmConnection dvm) {
  hold_signals();
  probe_.emplace(loop_, dvm.files.control_address());
  dvm_.emplace(loop_, std::move(dvm.files));
  open(std::move(dvm.socket));
}

void Session::visit(const RunAddress& run) {
  Descriptor socket = connect_locally(run.name, SOCK_STREAM | SOCK_NONBLOCK);
  if (!socket) throw run_has_ended();
  hold_signals();
  probe_.emplace(loop_, run.name);
  open(std::move(socket));
}

void Session::require_answers(const Error& why) {
  const Duration host_timeout = system_.registry().parameters().duration(parameter::host_timeout);
  watch_.expect(why, {}, std::clamp(host_timeout, HeadWatch::usual_patience, longest_silence));
}

void Session::probe() {
  if (head_) head_->probe();
  if (probe_ && connection_) probe_->send([this] { watch_.heard(); });
}

void Session::on_stuck(const Error& why) {
  presenter_.writer().limit_wait();
  if (head_) return head_->kill_stuck(why);
  const pid_t head = probe_ ? probe_->head() : 0;
  fail(dvm_ ? dvm_->stuck(why, head)
            : Error(concat(why.cause(), "; the run's head, process ", head, ", does not answer"),
                    "SIGTERM to the `muster run` ends it", why.status()));
}

void Session::open(Descriptor socket) {
  watchdog::end_preparation();
  connection_ = connection_over(loop_, std::move(socket));
  send(client::Hello{version(), system_.registry().services().environment});
  send(this_submitter());
  connection_->start({.on_message = [this](const Buffer& message) { receive(message); },
                      .on_drained = [this] { suspend_when_sent(); },
                      .on_closed = [this](const Error& /*why*/) { on_closed(); }});
}

void Session::send(const client::Request& request) {
  if (!connection_) return;
  watch_.sent(request);
  client::send(*connection_, request);
}

int Session::run(Handlers handlers) {
  handlers_ = std::move(handlers);
  loop_.run();
  if (status_.value_or(0) != 0) return *status_;
  if (interruption_) return interruption_->status();
  return head_status_ != 0 ? head_status_ : presenter_.status();
}

void Session::end(int status) {
  if (status_) return;
  status_ = status;
  connection_.reset();
  stop_when_done();
}

void Session::end_when_written(int status, std::function<client::Request(const std::optional<Error>&)> confirmation) {
  if (!dvm_ || status_) return end(status);
  status_ = status;
  watch_.stop();
  presenter_.when_written([this, confirmation = std::move(confirmation)](const std::optional<Error>& loss) {
    send(confirmation(loss));
    connection_.reset();
    stop_when_done();
  });
}

void Session::fail(const Error& why) {
  if (status_) return;
  fatal_ = why;
  end(why.status());
}

void Session::receive(const Buffer& message) {
  auto [event, payload] = client::read_event(message);
  watch_.received(event);
  if (const auto* fatal = std::get_if<client::Fatal>(&event)) {
    if (!handlers_.on_fatal) return fail(fatal->why);
    return handlers_.on_fatal(fatal->why);
  }
  if (!head_ || !head_->presents()) presenter_.present(event, std::move(payload));
  if (handlers_.on_event) handlers_.on_event(event);
}

void Session::on_closed() {
  connection_.reset();
  if (head_ || status_) return stop_when_done();
  if (!dvm_) return fail(run_has_ended());
  // The head closes the connection a moment before it and its keeper exit.
  require_answers(interruption_.value_or(Error("the DVM has closed the connection, but has not ended")));
  dvm_->when_gone([this](const std::optional<Error>& death) { on_dvm_gone(death); });
}

void Session::on_dvm_gone(const std::optional<Error>& death) {
  if (death) return fail(*death);
  if (handlers_.on_closed) return handlers_.on_closed();
  fail(Error("the DVM's head has gone away", "start the DVM again with `muster start`"));
}

void Session::on_head_end(const Result<int>& ending) {
  head_runs_ = false;
  if (!ending.ok() && status_.value_or(0) == 0) {
    status_.reset();
    fail(ending.error());
  } else if (ending.ok()) {
    head_status_ = ending.value();
  }
  stop_when_done();
}

void Session::interrupt(int number) {
  if (interruption_) return force_end();
  interruption_ = ended_by_signal(number);
  watchdog::expect_exit(*interruption_);
  presenter_.writer().limit_wait();
  if (head_) head_->limit_output_wait();
  const Parameters& parameters = system_.registry().parameters();
  deadline_ = loop_.after(parameters.duration(parameter::grace_period) + parameters.duration(parameter::host_timeout),
                          [this] { force_end(); });
  watch_.expect(*interruption_, parameters.duration(parameter::grace_period));
  if (!handlers_.on_interrupt) return fail(*interruption_);
  handlers_.on_interrupt(*interruption_);
}

void Session::force_end() {
  if (std::exchange(is_forced_, true)) return;
  const Error why = interruption_.value_or(Error());
  send(client::Interrupt{why, true});
  watch_.expect(why, {});
  deadline_ = loop_.after(time_for_forced_end, [this, why] {
    if (head_runs_) return head_->kill(why);
    fail(why);
  });
}

void Session::suspend_when_sent() {
  if (!suspending_ || (connection_ && connection_->backlog() > 0)) return;
  suspending_ = false;
  // SIGTSTP would be dropped where no shell is in charge of the process group.
  ::kill(::getpid(), SIGSTOP);
  send(client::Forward{SIGCONT});
}

void Session::stop_when_done() {
  if (connection_ || head_runs_) return;
  watch_.stop();
  // No status is set if a private head ended before the session did. The head has then printed the reason.
  if (!status_) status_ = head_status_ != 0 ? head_status_ : status::failure;
  presenter_.end_held();
  if (fatal_) presenter_.report(*std::exchange(fatal_, std::nullopt));
  // The presenter enforces the limit of a single run by itself. It does not know the limits of a batch's jobs.
  if (const Duration limit = watch_.last_limit(); limit > presentation_.timeout)
    time_for_files_ = presenter_.limit_wait_for_files(limit);
  presenter_.writer().when_idle([this] { loop_.stop(); });
}

}  // namespace muster::cli
