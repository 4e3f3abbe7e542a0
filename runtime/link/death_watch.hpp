// Tells a peer's death from a fault of the network, after their link has closed.
//
// A reset proves nothing: a firewall sends one, and so does the kernel for a process that dies with unread data. So
// the watch probes the peer's port with a connect, twice a second. The peer is dead when its host refuses two probes in
// a row. After an orderly close, which no fault of the network causes, one refusal is enough, and so is no answer.
#pragma once

#include <muster/transport.hpp>

#include "framework/mca/registry.hpp"
#include "runtime/link/contact.hpp"

namespace muster::link {

/// Drop it when the peer is back. While the network is out it never calls back, so the caller needs a deadline too.
class DeathWatch final : public Interface {
 public:
  /// `closed` is why the link has closed. Only the first address of the contact's fallback transport is tried; a peer
  /// without one counts as refusing.
  DeathWatch(mca::Registry& registry, const Contact& peer, const Error& closed, Callback on_dead);

 private:
  void probe();
  void take_answer(const Result<std::unique_ptr<Connection>>& answer);
  void end_round();
  void conclude();

  Loop& loop_;
  Transport* transport_ = nullptr;
  std::string address_;
  bool closed_in_order_;
  Callback on_dead_;
  bool answered_ = false;
  unsigned refusals_ = 0;
  Handle probe_;
  Handle round_;
};

}  // namespace muster::link
