// The DVM's hosts: starts their daemons, learns what they have, and follows them as they come and go.
#pragma once

#include <map>

#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/head.hpp"
#include "runtime/head/inquiries.hpp"
#include "runtime/head/placement/pool.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::head {

using protocol::DaemonId;

class Hosts {
 public:
  struct Loss {
    /// Where its launch failed, if it never came up.
    std::optional<LaunchStep> step;
    /// With no place, so that hosts with the same fate compare equal.
    Error why;
  };

  struct Node {
    Host host;
    std::uint32_t cores = 0;
    std::optional<Loss> loss;
  };

  struct Handlers {
    /// More is known, or there are other hosts than before.
    Callback on_changed;
    /// Comes before the inquiries are excused. The error names the host.
    std::function<void(const IdSet& daemons, const Error& why)> on_lost;
    std::function<void(const protocol::client::LaunchProgress&)> on_progress;
  };

  Hosts(mca::Registry& registry, overlay::Overlay& overlay, Inquiries& inquiries, Setup& setup,
        std::uint32_t own_cores);

  Handlers handlers;

  void start();
  // News from the overlay.
  void launch_failed(DaemonId launcher, const protocol::LaunchFailed& news);
  void daemon_lost(DaemonId daemon, const Error& why);
  void overdue(const IdSet& daemons, DaemonId lost_parent);
  std::optional<DaemonId> admit(const protocol::Join& join);

  /// Starts daemons on further hosts, and returns their ids. Each is listed once it has answered.
  IdSet add(std::vector<Host> hosts);
  /// Takes hosts that have no job off the list, and has their daemons leave.
  void release(const IdSet& daemons);

  /// Asks for the topologies that are missing. Throws if a host could not tell its own.
  void learn_topologies();
  void learn_devices();
  protocol::TellDevices question_about_devices() const { return {setup_.gpu_lists}; }

  placement::Pool& pool() { return pool_; }
  const placement::Pool& pool() const { return pool_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  HostList names_of(const IdSet& daemons) const;
  /// "host n1" or "hosts n[1-4]".
  std::string place_of(const IdSet& daemons) const;
  /// The daemons that are not lost, the head among them.
  const IdSet& alive() const { return alive_; }
  /// The daemons that may have ranks: all but a head whose host was not listed.
  const IdSet& listed() const { return listed_; }
  const IdSet& starting() const { return starting_; }
  /// Those whose parent is lost, and that may yet reattach.
  IdSet reattaching() const { return overlay_.tree().routes().adrift(); }
  /// Those that are to be listed once they have answered.
  const IdSet& coming() const { return coming_; }
  /// They take no further job, and are released when they have none.
  IdSet draining() const;
  /// They have been released, and have yet to go.
  const IdSet& leaving() const { return leaving_; }
  /// Those that were listed when they were lost.
  const IdSet& lost() const { return lost_; }
  /// Those of them that have been neither taken back nor drained.
  IdSet missing() const { return lost_ & listed_; }
  /// The listed ones that are not lost.
  IdSet present() const { return alive_ & listed_; }
  /// Those that came by `muster join`.
  const IdSet& joiners() const { return joiners_; }
  /// Those that would be lost with this daemon, since their links run through their launch agents.
  IdSet dependants_of(DaemonId id) const;
  /// Above the ids of the head and of the hosts that it was started with.
  DaemonId first_joiner() const { return first_joiner_; }
  bool knows_topologies() const { return (alive_ & listed_ & without_topology_).empty(); }
  /// Whether every host that was listed at the start is up or has failed.
  bool startup_is_over() const { return startup_is_over_; }
  /// The first failure before that.
  const std::optional<Error>& startup_failure() const { return startup_failure_; }
  bool tolerates_losses() const { return setup_.min_hosts > 0; }
  bool admits_joiners() const { return setup_.admits_joiners; }
  /// Those that are draining, and those that have been released since a host was last added or lost. Whoever has
  /// drained them may be about to add others.
  IdSet lately_drained() const;

 private:
  void list(std::vector<Host> hosts);
  std::vector<Host> hosts_of(const IdSet& daemons) const;
  void ask_resources(const IdSet& daemons);
  void take_resources(const IdSet& daemons, BytesView answer);
  void conclude_asking(const IdSet& asked);
  void send_roster(const IdSet& newcomers);
  void report_progress();
  void lose(const IdSet& candidates, const Loss& loss);
  void check_startup(const Error& loss);
  DaemonId add_worker(Host host);
  bool tries_every_host() const { return setup_.try_every_host || tolerates_losses(); }

  mca::Registry& registry_;
  overlay::Overlay& overlay_;
  Inquiries& inquiries_;
  const Setup& setup_;
  placement::Pool pool_;
  std::vector<Node> nodes_;
  IdSet alive_;
  IdSet listed_;
  IdSet starting_;
  IdSet coming_;
  IdSet leaving_;
  IdSet lately_released_;
  IdSet lost_;
  IdSet joiners_;
  IdSet tunnelled_;
  /// Lost in this turn of the loop. The daemons hear of them all at once.
  IdSet unannounced_;
  IdSet without_topology_;
  IdSet without_devices_;
  DaemonId first_joiner_ = 0;
  bool startup_is_over_ = false;
  std::optional<Error> startup_failure_;
  std::optional<Error> topology_failure_;
  /// Who has each set of grpcomm components.
  std::map<std::vector<std::string>, IdSet> components_;
  /// The last that was sent, encoded.
  Bytes roster_;
  /// The joiners that are starting, by their tokens.
  std::map<Bytes, DaemonId> starting_joiners_;

  InFlight pending_;
  Handle announcing_;
  std::unique_ptr<Inquiry> topologies_;
  std::unique_ptr<Inquiry> devices_;
  Handle progress_timer_;
  bool progress_shown_ = false;
};

}  // namespace muster::head
