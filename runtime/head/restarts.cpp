#include "runtime/head/restarts.hpp"

#include <map>

#include "runtime/head/placement/spares.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::head {

bool InputRecord::add(BytesView bytes) {
  is_whole_ = is_whole_ && bytes_.size() + bytes.size() <= most_bytes;
  has_ended_ = has_ended_ || bytes.empty();
  if (is_whole_) {
    bytes_ += bytes;
  } else {
    Bytes().swap(bytes_);
  }
  return is_whole_;
}

std::vector<Bytes> InputRecord::blocks() const {
  constexpr std::size_t block_size = std::size_t{128} << 10;
  std::vector<Bytes> blocks;
  for (std::size_t first = 0; first < bytes_.size(); first += block_size)
    blocks.push_back(bytes_.substr(first, block_size));
  if (has_ended_) blocks.emplace_back();
  return blocks;
}

Restarts::Restarts(protocol::client::Submit request) : request_(std::move(request)) { request_.wants_plan = false; }

/// The hosts below a lost one take a while to reattach, and some of them may be lost too.
bool Restarts::awaits_hosts(const Hosts& hosts) const {
  const IdSet reattaching = hosts.reattaching();
  if (reattaching.empty() || !kept_) return false;
  return !(kept_->nodes & reattaching).empty() || !(kept_->nodes & hosts.lost()).empty();
}

void Restarts::release(placement::Pool& pool) {
  if (const auto placement = std::exchange(kept_, std::nullopt)) pool.release(*placement);
}

Restarts::Next Restarts::place_again(Dvm& dvm, mca::Registry& registry) {
  Hosts& hosts = dvm.hosts;
  placement::Placement last = std::exchange(kept_, std::nullopt).value();
  hosts.pool().release(last);
  if (!input.is_whole()) {
    throw Error(concat("its standard input is longer than the ", InputRecord::most_bytes >> 20, " MiB that are kept"),
                "have the program open the file itself, and give --stdin none");
  }
  const IdSet lost = last.nodes & hosts.lost();
  // Ranks that lose a peer often fail before its host is known to be lost.
  if (lost.empty()) {
    failed_twice_.insert(blamed_ & failed_once_);
    failed_once_.insert(blamed_);
  }
  IdSet doubtful = failed_twice_;
  doubtful.insert(hosts.reattaching());
  doubtful.insert(dvm.overlay.keepers().stalled());
  IdSet used = last.nodes;

  Next next;
  std::map<std::uint32_t, placement::Placement> spares;
  const auto replace = [&](DaemonId daemon, IdSet barred) {
    const std::uint32_t host = last.nodes.count_below(daemon);
    barred.insert(used);
    auto spare = placement::place_on_spare(registry, hosts.pool(), request_.placement, last, host, barred);
    if (!spare) return false;
    const auto name_of = [&](DaemonId id) { return hosts.records()[id].host.name; };
    next.replaced.push_back({name_of(daemon), name_of(spare->nodes[0]), lost.contains(daemon)});
    used.insert(spare->nodes);
    spares[host] = std::move(*spare);
    return true;
  };
  for (const DaemonId daemon : lost) {
    if (replace(daemon, doubtful) || replace(daemon, {})) continue;
    throw Error(concat("no spare host has room for ", wording::ranks(last.map.ranks_on(last.nodes.count_below(daemon))),
                       " of lost ", hosts.place_of(IdSet::of(daemon))),
                "give the job more hosts than its ranks fill");
  }
  // A host on which the job has failed twice stays if there is no spare, since the fault may as well be the program's.
  for (const DaemonId daemon : last.nodes& failed_twice_& hosts.alive()) replace(daemon, doubtful);
  next.placement = spares.empty() ? std::move(last) : placement::with_spares(std::move(last), spares);
  return next;
}

}  // namespace muster::head
