#include "runtime/overlay/overlay.hpp"

#include "framework/mca/call_watch.hpp"
#include "framework/mca/guard.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::overlay {

using protocol::head_id;

namespace {

using namespace std::chrono_literals;

/// Shorter further down, so that a daemon can tell its parent who is late before the parent stops waiting.
Duration time_to_shut_down(std::size_t depth) { return std::max<Duration>(3s - depth * 250ms, 1s); }

}  // namespace

Overlay::Overlay(mca::Registry& registry, const Bytes& key)
    : registry_(registry),
      loop_(registry.services().loop),
      config_{key, {.host_timeout = registry.parameters().duration(parameter::host_timeout)}, loop_.now()},
      switchboard_(registry, key, std::bind_front(&Overlay::accept, this)),
      tree_(registry, switchboard_, config_),
      side_links_(registry, switchboard_, tree_),
      rendezvous_(loop_, config_, tree_.routes(),
                  [this](DaemonId id) {
                    report_failure(id, {}, LaunchStep::connection,
                                   Error("its daemon has reported, and then fallen silent", "check its network"));
                  }),
      launcher_(registry, switchboard_, config_,
                {.on_failed = std::bind_front(&Overlay::report_failure, this),
                 .on_agent_ended =
                     [this](DaemonId id, LaunchStep step, const Error& why) {
                       // An unattached daemon may have no parent yet that would notice its end.
                       if (rendezvous_.is_unattached(id)) report_failure(id, {}, step, why);
                     },
                 .on_idle = [this] { finish_if_all_ended(); },
                 .on_signal = [this](auto... signal) { on_signal(signal...); }}) {
  tree_.handlers.on_overlay_note = std::bind_front(&Overlay::take_note, this);
  tree_.handlers.on_child_gone = [this] { finish_if_all_ended(); };
  tree_.handlers.end_agent = [this](DaemonId child) { return launcher_.abandon(IdSet::of(child)); };
  tick_later();
}

void Overlay::begin(DaemonId id, protocol::DvmIdentity identity, Duration uptime) {
  config_.identity = std::move(identity);
  config_.epoch = loop_.now() - uptime;
  tree_.begin(id);
  launcher_.set_id(id);
  if (!switchboard_.contact().empty()) switchboard_.listen(id);
  tick_later();
}

const link::Contact& Overlay::listen() { return config_.identity.head = switchboard_.listen(head_id); }

void Overlay::tick_later() {
  ticking_ = loop_.after(config_.identity.host_timeout / ticks_per_timeout, [this] {
    tick_later();
    closing_links_[1] = std::exchange(closing_links_[0], {});
    side_links_.tick();
    rendezvous_.tick();
    tree_.tick();
  });
}

// ---- Callers

void Overlay::accept(Link link, BytesView bytes) {
  const auto failure = mca::guard({}, [&] {
    const protocol::Greeting greeting = protocol::read_greeting(bytes);
    if (const auto* caller = std::get_if<protocol::OpenSideLink>(&greeting.purpose)) {
      side_links_.accept(caller->id, std::move(link));
    } else if (const auto* child = std::get_if<protocol::Attach>(&greeting.purpose)) {
      attach(*child, greeting, std::move(link));
    } else if (const auto* fault = std::get_if<protocol::PluginFault>(&greeting.purpose)) {
      accept_keeper(*fault, std::move(link));
    } else if (std::holds_alternative<protocol::AskSettings>(greeting.purpose)) {
      link->send(encode(registry_.settings().for_daemons()));
      closing_links_[0].push_back(std::move(link));
    } else {
      welcome(greeting, std::move(link));
    }
  });
  if (failure) registry_.log("runtime").warn("dropped a link: ", failure->what());
}

void Overlay::welcome(const protocol::Greeting& greeting, Link link) {
  if (shutting_down_) return refuse(std::move(link), "the DVM is stopping");
  if (const auto* report = std::get_if<protocol::LaunchReport>(&greeting.purpose)) {
    auto welcome = launcher_.accept(*report);
    if (!welcome || !tree_.routes().reach().contains(welcome->id))
      return refuse(std::move(link), "its launch has been given up");
    return rendezvous_.arrive(std::move(*welcome), greeting, std::move(link));
  }
  const auto id = on_join ? on_join(std::get<protocol::Join>(greeting.purpose)) : std::nullopt;
  if (!id) return refuse(std::move(link), "the DVM does not take this worker");
  rendezvous_.arrive({.id = *id, .login_began = uptime()}, greeting, std::move(link));
}

/// A daemon that was given up for lost stays lost: it has no route, and ends itself.
void Overlay::attach(const protocol::Attach& caller, const protocol::Greeting& greeting, Link link) {
  Routes& routes = tree_.routes();
  if (!routes.is_child(caller.id)) {
    if (tree_.id() != head_id || !routes.reach().contains(caller.id))
      return refuse(std::move(link), "this host was given up for lost");
    IdSet branch = caller.reach;
    branch.insert(caller.id);
    routes.adopt(caller.id, branch);
    registry_.log("runtime").at(verbosity::choice, "daemon ", caller.id, " has reattached");
  }
  routes.attach(caller.id, greeting, std::move(link));
}

void Overlay::accept_keeper(const protocol::PluginFault& fault, Link link) {
  if (tree_.id() != head_id) return;
  const bool is_wanted = !shutting_down_ && tree_.routes().reach().contains(fault.id);
  if (fault.is_fatal) {
    keepers_.forget(fault.id);
    if (is_wanted) tree_.handlers.on_lost(fault.id, fault.why);
    return;
  }
  keepers_.accept(fault, std::move(link));
  if (!is_wanted) keepers_.tell_to_end(IdSet::of(fault.id));
}

void Overlay::refuse(Link link, const char* why) {
  Channel::send(*link, protocol::Farewell{Error(why)});
  closing_links_[0].push_back(std::move(link));
}

// ---- News

void Overlay::report_failure(DaemonId id, const IdSet& branch, LaunchStep step, const Error& why) {
  const link::Contact contact = tree_.uplink().is_tunnelled() ? link::Contact() : switchboard_.contact();
  const protocol::OverlayNote note =
      protocol::LaunchFailed{id, branch, step, mca::plugin_error_in(why.cause()).value_or(why), contact};
  tree_.send(head_id, protocol::write(note), {}, Flow::overlay);
}

void Overlay::take_note(DaemonId from, BytesView body) {
  const auto failure = mca::guard({}, [&] {
    const protocol::OverlayNote note = protocol::read_overlay_note(body);
    if (const auto* invitation = std::get_if<protocol::Invitation>(&note))
      return side_links_.invited(from, *invitation);
    const auto& news = std::get<protocol::LaunchFailed>(note);
    if (from != head_id) rendezvous_.set_parent_contact(from, news.launcher);
    on_launch_failed(from, news);
  });
  if (failure) registry_.log("runtime").warn("dropped a message: ", failure->what());
}

void Overlay::prune(const IdSet& lost) {
  tree_.routes().prune(lost);
  rendezvous_.hosts_lost(lost);
  keepers_.tell_to_end(lost);
}

void Overlay::forget(const IdSet& lost) {
  tree_.forget(lost);
  side_links_.forget(lost);
  launcher_.abandon(lost);
}

// ---- The end

void Overlay::shut_down(std::function<void(const IdSet&)> on_done) {
  on_shut_down_ = std::move(on_done);
  shutting_down_ = loop_.after(time_to_shut_down(config_.shape().path_to(tree_.id()).size()), [this] { finish(); });
  keepers_.tell_to_end(keepers_.stalled());
  launcher_.abandon_unreported();
  rendezvous_.close(Error("the DVM is stopping"));
  tree_.routes().shut_down();
  finish_if_all_ended();
}

void Overlay::finish_if_all_ended() {
  if (!on_shut_down_ || tree_.routes().has_attached_children() || launcher_.has_agents()) return;
  shutting_down_ = loop_.after({}, [this] { finish(); });
}

void Overlay::finish() { std::exchange(on_shut_down_, {})(tree_.routes().lingering()); }

}  // namespace muster::overlay
