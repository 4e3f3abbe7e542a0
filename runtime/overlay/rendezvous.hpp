// Welcomes a daemon that has reported or joined, and gets it to its parent.
//
// A daemon that reports to its own parent just stays. Any other has reported to the head, and is "unattached": it waits
// on its link to the head until its parent has had its own Welcome, and is then welcomed with the parent's contact. If
// the parent is lost or cannot be dialled, the head adopts the daemon instead.
#pragma once

#include <map>

#include "runtime/overlay/routes.hpp"

namespace muster::overlay {

class Rendezvous {
 public:
  /// `on_overdue` is called for an unattached daemon that has not answered through the tree about two host timeouts
  /// after it was last heard.
  Rendezvous(Loop& loop, const DvmConfig& config, Routes& routes, std::function<void(DaemonId)> on_overdue)
      : loop_(loop), config_(config), routes_(routes), on_overdue_(std::move(on_overdue)) {}

  /// The Welcome needs only its id, its branch and when the login began. A daemon that missed it may come again.
  void arrive(protocol::Welcome welcome, const protocol::Greeting& greeting, std::unique_ptr<link::Link> link);
  /// `parent` has had its Welcome, so its children can be sent to `contact`. If that is empty, the head adopts them.
  void set_parent_contact(DaemonId parent, const link::Contact& contact);
  /// These daemons have answered through the tree.
  void hosts_up(const IdSet& daemons);
  void hosts_lost(const IdSet& daemons);
  bool is_unattached(DaemonId id) const { return unattached_.contains(id); }
  /// Sends a Farewell to the daemons that still wait for their parents.
  void close(const Error& why);
  void tick();

 private:
  struct Unattached {
    explicit Unattached(Loop& loop);

    protocol::Welcome welcome;
    protocol::Greeting greeting;
    bool is_tunnelled = false;
    Channel channel;
  };

  protocol::Frame complete_welcome(protocol::Welcome welcome) const;
  void send_to_parent(DaemonId id);
  void send_children_to(DaemonId parent);

  Loop& loop_;
  const DvmConfig& config_;
  Routes& routes_;
  std::function<void(DaemonId)> on_overdue_;
  std::map<DaemonId, Unattached> unattached_;
  /// The unattached daemons that wait for each parent.
  std::map<DaemonId, IdSet> waiting_;
  std::map<DaemonId, link::Contact> parent_contacts_;
};

}  // namespace muster::overlay
