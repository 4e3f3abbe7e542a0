// The DVM's hosts: starts their daemons, and follows them as they come and go.
//
// A host is in one state at a time, and changes it only by the table in host_states.cpp. These invariants hold:
// 1. An id belongs to one daemon for good, and a lost daemon stays lost. A host that comes back gets a new id, so
//    nothing that was meant for its earlier daemon can reach the new one. Only the head is always daemon 0.
// 2. The pool has exactly the hosts that are launching, up or draining.
// 3. Every loss passes through lose(). The jobs hear of it before any inquiry stops awaiting that daemon, so no job
//    takes a lost host for one whose ranks are done.
// 4. The startup is over, for good, once every host that was listed at first has answered or is lost. A loss until
//    then fails the startup, unless the setup asks to try every host and enough are left. No host is drained or added
//    by `muster grow` before that; workers may join at any time.
// 5. A lost host stays listed, so that users and jobs are told why it is missing, until it is drained or replaced.
// That a daemon is reattaching is no state here. It can befall any live daemon, and the overlay's routes know it.
#pragma once

#include <map>

#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/head.hpp"
#include "runtime/head/host_inventory.hpp"
#include "runtime/head/host_states.hpp"
#include "runtime/head/inquiries.hpp"
#include "runtime/head/placement/pool.hpp"
#include "runtime/overlay/overlay.hpp"

namespace muster::head {

using protocol::DaemonId;

class Hosts {
 public:
  struct Loss {
    /// The step at which the launch failed, if the host never came up.
    std::optional<LaunchStep> step;
    /// With no place, so that hosts that were lost for the same reason compare equal.
    Error why;
  };

  struct Record {
    Host host;
    std::uint32_t cores = 0;
    std::optional<Loss> loss;
  };

  struct Handlers {
    /// Hosts have come or gone, or more is known of them.
    Callback on_changed;
    /// Not called for daemons that were told to leave. The error names the hosts.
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
  /// Gives these hosts no further job.
  void drain(const IdSet& daemons);
  /// Calls their drain off.
  void resume(const IdSet& daemons);
  /// Takes hosts off the list that are lost, or are draining and have no job. Live daemons are told to leave.
  void release(const IdSet& daemons);

  HostInventory& inventory() { return inventory_; }
  placement::Pool& pool() { return pool_; }
  const placement::Pool& pool() const { return pool_; }
  const std::vector<Record>& records() const { return records_; }
  HostList names_of(const IdSet& daemons) const;
  /// "host n1" or "hosts n[1-4]".
  std::string place_of(const IdSet& daemons) const;

  // HostStates says what each of these means.
  const IdSet& alive() const { return states_.in(Group::alive); }
  const IdSet& listed() const { return states_.in(Group::listed); }
  const IdSet& present() const { return states_.in(Group::present); }
  const IdSet& starting() const { return states_.in(Group::starting); }
  const IdSet& coming() const { return states_.in(Group::coming); }
  const IdSet& lost() const { return states_.in(Group::lost); }
  const IdSet& draining() const { return states_.in(State::draining); }
  const IdSet& leaving() const { return states_.in(State::leaving); }
  const IdSet& missing() const { return states_.in(State::missing); }

  /// The daemons whose parent is lost, and that may yet reattach.
  IdSet reattaching() const { return overlay_.tree().routes().adrift(); }
  /// The hosts that came by `muster join`.
  const IdSet& joiners() const { return joiners_; }
  /// The daemons that would be lost with this one, since their links run through the launch agents that it started.
  IdSet dependants_of(DaemonId id) const;
  /// Above the ids of the head and of the hosts that it was started with.
  DaemonId first_joiner() const { return first_joiner_; }
  bool startup_is_over() const { return startup_is_over_; }
  /// The loss that has failed the startup, if any.
  const std::optional<Error>& startup_failure() const { return startup_failure_; }
  bool tolerates_losses() const { return setup_.min_hosts > 0; }
  bool admits_joiners() const { return setup_.admits_joiners; }
  /// The hosts that are draining, or have been released since a host was last added or lost. Whoever has drained them
  /// may be about to add others.
  IdSet lately_drained() const;

 private:
  using State = HostStates::State;
  using Event = HostStates::Event;
  using Group = HostStates::Group;

  IdSet list(std::vector<Host> hosts);
  std::vector<Host> hosts_of(const IdSet& daemons) const;
  void ask_resources(const IdSet& daemons);
  void take_resources(const IdSet& daemons, BytesView answer);
  void conclude_asking(const IdSet& asked);
  void report_progress();
  void lose(const IdSet& candidates, const Loss& loss);
  void check_startup(const Error& loss);
  void add_head(Host host);
  DaemonId add_worker(Host host);
  bool tries_every_host() const { return setup_.try_every_host || tolerates_losses(); }

  mca::Registry& registry_;
  overlay::Overlay& overlay_;
  Inquiries& inquiries_;
  const Setup& setup_;
  placement::Pool pool_;
  std::vector<Record> records_;
  HostStates states_;
  HostInventory inventory_{*this, inquiries_, setup_};
  IdSet lately_released_;
  IdSet joiners_;
  IdSet tunnelled_;
  /// Lost in this turn of the loop. The daemons hear of them all at once.
  IdSet unannounced_;
  DaemonId first_joiner_ = 0;
  bool startup_is_over_ = false;
  std::optional<Error> startup_failure_;
  /// By their tokens, so that a joiner that dials twice gets one id.
  std::map<Bytes, DaemonId> starting_joiners_;

  InFlight pending_;
  Handle announcing_;
  Handle progress_timer_;
  bool progress_shown_ = false;
};

}  // namespace muster::head
