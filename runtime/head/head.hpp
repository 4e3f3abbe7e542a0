// The head: daemon 0 and the job table.
#pragma once

#include <memory>
#include <muster/connection.hpp>
#include <muster/ras.hpp>
#include <string>
#include <vector>

#include "framework/mca/registry.hpp"
#include "framework/os/spool.hpp"
#include "runtime/daemon/machine.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::head {

struct Setup {
  /// May be empty where workers join.
  std::vector<Host> hosts;
  /// The `muster` program, which other hosts have at the same path.
  std::string program;
  /// link::key_size bytes; empty for a random one.
  Bytes key;
  /// Variables that let a launch agent ask the user for a password. See DaemonLaunch::prompting.
  Environment prompting;
  /// A standing head outlives its clients. A private one stops when its client leaves.
  bool standing = false;
  /// Jobs get the ids above this one.
  JobId last_job = 0;
  /// Jobs will wait for each other, as on a standing head, so the hosts are to tell their memory.
  bool has_queue = false;
  /// A host that fails to start does not end the launch of the others. `muster check` wants them all tried.
  bool try_every_host = false;
  /// If not 0, every host is tried too, and the startup fails only when fewer than this are left.
  std::uint32_t min_hosts = 0;
  bool admits_joiners = false;
  /// For --dry-run --topology: parsing::read_topology(), taken for every host. No host is contacted.
  Bytes assumed_topology;
  /// With `assumed_topology`: the encoded Devices of the head's own host, and those of every other host. They differ
  /// since only the head's host inherits variables such as CUDA_VISIBLE_DEVICES.
  std::pair<Bytes, Bytes> assumed_devices;
  /// Variables such as CUDA_VISIBLE_DEVICES, which override those that the daemons have inherited.
  Environment gpu_lists;
  /// The client's EventSink sends output into a pipe as it is, so large blocks need never enter memory.
  bool splices_output = false;
  /// The scheduler's job whose hosts these are, if any.
  std::string scheduler_job;
  /// These two are as in mca::Services.
  std::vector<std::string> host_aliases;
  std::map<std::string, std::string> host_spellings;
};

/// Takes a client's events in the head's own process, so that output need not pass through the client.
class EventSink : public Interface {
 public:
  /// Returns false to have the event sent to the client after all.
  virtual bool present(const protocol::client::Event& event, Payload payload) = 0;
};

class Head {
 public:
  /// Starts the daemons at once. `on_stopped` is called when they are all gone again and the clients have been told.
  Head(mca::Registry& registry, daemon::Machine& machine, Setup setup, Callback on_stopped);
  ~Head();

  /// Serves a client. A private head belongs to its first client. Later ones are visitors, which only ask about the
  /// jobs and signal them. Returns a function with which the sink makes requests in the client's name, such as Credit
  /// and Interrupt. Call it from the loop, not from inside present(). It does nothing once the client has left.
  std::function<void(protocol::client::Request)> attach(std::unique_ptr<Connection> client, EventSink* sink = nullptr);
  /// Where joiners reach this head.
  const link::Contact& contact();
  /// Ends all jobs for that reason, and then the daemons.
  void stop(const Error& why);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster::head
