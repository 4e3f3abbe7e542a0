#include "runtime/daemon/job/containment.hpp"

namespace muster::daemon {

namespace {
constexpr Duration group_check = std::chrono::milliseconds(10);
}

void Containment::kill_all_but(const IdSet& groups, const Callback& on_ended) {
  sweep_ = job_.daemon.machine.end_strays(job_.id(), groups, [] {});
  await(groups, on_ended);
}

void Containment::await(const IdSet& groups, const Callback& on_ended) {
  if (!job_.daemon.machine.any_group_lives(groups)) return on_ended();
  next_look_ = job_.daemon.loop().after(group_check, [this, groups, on_ended] { await(groups, on_ended); });
}

void Containment::kill_all(Callback on_gone) {
  next_look_.reset();
  sweep_ = job_.daemon.machine.end_strays(job_.id(), {}, [this, on_gone = std::move(on_gone)] {
    sweep_.reset();
    on_gone();
  });
}

}  // namespace muster::daemon
