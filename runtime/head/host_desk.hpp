// Serves the requests about the DVM's hosts: those that ask after them, add some, and drain some.
#pragma once

#include <list>

#include "framework/hosts/host_identity.hpp"
#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/client.hpp"
#include "runtime/head/dvm.hpp"

namespace muster::head {

class HostDesk {
 public:
  explicit HostDesk(Dvm& dvm) : dvm_(dvm), hosts_(dvm.hosts) {}

  void serve(const ClientPtr& client, const client::AwaitHosts& request);
  void serve(const ClientPtr& client, const client::ListHosts& request);
  void serve(const ClientPtr& client, const client::Check& request);
  void serve(const ClientPtr& client, const client::Grow& request);
  void serve(const ClientPtr& client, const client::Drain& request);

  /// Call it when hosts have come or gone, and when a job has ended. It acts in the next turn of the loop.
  void recheck();

 private:
  using Caller = std::weak_ptr<Client>;

  void when(std::function<bool()> holds, Callback action);
  void after_startup(const Caller& caller, client::Ticket ticket, Callback action);
  HostFinder finder_among(const IdSet& daemons) const;
  void check_count(const Caller& caller, std::uint32_t min_hosts) const;
  void grow(const Caller& caller, const client::Grow& request);
  void cancel_drains(const Caller& caller, IdSet members);
  void conclude_growth(const Caller& caller, client::Ticket ticket, const IdSet& daemons);
  void drain(const Caller& caller, const client::Drain& request);
  void conclude_drain(const Caller& caller, client::Ticket ticket, const IdSet& daemons);
  void release_idle();
  void answer_with_losses(const Caller& caller, client::Ticket ticket, const IdSet& daemons) const;

  Dvm& dvm_;
  Hosts& hosts_;
  std::list<std::pair<std::function<bool()>, Callback>> waiting_;
  Handle recheck_timer_;
  InFlight pending_;
};

}  // namespace muster::head
