#include "runtime/daemon/wire_up/requests.hpp"

namespace muster::daemon {

void Requests::send(protocol::DaemonId to, JobId job, protocol::Request::Kind kind, Handler on_reply) {
  const auto number = next_number_++;
  open_[number] = {to, job, std::move(on_reply)};
  if (lost_daemons_.contains(to)) {
    return tree_.send(tree_.id(), protocol::write(protocol::Note{protocol::Reply{number, Error("its host was lost")}}));
  }
  tree_.send(to, protocol::write(protocol::Note{protocol::Request{number, job, std::move(kind)}}));
}

void Requests::receive(protocol::Reply reply) {
  auto request = open_.extract(reply.number);
  if (!request.empty()) request.mapped().on_reply(std::move(reply.result));
}

void Requests::tree_changed(const protocol::TreeChanged& change) {
  lost_daemons_.insert(change.lost);
  std::vector<std::uint64_t> doomed;
  for (const auto& [number, request] : open_) {
    const bool crossed_the_gap = change.reattached.contains(request.to) || change.reattached.contains(tree_.id());
    if (crossed_the_gap || change.lost.contains(request.to)) doomed.push_back(number);
  }
  for (const auto number : doomed) receive({number, Error("a host on the way was lost")});
}

void Requests::forget(JobId job) {
  std::erase_if(open_, [job](const auto& request) { return request.second.job == job; });
}

}  // namespace muster::daemon
