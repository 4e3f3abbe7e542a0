#include "runtime/link/dial.hpp"

#include <algorithm>
#include <climits>
#include <optional>

#include "framework/mca/guard.hpp"
#include "framework/os/system_errors.hpp"
#include "runtime/parameters/links.hpp"

namespace muster::link {

namespace {

using namespace std::chrono_literals;

/// The head start of a transport's best address. Most links then cost one connection.
constexpr Duration address_delay = 100ms;
constexpr Duration first_pause = 20ms;
constexpr Duration longest_pause = 1s;
constexpr Duration longest_pause_after_reset = 100ms;
/// A peer that has accepted the connection is more likely busy than out of reach, so it gets this many more fallback
/// delays before the next transport is tried.
constexpr int delays_when_connected = 4;

}  // namespace

Dial::Dial(mca::Registry& registry, const Contact& contact, Options options)
    : registry_(registry), loop_(registry.services().loop), options_(std::move(options)) {
  try {
    plan(contact);
  } catch (const Error& why) {
    deadline_ = loop_.after(Duration::zero(), [this, why] { finish(why); });
    return;
  }
  deadline_ = loop_.after(options_.deadline,
                          [this] { finish(summary(concat("no link within ", options_.deadline / 1ms, " ms"))); });
  open_next_transport();
}

void Dial::plan(const Contact& contact) {
  if (options_.greeting.size() > largest_greeting) throw Error("the greeting is too long for a handshake");
  std::vector<std::string> usable;
  for (const auto& [name, transport] : registry_.all<Transport>()) {
    usable.push_back(name);
    for (const Address& address : contact) {
      if (address.transport == name) attempts_.push_back({.address = address, .transport = transport});
    }
  }
  if (attempts_.empty()) {
    throw Error(concat("the peer has no address on this host's transports (", join(usable, ", "), ")"),
                "include a transport that both hosts have; `muster info` lists them");
  }
}

void Dial::open_next_transport() {
  const auto next = std::ranges::find(attempts_, Attempt::State::waiting, &Attempt::state);
  if (next == attempts_.end()) return;
  latest_transport_ = next->transport;
  if (std::next(next) != attempts_.end()) {
    address_timer_ = loop_.after(address_delay, [this] { open_other_addresses(); });
  }
  if (attempts_.back().transport != latest_transport_) {
    transport_timer_ = loop_.after(registry_.parameters().duration(fallback_delay), [this] { fall_back(true); });
  }
  connect(*next);
}

void Dial::fall_back(bool may_wait) {
  open_other_addresses();
  if (may_wait &&
      std::ranges::any_of(attempts_, [](const Attempt& attempt) { return attempt.connection != nullptr; })) {
    const Duration delay = registry_.parameters().duration(fallback_delay);
    transport_timer_ =
        loop_.after(std::min(delay, options_.deadline / 10) * delays_when_connected, [this] { fall_back(false); });
  } else {
    open_next_transport();
  }
}

void Dial::open_other_addresses() {
  for (Attempt& attempt : attempts_) {
    if (attempt.transport == latest_transport_ && attempt.state == Attempt::State::waiting) connect(attempt);
  }
}

void Dial::connect(Attempt& attempt) {
  attempt.state = Attempt::State::running;
  const auto failure = mca::guard({Transport::framework, attempt.address.transport}, [&] {
    attempt.pending = attempt.transport->connect(attempt.address.address, [this, &attempt](auto result) {
      if (!result.ok()) return fail(attempt, result.error());
      say_hello(attempt, std::move(result.value()));
    });
  });
  if (failure) attempt.pending = loop_.after({}, [this, &attempt, why = *failure] { fail(attempt, why); });
}

void Dial::say_hello(Attempt& attempt, std::unique_ptr<Connection> connection) {
  attempt.outcome = "connected, but no reply";
  attempt.side = {options_.key, options_.peer_id, registry_.services().random(nonce_size)};
  attempt.hello = make_hello(attempt.side);
  attempt.connection = std::move(connection);
  attempt.connection->limit_messages(largest_hello);
  attempt.connection->send(attempt.hello, {});
  attempt.connection->start({.on_message = [this, &attempt](const Buffer& reply) { hear_reply(attempt, reply.view()); },
                             .on_closed = [this, &attempt](const Error& why) { broke_off(attempt, why); }});
}

/// A reset says nothing about the address, so it gets a few more tries.
void Dial::broke_off(Attempt& attempt, const Error& why) {
  if (!stems_from(why, {ECONNRESET, ECONNABORTED}) || attempt.pause > longest_pause_after_reset)
    return fail(attempt, why.at("during the handshake"));
  retry(attempt, why.cause());
}

void Dial::hear_reply(Attempt& attempt, BytesView reply) {
  if (reply == busy_notice) return retry(attempt, "too busy to answer");
  std::optional<Seal> seal;
  try {
    seal = accept_reply(attempt.side, attempt.hello, reply);
  } catch (const VersionMismatch& why) {
    return finish(why);
  } catch (const Error& why) {
    return fail(attempt, why);
  }
  commit(attempt, *seal);
}

void Dial::retry(Attempt& attempt, const std::string& outcome) {
  attempt.outcome = outcome;
  attempt.connection.reset();
  attempt.pause = std::clamp(attempt.pause * 2, first_pause, longest_pause);
  // Callers that were turned away together must not come back together. The nonce serves as a random number.
  const auto share = static_cast<unsigned char>(attempt.side.nonce.front());
  attempt.pending =
      loop_.after(attempt.pause * (UCHAR_MAX + share) / (2 * UCHAR_MAX), [this, &attempt] { connect(attempt); });
}

void Dial::commit(Attempt& attempt, Seal seal) {
  const auto& [transport, address] = attempt.address;
  registry_.log(Transport::framework)
      .at(verbosity::choice, "link by ", transport, " to peer ", options_.peer_id, " at ", address);
  attempt.connection->send(seal.wrap({FrameKind::greeting, std::move(options_.greeting)}), {});
  auto link = std::make_unique<Link>(loop_, std::move(attempt.connection), seal, transport);
  link->dialled = address;
  finish(std::move(link));
}

void Dial::fail(Attempt& attempt, const Error& why) {
  attempt.state = Attempt::State::failed;
  attempt.outcome = why.what();
  attempt.connection.reset();
  registry_.log(Transport::framework)
      .at(verbosity::detail, attempt.address.transport, " ", attempt.address.address, ": ", attempt.outcome);

  const auto failed = [](const Attempt& each) { return each.state == Attempt::State::failed; };
  if (std::ranges::all_of(attempts_, failed)) return finish(summary("no link"));
  if (attempt.transport != latest_transport_) return;
  open_other_addresses();
  if (std::ranges::all_of(attempts_,
                          [&](const Attempt& each) { return each.transport != latest_transport_ || failed(each); })) {
    open_next_transport();
  }
}

Error Dial::summary(const std::string& cause) const {
  std::vector<std::string> outcomes;
  for (const Attempt& attempt : attempts_) {
    if (attempt.state == Attempt::State::waiting) continue;
    outcomes.push_back(concat(attempt.address.transport, " ", attempt.address.address, ": ", attempt.outcome));
  }
  return Error(concat(cause, " (", join(outcomes, "; "), ")"),
               "check the firewall and the routes between the hosts; transport_tcp_port_range and "
               "transport_tcp_if_include choose Muster's ports and interfaces");
}

void Dial::finish(Result<std::unique_ptr<Link>> result) {
  const auto on_done = std::move(options_.on_done);
  attempts_.clear();
  address_timer_.reset();
  transport_timer_.reset();
  deadline_.reset();
  on_done(std::move(result));
}

}  // namespace muster::link
