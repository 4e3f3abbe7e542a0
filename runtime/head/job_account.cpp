#include "runtime/head/job_account.hpp"

namespace muster::head {

namespace {
/// What a name or a request takes in memory besides its bytes.
constexpr std::size_t bookkeeping = 128;
constexpr std::size_t most_replies_under_way = std::size_t{8} << 20;
}  // namespace

JobAccount::JobAccount(Loop& loop, overlay::Tree& tree)
    : tree_(tree), replies_(most_replies_under_way, [this, &loop] {
        if (!unsent_.empty()) sending_ = loop.after({}, [this] { send_replies(); });
      }) {}

Quota::Lease JobAccount::charge(Quota& quota, std::size_t bytes) {
  if (!quota.has_room_for(bytes + bookkeeping)) throw protocol::over_request_quota();
  return quota.take(bytes + bookkeeping);
}

void JobAccount::reply(protocol::DaemonId to, std::uint64_t number, Result<Buffer> result, Quota::Lease lease) {
  unsent_.push_back({to, number, std::move(result), std::move(lease)});
  send_replies();
}

void JobAccount::send_replies() {
  for (; !unsent_.empty() && replies_.has_room_for(0); unsent_.pop_front()) {
    const auto& [to, number, result, lease] = unsent_.front();
    protocol::RpcReply reply{number, result.ok() ? Result<Bytes>(Bytes(result.value().view())) : result.error()};
    overlay::Packet packet =
        tree_.address(to, protocol::write(protocol::Note{std::move(reply)}), {}, overlay::Flow::control);
    packet.receipt = replies_.take(packet.header.size());
    tree_.route(to, std::move(packet));
  }
}

}  // namespace muster::head
