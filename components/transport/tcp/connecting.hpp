// Connecting a TCP socket, also across an outage.
#pragma once

#include <muster/descriptor.hpp>
#include <muster/error.hpp>
#include <muster/loop.hpp>
#include <optional>

#include "framework/toolbox/network.hpp"

namespace muster::tcp {

/// Calls back once, from the loop, unless it is dropped first.
class Connecting final : public Interface {
 public:
  using Handler = std::function<void(Result<Descriptor>)>;

  /// The kernel waits ever longer between its tries, and gives up at once where there is no route. So a host that is
  /// out of reach is tried anew at each `interval`, until a try that began after `outage` has failed too.
  struct Retries {
    Duration outage;
    Duration interval;
  };

  Connecting(Loop& loop, const Endpoint& peer, std::optional<Retries> retries, Handler on_done);

 private:
  void attempt();
  void conclude();
  void fail_attempt(int number);
  void finish(Result<Descriptor> result);

  Loop& loop_;
  Endpoint peer_;
  std::optional<Retries> retries_;
  Handler on_done_;
  Duration began_;
  /// The errno of the latest attempt.
  int error_ = 0;
  Descriptor socket_;
  Handle wait_;
  Handle retry_;
};

}  // namespace muster::tcp
