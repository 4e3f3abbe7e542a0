// On the head: hears the keepers of the daemons that a plugin has crashed or blocked.
//
// The news of a stall holds for as long as the keeper's link stays open. The keeper closes it when the plugin has
// returned. The head sends a message on it when the daemon is to end, which a blocked one cannot hear itself.
#pragma once

#include <map>

#include "runtime/link/link.hpp"
#include "runtime/protocol/tree.hpp"

namespace muster::overlay {

class KeeperDesk {
 public:
  struct Stall {
    Error why;
    std::unique_ptr<link::Link> link;
  };

  void accept(const protocol::PluginFault& fault, std::unique_ptr<link::Link> link) {
    if (stalls_.size() >= most_stalls && !stalls_.contains(fault.id)) return;
    link->start({.on_message = [](BytesView /*header*/, const Buffer& /*payload*/) {},
                 .on_closed = [this, id = fault.id](const Error& /*why*/) { stalls_.erase(id); }});
    stalls_.insert_or_assign(fault.id, Stall{fault.why, std::move(link)});
  }

  void tell_to_end(const IdSet& daemons) const {
    for (const auto& [id, stall] : stalls_) {
      if (daemons.contains(id)) stall.link->send(Bytes(1, '\0'));
    }
  }

  void forget(protocol::DaemonId daemon) { stalls_.erase(daemon); }

  IdSet stalled() const {
    IdSet daemons;
    for (const auto& stall : stalls_) daemons.insert(stall.first);
    return daemons;
  }
  const std::map<protocol::DaemonId, Stall>& stalls() const { return stalls_; }

 private:
  /// One is enough to name the plugin. The other keepers end their daemons when the head has gone.
  static constexpr std::size_t most_stalls = 256;

  std::map<protocol::DaemonId, Stall> stalls_;
};

}  // namespace muster::overlay
