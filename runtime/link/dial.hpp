// The calling side of a link: a race among a peer's transports and addresses.
#pragma once

#include <list>
#include <muster/transport.hpp>

#include "framework/mca/registry.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/link/handshake.hpp"
#include "runtime/link/link.hpp"

namespace muster::link {

/// Many connections may get a reply, but only the first is sent the greeting, so both ends choose the same one.
class Dial final : public Interface {
 public:
  struct Options {
    Bytes key;
    std::uint32_t peer_id;
    Bytes greeting;
    Duration deadline;
    std::function<void(Result<std::unique_ptr<Link>>)> on_done;
  };

  Dial(mca::Registry& registry, const Contact& contact, Options options);

 private:
  struct Attempt {
    enum class State : std::uint8_t { waiting, running, failed };

    Address address;
    Transport* transport;
    State state = State::waiting;
    /// For the error: what the address has answered so far.
    std::string outcome = "no answer";
    Duration pause{};
    HandshakeSide side;
    Bytes hello;
    /// The connect, or the pause before another.
    Handle pending;
    std::unique_ptr<Connection> connection;
  };

  void plan(const Contact& contact);
  void open_next_transport();
  void fall_back(bool may_wait);
  void open_other_addresses();

  void connect(Attempt& attempt);
  void say_hello(Attempt& attempt, std::unique_ptr<Connection> connection);
  void hear_reply(Attempt& attempt, BytesView reply);
  void broke_off(Attempt& attempt, const Error& why);
  void retry(Attempt& attempt, const std::string& outcome);
  void commit(Attempt& attempt, Seal seal);
  void fail(Attempt& attempt, const Error& why);

  Error summary(const std::string& cause) const;
  void finish(Result<std::unique_ptr<Link>> result);

  mca::Registry& registry_;
  Loop& loop_;
  Options options_;
  /// Best first. The attempts on one transport are adjacent.
  std::list<Attempt> attempts_;
  const Transport* latest_transport_ = nullptr;
  Handle address_timer_;
  Handle transport_timer_;
  Handle deadline_;
};

}  // namespace muster::link
