// On the head: holds the links of the keepers whose daemons a plugin has blocked. daemon/system/keeper.hpp has the
// invariants.
//
// The report of a stall holds for as long as the keeper's link stays open. The keeper closes the link when the plugin
// has returned. A blocked daemon cannot hear that it is to end, so the head tells its keeper, by a message on the link.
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
  /// One report is enough to name the plugin. A keeper that finds no room ends its daemon when the head has gone.
  static constexpr std::size_t most_stalls = 256;

  std::map<protocol::DaemonId, Stall> stalls_;
};

}  // namespace muster::overlay
