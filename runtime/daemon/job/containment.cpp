#include "runtime/daemon/job/containment.hpp"

#include "runtime/parameters/all.hpp"

namespace muster::daemon {

namespace {
constexpr Duration group_check = std::chrono::milliseconds(10);
}

Containment::Containment(const Assignment& job)
    : job_(job),
      confinement_(
          job.daemon.machine.confine({job.id(), job.launch.spec.supervision.memory_per_rank,
                                      job.registry().parameters().boolean(parameter::cgroups),
                                      job.launch.spec.spare_descendants, std::bind_front(&Assignment::warn, &job)})) {}

void Containment::kill_all_but(const IdSet& groups, const Callback& on_ended) {
  sweep_ = confinement_->end_strays(groups, [] {});
  await(groups, on_ended);
}

void Containment::await(const IdSet& groups, const Callback& on_ended) {
  if (!job_.daemon.machine.any_group_lives(groups)) return on_ended();
  next_look_ = job_.daemon.loop().after(group_check, [this, groups, on_ended] { await(groups, on_ended); });
}

void Containment::kill_all(Callback on_gone) {
  next_look_.reset();
  sweep_ = confinement_->end_strays({}, [this, on_gone = std::move(on_gone)] {
    sweep_.reset();
    on_gone();
  });
}

}  // namespace muster::daemon
