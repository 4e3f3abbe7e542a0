// Learns what the hosts have, and passes it on to the pool. Every host tells its cores and its collectives as it comes
// up. Topologies and devices take longer to find, and are asked for only when a job needs them.
#pragma once

#include <map>
#include <optional>

#include "runtime/head/head.hpp"
#include "runtime/head/inquiries.hpp"

namespace muster::head {

class Hosts;

class HostInventory {
 public:
  HostInventory(Hosts& hosts, Inquiries& inquiries, const Setup& setup)
      : hosts_(hosts), inquiries_(inquiries), setup_(setup) {}

  /// Notes that the topologies and devices of these hosts are unknown.
  void expect(const IdSet& daemons);
  /// For listed hosts that have just come up.
  void add(const IdSet& daemons, protocol::HostResources resources);
  /// Tells the newcomers which grpcomm components some host lacks. The other daemons hear only if that has changed, so
  /// that a joiner does not cost a message to every host.
  void send_roster(const IdSet& newcomers);

  bool knows_topologies() const;
  /// These two ask the listed hosts that have yet to tell, and then call Hosts::Handlers::on_changed. The first throws
  /// if a host has failed to tell its topology since the last call.
  void learn_topologies();
  void learn_devices();
  protocol::TellDevices question_about_devices() const { return {setup_.gpu_lists}; }

 private:
  Hosts& hosts_;
  Inquiries& inquiries_;
  const Setup& setup_;
  IdSet without_topology_;
  IdSet without_devices_;
  std::optional<Error> topology_failure_;
  /// The hosts that have each set of grpcomm components.
  std::map<std::vector<std::string>, IdSet> components_;
  /// The last roster that was sent, encoded.
  Bytes roster_;
  std::unique_ptr<Inquiry> topologies_;
  std::unique_ptr<Inquiry> devices_;
};

}  // namespace muster::head
