#include "runtime/overlay/overlay.hpp"

#include "runtime/parameters/all.hpp"

namespace muster::overlay {

namespace {
constexpr Duration time_to_shut_down = std::chrono::seconds(3);
}

Overlay::Overlay(mca::Registry& registry, const Bytes& key)
    : loop_(registry.services().loop),
      log_(registry.log("runtime")),
      host_timeout_(registry.parameters().duration(parameter::host_timeout)),
      heritage_{key, {}, loop_.now()},
      switchboard_(registry, key, std::bind_front(&Overlay::accept, this)),
      tree_(loop_, host_timeout_),
      side_links_(registry, switchboard_, tree_),
      launcher_(registry, switchboard_, tree_, heritage_) {
  tree_.handlers.on_invitation = std::bind_front(&SideLinks::invited, &side_links_);
  tree_.handlers.on_child_gone = [this](DaemonId child) {
    // A child that was told to end is given the time to clean up.
    if (!shutting_down_) launcher_.abandon(child);
    finish_if_alone();
  };
  launcher_.on_agent_ended = [this] { finish_if_alone(); };
  tick();
}

void Overlay::accept(std::unique_ptr<link::Link> link, BytesView greeting) {
  if (shutting_down_) return;
  protocol::Greeting caller;
  try {
    caller = protocol::read_greeting(greeting);
  } catch (const Error& error) {
    return log_.warn("dropped a link: ", error.what());
  }
  if (const auto* claim = std::get_if<protocol::Claim>(&caller)) {
    launcher_.accept(*claim, std::move(link));
  } else if (const auto* sideways = std::get_if<protocol::Sideways>(&caller)) {
    side_links_.accept(sideways->id, std::move(link));
  } else if (on_newcomer) {
    on_newcomer(caller, std::move(link));
  }
}

void Overlay::tick() {
  ticking_ = loop_.after(host_timeout_ / ticks_per_timeout, [this] { tick(); });
  side_links_.tick();
  tree_.tick();
}

void Overlay::shut_down(Callback on_done) {
  on_shut_down_ = std::move(on_done);
  shutting_down_ = loop_.after(time_to_shut_down, [this] { std::exchange(on_shut_down_, {})(); });
  launcher_.abandon_unreported();
  tree_.tell_children(protocol::Shutdown{});
  finish_if_alone();
}

void Overlay::finish_if_alone() {
  if (!on_shut_down_ || tree_.has_children() || launcher_.has_agents()) return;
  shutting_down_ = loop_.after({}, std::exchange(on_shut_down_, {}));
}

}  // namespace muster::overlay
