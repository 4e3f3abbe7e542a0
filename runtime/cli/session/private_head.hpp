// A head that lives as long as one command. The client forks it and is its keeper.
#pragma once

#include <optional>
#include <vector>

#include "framework/mca/call_watch.hpp"
#include "runtime/cli/output/presenter.hpp"
#include "runtime/daemon/system/system.hpp"
#include "runtime/head/head.hpp"

namespace muster::cli {

class PrivateHead {
 public:
  /// The head's exit status, or why it did not get to exit. All that it started is gone by then.
  using EndHandler = std::function<void(const Result<int>&)>;

  struct Handlers {
    EndHandler on_end;
    /// The answer to probe().
    Callback on_alive;
  };

  /// With a presentation, the head writes the output itself, to the descriptors that it shares with the client.
  PrivateHead(daemon::System& system, daemon::Scratch scratch, head::Setup setup,
              const std::optional<Presentation>& presentation, Handlers handlers);
  PrivateHead(const PrivateHead&) = delete;
  PrivateHead& operator=(const PrivateHead&) = delete;
  ~PrivateHead();

  /// The client's end of the connection. The head stops when it is closed.
  Descriptor take_socket() { return std::move(socket_); }
  bool presents() const { return presents_; }
  /// These two reach the presenter inside the head: see OutputWriter::limit_wait() and Presenter::hide_progress().
  void limit_output_wait() const;
  void hide_progress() const;
  /// Has the head's loop answer, also after the socket has been closed.
  void probe() const;
  /// Kills a head that has not answered, and names the plugin or the file that it waited for.
  void kill_stuck(const Error& why);
  void kill(const Error& why);

 private:
  void end_head(const Error& why);
  void reap();
  void watch_calls();
  void look_at_calls();
  void clean_up(const Error& why);
  void watch_stopped(int checks_left);

  EventLoop& loop_;
  Duration patience_;
  mca::CallRecord& record_;
  mca::CallWatch calls_;
  bool presents_;
  Handlers handlers_;
  daemon::Scratch scratch_;
  std::vector<pid_t> inherited_;
  Descriptor socket_;
  pid_t pid_ = 0;
  std::optional<Error> killed_for_;
  Handle child_watch_;
  Handle answer_watch_;
  Handle call_watch_;
  Handle next_look_;
  Handle stop_watch_;
  Handle kill_watch_;
};

/// Runs a head's loop. An exception that a plugin lets escape is recorded for the keeper to report, and ends the
/// process.
void run_head(EventLoop& loop, mca::CallRecord& record);

/// Has the signals that end a process stop the head in good order.
std::vector<Handle> stop_on_signals(EventLoop& loop, const std::function<void(const Error&)>& stop);

}  // namespace muster::cli
