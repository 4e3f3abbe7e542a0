// On the head: hears the keepers of the daemons that a plugin has crashed or blocked.
//
// The news of a stall holds for as long as the keeper's link stays open. The keeper closes it when the plugin has
// returned. The head closes it when the daemon is wanted no more, and the keeper then kills that daemon.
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

  void accept(const protocol::Blame& blame, std::unique_ptr<link::Link> link) {
    link->start({.on_message = [](BytesView /*header*/, const Buffer& /*payload*/) {},
                 .on_closed = [this, id = blame.id](const Error& /*why*/) { stalls_.erase(id); }});
    stalls_.insert_or_assign(blame.id, Stall{blame.why, std::move(link)});
  }

  void dismiss(const IdSet& daemons) {
    std::erase_if(stalls_, [&](const auto& stall) { return daemons.contains(stall.first); });
  }
  void dismiss_all() { stalls_.clear(); }

  const std::map<protocol::DaemonId, Stall>& stalls() const { return stalls_; }

 private:
  std::map<protocol::DaemonId, Stall> stalls_;
};

}  // namespace muster::overlay
