#include "runtime/overlay/uplink.hpp"

#include "runtime/link/death_watch.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::overlay {

namespace {

using namespace std::chrono_literals;

/// Later than the longest outage that the tree must outlast unchanged, and before the parent reports this daemon lost.
constexpr unsigned ticks_until_head = ticks_per_timeout - 3;
/// A daemon that was stopped still tries its parent first, or a suspended DVM would wake up without its tree.
constexpr unsigned ticks_for_parent_after_stop = 2;
/// What a daemon below the head's children waits beyond the timeout, for the head to answer. It is short, because a
/// daemon that is cut off keeps its ranks running until then.
constexpr unsigned ticks_for_head = 3;
/// The first link is dialled less often, since thousands of daemons may be dialling the head at once.
constexpr unsigned ticks_between_first_dials = 3;
/// Keeps a link that closes again and again from taking all of the processor.
constexpr Duration pause_after_close = 10ms;
/// For a parent that has never answered: hosts that cannot reach each other should not wait for the host timeout.
constexpr Duration time_to_reach_parent = 5s;

}  // namespace

Uplink::Uplink(mca::Registry& registry, link::Switchboard& switchboard, const Duration& host_timeout, Handlers handlers)
    : registry_(registry),
      switchboard_(switchboard),
      host_timeout_(host_timeout),
      handlers_(std::move(handlers)),
      channel_(registry.services().loop, {handlers_.on_message, std::bind_front(&Uplink::take_frame, this),
                                          std::bind_front(&Uplink::closed, this)}) {}

// ---- Dialling

void Uplink::connect(const link::Contact& contact, DaemonId peer, protocol::Greeting::Purpose purpose,
                     Duration deadline) {
  switchboard_.listen_early();
  first_purpose_ = std::move(purpose);
  parent_ = {peer, contact};
  std::erase_if(parent_.contact, [](const link::Address& address) { return link::is_tunnel(address.transport); });
  dial(peer, contact, deadline, std::bind_front(&Uplink::cut_off, this));
}

void Uplink::dial(DaemonId peer, const link::Contact& contact, Duration deadline,
                  std::function<void(const Error&)> on_failed) {
  const protocol::Greeting greeting{first_purpose_ ? *first_purpose_ : handlers_.attachment(), ++dials_begun_,
                                    switchboard_.contact()};
  const auto entry = dials_.emplace(dials_.end());
  auto on_done = [this, peer, entry, on_failed = std::move(on_failed)](Result<std::unique_ptr<link::Link>> link) {
    if (link.ok()) return attach(peer, std::move(link.value()));
    dials_.erase(entry);
    if (on_failed) on_failed(link.error());
  };
  *entry = switchboard_.dial(contact, peer, protocol::write(greeting), deadline, std::move(on_done));
}

/// The preferred transport may be what has failed, so it gets only every third try.
void Uplink::redial(const Peer& peer) {
  dial(peer.id, ++redials_ % 3 == 0 ? peer.contact : link::fallback_of(peer.contact), host_timeout_ / 2, {});
}

void Uplink::attach(DaemonId peer, std::unique_ptr<link::Link> link) {
  if (peer != parent_.id) turn_to(head_);
  retire_link();
  redials_ = 0;
  doubts_link_ = false;
  lapse_ = 0;
  if (!channel_.was_attached()) last_tick_ = registry_.services().loop.now();
  dialled_ = {{link->transport(), link->dialled}};
  channel_.attach(std::move(link));
}

void Uplink::turn_to(Peer parent) {
  parent_ = std::move(parent);
  retire_link();
  channel_.change_neighbour();
}

/// Also ends all attempts to replace the link.
void Uplink::retire_link() {
  dials_.clear();
  death_watch_.reset();
  redial_timer_.reset();
  if (auto earlier = channel_.detach()) retired_.push_back(std::move(earlier));
}

// ---- What the parent says

void Uplink::take_frame(protocol::Frame& frame) {
  if (auto* welcome = std::get_if<protocol::Welcome>(&frame)) {
    if (first_purpose_) welcomed(*welcome);
  } else if (const auto* farewell = std::get_if<protocol::Farewell>(&frame)) {
    give_parent_up(farewell->why);
  } else {
    retired_.clear();
  }
}

void Uplink::welcomed(protocol::Welcome& welcome) {
  first_purpose_.reset();
  head_.contact = welcome.identity.head;
  const DaemonId parent = Shape(welcome.identity.first_joiner, welcome.identity.fan_out).parent_of(welcome.id);
  const bool must_move = !welcome.parent.empty();
  if (must_move) turn_to({parent, welcome.parent});
  if (parent_.id != protocol::head_id) silence_limit_ += ticks_for_head;
  handlers_.on_welcome(welcome);
  if (!must_move || has_left_) return;
  // The head does not take this close for a death, and gets its descriptor back.
  retired_.clear();
  dial(parent_.id, parent_.contact, time_to_reach_parent, std::bind_front(&Uplink::give_parent_up, this));
}

// ---- Trouble

void Uplink::closed(const Error& why) {
  redial_timer_ = registry_.services().loop.after(pause_after_close, [this] { redial(parent_); });
  const link::Contact fallback = link::fallback_of(parent_.contact);
  const bool was_fallback = !fallback.empty() && fallback.front().transport == dialled_.front().transport;
  death_watch_ = std::make_unique<link::DeathWatch>(registry_, was_fallback ? dialled_ : fallback, why,
                                                    [this, why] { give_parent_up(why); });
}

void Uplink::tick() {
  if (has_left_) return;
  if (!channel_.was_attached()) {
    if (!dials_.empty() && ++ticks_without_first_link_ % ticks_between_first_dials == 0) redial(parent_);
    return;
  }
  channel_.tick();
  if (channel_.silence() >= silence_limit_)
    return cut_off(Error(concat("lost its parent: no sign of life for ", wording::seconds(host_timeout_))));
  count_lapse();
  const bool calls_head = can_turn_to_head() && drift() >= ticks_until_head;
  if (!doubts_link_ && !calls_head) return dials_.clear();
  if (doubts_link_) redial(parent_);
  if (calls_head) redial(head_);
}

/// Unlike the silence, the lapse includes the time for which this process was stopped: its peers have kept counting.
void Uplink::count_lapse() {
  const Duration now = registry_.services().loop.now();
  const auto passed = (now - std::exchange(last_tick_, now)) * ticks_per_timeout / host_timeout_;
  const auto with_stop =
      static_cast<unsigned>(std::min<std::int64_t>(lapse_ + passed, ticks_until_head - ticks_for_parent_after_stop));
  const bool was_stopped = passed > ticks_until_new_link;
  doubts_link_ = was_stopped || channel_.wants_new_link() || (doubts_link_ && !is_tunnelled());
  lapse_ = std::max(channel_.mutual_silence(), doubts_link_ ? std::max(lapse_ + 1, with_stop) : 0);
}

void Uplink::give_parent_up(const Error& why) {
  if (first_purpose_) return cut_off(why);
  if (!can_turn_to_head()) return cut_off(Error(concat("lost its parent: ", why.cause())));
  turn_to(head_);
  redial(head_);
  // The parent may have ended because the head has. There is no link to the head whose close would show that.
  death_watch_ =
      std::make_unique<link::DeathWatch>(registry_, head_.contact, Error(), [this, why] { give_parent_up(why); });
}

void Uplink::cut_off(const Error& why) {
  const Error reason = why;  // NOLINT(performance-unnecessary-copy-initialization): `why` may go with the link
  leave(protocol::Farewell{reason});
  handlers_.on_cut_off(reason);
}

void Uplink::leave(const std::optional<protocol::Farewell>& farewell) {
  has_left_ = true;
  if (farewell) channel_.send(*farewell);
  retire_link();
  retired_.clear();
}

}  // namespace muster::overlay
