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

  /// A joiner has been given the DVM's parameters.
  std::function<void(const std::vector<mca::Setting>&)> on_settings;

  void connect(const link::Contact& contact, protocol::DaemonId parent, const protocol::Greeting& greeting,
               Duration deadline);
  /// Ends the ranks and leaves. The daemons below will turn to the head.
  void leave(const Error& why);

 private:
  void from_parent(protocol::Frame& frame);
  void welcomed(protocol::Welcome& welcome);
  void parent_lost(const Error& why);
  void end(std::optional<Error> why);

  mca::Registry& registry_;
  Duration born_;
  std::function<void(std::optional<Error>)> on_ended_;
  std::function<void(const std::string&)> print_locally_;
  std::vector<std::string> unsent_lines_;
  overlay::Overlay overlay_;
  Daemon daemon_;
  Handle dialing_;
  bool welcomed_ = false;
  bool ending_ = false;
};

}  // namespace muster::daemon
