// A daemon's open requests to the head and to other daemons.
#pragma once

#include <map>

#include "runtime/overlay/tree.hpp"
#include "runtime/protocol/jobs.hpp"

namespace muster::daemon {

class RpcClient {
 public:
  using Handler = std::function<void(Result<Bytes>)>;

  explicit RpcClient(overlay::Tree& tree) : tree_(tree) {}

  /// Gives the request its number.
  void send(protocol::DaemonId to, protocol::Rpc request, Handler on_reply);
  void receive(protocol::RpcReply reply);
  /// Fails the requests to these daemons, now and later.
  void hosts_lost(const IdSet& daemons);
  /// Drops a job's requests with no reply.
  void forget(JobId job);

 private:
  struct Open {
    protocol::DaemonId to = 0;
    JobId job = 0;
    Handler on_reply;
  };

  void refuse(std::uint64_t number, const Error& why);

  overlay::Tree& tree_;
  std::uint64_t next_number_ = 0;
  std::map<std::uint64_t, Open> open_;
  IdSet lost_daemons_;
};

}  // namespace muster::daemon
