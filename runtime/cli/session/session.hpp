// A command's time with a head, private or standing: requests, events, signals and the exit status.
//
// How a session ends:
// 1. The first of end(), fail() and end_when_written() sets `status_`, and later calls do nothing. The one exception
//    is a private head that dies: its failure replaces a status of 0.
// 2. Ending closes the connection, and end_when_written() does so only after it has confirmed the output to a DVM. A
//    private head then stops, and a DVM ends this client's jobs.
// 3. run() returns only when the connection is closed, a private head is gone (`head_runs_`) and the writer is idle.
//    stop_when_done() checks this whenever the connection closes or the head ends. It prints `fatal_` only then, so
//    that the message follows the output that the head has written.
// 4. The first signal that ends Muster sets `interruption_` and asks the command to end. From then on, a reader or a
//    file that takes no output for a while loses the rest. A second signal calls force_end(), and so does `deadline_`
//    after the grace period and a host timeout. The head is then told to kill the ranks at once. 5 s later a private
//    head is killed, and any other is left. HeadWatch gives up sooner on a head that is silent too.
// 5. The exit status is the first of these that is not 0: `status_`, the signal's, the private head's, and that of
//    lost output.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/cli/session/dvm_head.hpp"
#include "runtime/cli/session/head_probe.hpp"
#include "runtime/cli/session/head_watch.hpp"
#include "runtime/cli/session/private_head.hpp"
#include "runtime/cli/session/prompter.hpp"
#include "runtime/cli/session/runs.hpp"

namespace muster::cli {

class Session {
 public:
  struct Handlers {
    /// The presenter has seen the event.
    std::function<void(const protocol::client::Event&)> on_event;
    /// The first signal that ends Muster. Without a handler, the session fails at once.
    std::function<void(const Error& why)> on_interrupt;
    /// A standing head has stopped in good order, and is gone. Without a handler, that is a failure.
    Callback on_closed;
    /// The head has failed, and is about to close. Without a handler, the session fails at once.
    std::function<void(const Error& why)> on_fatal;
    /// ssh begins or ends a question on the terminal.
    std::function<void(bool asking)> on_asking;
  };

  Session(daemon::System& system, Presentation presentation = {});

  /// Blocks the signals that end Muster until run() handles them, so they no longer end a wait for a file. fork_head(),
  /// connect() and visit() call it.
  void hold_signals();
  /// Passes SIGUSR1 and its like on to this client's jobs, and stops them with the client. Call it first.
  void forward_signals();
  /// The setup for a head on these hosts, whose ssh may ask at the terminal if there is one.
  head::Setup setup_for(std::vector<Host> hosts);

  enum class Output : std::uint8_t { through_client, from_head };
  void fork_head(head::Setup setup, Output output);
  void connect(DvmConnection dvm);
  /// Reaches the private head of another command.
  void visit(const RunAddress& run);
  /// From now on, a head that does not answer fails the session with `why`.
  void require_answers(const Error& why);
  /// The time limit for what the head does before it is sent a job.
  void limit_start(Duration limit) { watch_.limit_start(limit); }

  void send(const protocol::client::Request& request);
  /// Serves the handlers until the session has ended, a private head is gone and all output is written.
  int run(Handlers handlers);
  /// Leaves the head. Only the first call of these two counts.
  void end(int status);
  void fail(const Error& why);
  /// As end(), but a DVM is first sent the confirmation, once all output is written or some of it is lost.
  void end_when_written(int status,
                        std::function<protocol::client::Request(const std::optional<Error>& loss)> confirmation);

  /// Whether the DVM has yet to accept this connection, as when it is full. Until then it hears no request.
  bool waits_for_admission() const { return dvm_ && connection_ && connection_->bytes_received() == 0; }
  bool is_on_dvm() const { return dvm_.has_value(); }
  Presenter& presenter() { return presenter_; }

 private:
  void open(Descriptor socket);
  void probe();
  void on_stuck(const Error& why);
  void receive(const Buffer& message);
  void on_closed();
  void on_dvm_gone(const std::optional<Error>& death);
  void on_head_end(const Result<int>& ending);
  void interrupt(int number);
  void force_end();
  void suspend_when_sent();
  void stop_when_done();

  daemon::System& system_;
  EventLoop& loop_;
  Presentation presentation_;
  Presenter presenter_;
  Handlers handlers_;
  std::vector<Handle> signals_;
  std::unique_ptr<Prompter> prompter_;
  std::unique_ptr<PrivateHead> head_;
  std::optional<DvmHead> dvm_;
  /// For any head but this command's own.
  std::optional<HeadProbe> probe_;
  std::unique_ptr<Connection> connection_;
  HeadWatch watch_;

  std::optional<int> status_;
  std::optional<Error> interruption_;
  /// The failure that ended the session. It is shown only when a private head has written all of its output.
  std::optional<Error> fatal_;
  bool holds_signals_ = false;
  bool head_runs_ = false;
  int head_status_ = 0;
  bool suspending_ = false;
  bool is_forced_ = false;
  Handle deadline_;
  Handle time_for_files_;
};

}  // namespace muster::cli
