#include "runtime/cli/batch/preflight.hpp"

namespace muster::cli {

using namespace protocol::client;

BatchPreflight::BatchPreflight(Session& session, const JobList& jobs, std::uint32_t min_hosts, Callback on_passed)
    : session_(session), jobs_(jobs), tolerates_losses_(min_hosts > 0), on_passed_(std::move(on_passed)) {
  session_.send(AwaitHosts{.min_hosts = min_hosts});
}

void BatchPreflight::take(const Event& event) {
  if (const auto* finished = std::get_if<Finished>(&event)) {
    take(*finished);
  } else if (const auto* table = std::get_if<HostTable>(&event)) {
    phase_ = Phase::trying_placements;
    // Nothing can be tried on a DVM whose workers are yet to join.
    const auto takes_jobs = [](const HostRow& host) {
      return host.slots > 0 && host.state != HostRow::State::draining;
    };
    if (std::ranges::none_of(table->hosts, takes_jobs)) return pass();
    try_next();
  }
}

void BatchPreflight::take(const Finished& finished) {
  if (phase_ == Phase::awaiting_hosts) {
    if (finished.failure) return session_.fail(*finished.failure);
    return session_.send(ListHosts{});
  }
  // Under --min-hosts, a line that names a missing host does not stop the batch. It fails when its turn comes.
  if (finished.failure && (!tolerates_losses_ || finished.failure->kind() == Error::Kind::usage))
    return session_.fail(finished.failure->at(jobs_.place_of(finished.ticket)));
  try_next();
}

void BatchPreflight::try_next() {
  if (next_sample_ == jobs_.samples().size()) return pass();
  const std::size_t job = jobs_.samples()[next_sample_++];
  Submit submit = jobs_.parse(job).submit;
  submit.ticket = static_cast<Ticket>(job);
  submit.wants_plan = false;
  submit.dry_run = true;
  session_.send(submit);
}

void BatchPreflight::pass() {
  phase_ = Phase::over;
  on_passed_();
}

}  // namespace muster::cli
