// A daemon that is not the head: finds its parent, starts its branch, and ends when it is told to or is cut off.
#pragma once

#include "runtime/daemon/daemon.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::daemon {

class Worker {
 public:
  /// `on_ended` gets the reason, unless the end was an orderly one. By then all ranks are gone.
  Worker(mca::Registry& registry, Machine& machine, const Bytes& key,
         std::function<void(std::optional<Error>)> on_ended);
  ~Worker();

  /// Optional. Called before the welcome is acted on, with the address at which its sender was reached.
  std::function<void(const protocol::Welcome&, const link::Contact& sender)> on_welcome;

  /// Reports to the daemon that launched this one, or joins the head.
  void connect(const link::Contact& contact, protocol::DaemonId peer, protocol::Greeting::Purpose purpose,
               Duration deadline);
  /// Ends the ranks and leaves. The daemons below will turn to the head.
  void leave(const Error& why) { depart({why}, why); }
  /// As leave(), where the cause is a plugin that `why` names.
  void fail(const Error& why) { depart({.why = why, .blames_plugin = true}, why); }

 private:
  void welcomed(protocol::Welcome& welcome);
  void depart(const protocol::Farewell& farewell, const std::optional<Error>& outcome);
  void shut_down();
  void part_has_ended();

  mca::Registry& registry_;
  Duration born_;
  std::function<void(std::optional<Error>)> on_ended_;
  std::function<void(const std::string&)> print_locally_;
  std::vector<std::string> unsent_lines_;
  overlay::Overlay overlay_;
  Daemon daemon_;
  bool ending_ = false;
  /// An orderly end waits for two parts: this host's jobs, and the daemons below. This counts those that have yet to
  /// end.
  unsigned parts_ending_ = 0;
  IdSet lingering_;
};

}  // namespace muster::daemon
