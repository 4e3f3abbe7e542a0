#include "runtime/daemon/wire_up/rpc_client.hpp"

namespace muster::daemon {

namespace {
Error host_was_lost() { return Error("its host was lost"); }
}  // namespace

void RpcClient::send(protocol::DaemonId to, protocol::Rpc request, Handler on_reply) {
  const auto number = request.number = next_number_++;
  open_[number] = {to, request.job, std::move(on_reply)};
  const Bytes note = protocol::write(protocol::Note{std::move(request)});
  if (lost_daemons_.contains(to)) return refuse(number, host_was_lost());
  if (note.size() > protocol::request_quota) return refuse(number, protocol::over_request_quota());
  tree_.send(to, note);
}

/// Sends the error to this daemon itself through the tree, so that the reply comes from the loop.
void RpcClient::refuse(std::uint64_t number, const Error& why) {
  tree_.send(tree_.id(), protocol::write(protocol::Note{protocol::RpcReply{number, why}}));
}

void RpcClient::receive(protocol::RpcReply reply) {
  auto request = open_.extract(reply.number);
  if (!request.empty()) request.mapped().on_reply(std::move(reply.result));
}

void RpcClient::hosts_lost(const IdSet& daemons) {
  lost_daemons_.insert(daemons);
  for (const auto& [number, request] : open_) {
    if (daemons.contains(request.to)) refuse(number, host_was_lost());
  }
}

void RpcClient::forget(JobId job) {
  std::erase_if(open_, [job](const auto& request) { return request.second.job == job; });
}

}  // namespace muster::daemon
