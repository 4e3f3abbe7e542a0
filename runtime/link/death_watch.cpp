#include "runtime/link/death_watch.hpp"

#include "framework/mca/guard.hpp"
#include "framework/os/system_errors.hpp"

namespace muster::link {

namespace {

constexpr Duration probe_period = std::chrono::milliseconds(500);

/// Each transport words a refusal in its own way, so any failure counts that is not the network's or this host's own.
bool is_refusal(const Error& why) {
  return !stems_from(why, {EHOSTUNREACH, EHOSTDOWN, ENETUNREACH, ENETDOWN, ETIMEDOUT, ECONNRESET, ECONNABORTED, EPERM,
                           EACCES, EADDRNOTAVAIL, EAFNOSUPPORT, EMFILE, ENFILE, ENOBUFS, ENOMEM});
}

}  // namespace

DeathWatch::DeathWatch(mca::Registry& registry, const Contact& peer, const Error& closed, Callback on_dead)
    : loop_(registry.services().loop),
      closed_in_order_(closed.kind() == Error::Kind::closed_by_peer),
      on_dead_(std::move(on_dead)) {
  const Contact fallback = fallback_of(peer);
  for (const auto& [name, transport] : registry.all<Transport>()) {
    if (fallback.empty() || name != fallback.front().transport) continue;
    transport_ = transport;
    address_ = fallback.front().address;
  }
  probe();
}

void DeathWatch::probe() {
  answered_ = false;
  round_ = loop_.after(probe_period, [this] { end_round(); });
  const auto failure = mca::guard({}, [this] {
    if (transport_ != nullptr)
      probe_ = transport_->connect(address_, [this](const auto& answer) { take_answer(answer); });
  });
  if (failure || transport_ == nullptr) ++refusals_;
}

void DeathWatch::take_answer(const Result<std::unique_ptr<Connection>>& answer) {
  answered_ = answer.ok();
  refusals_ = !answer.ok() && is_refusal(answer.error()) ? refusals_ + 1 : 0;
  if (refusals_ >= (closed_in_order_ ? 1 : 2)) conclude();
}

void DeathWatch::end_round() {
  if (refusals_ >= 2 || (closed_in_order_ && !answered_)) return conclude();
  // A peer that has answered lives, and has closed the link on purpose. From then on no answer may be just an outage.
  closed_in_order_ = closed_in_order_ && !answered_;
  probe();
}

void DeathWatch::conclude() {
  probe_.reset();
  round_.reset();
  std::exchange(on_dead_, {})();
}

}  // namespace muster::link
