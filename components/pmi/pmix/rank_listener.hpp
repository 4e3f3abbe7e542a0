// The loopback port that ranks connect to. Nothing gets past it without a whole greeting from this user.
#pragma once

#include <list>
#include <muster/component.hpp>

namespace muster::pmix {

class RankListener {
 public:
  /// A connection whose greeting has only been peeked at, so that libpmix can still read all of it.
  class PendingClient {
   public:
    BytesView bytes() const { return bytes_; }
    /// The socket, with the greeting removed from it.
    Descriptor take();
    /// The socket, with the greeting still in it.
    Descriptor take_unread();

   private:
    friend RankListener;

    Descriptor socket_;
    Bytes bytes_;
    Handle readable_;
    Handle deadline_;
  };

  /// Returns false if the greeting is not whole yet. Throws to refuse the client.
  using Admit = std::function<bool(PendingClient& client)>;

  /// `on_trouble` is called, again and again, while clients cannot be accepted.
  RankListener(Context& context, Admit admit, std::function<void(const Error&)> on_trouble);
  std::uint16_t port() const { return port_; }

 private:
  using PendingClients = std::list<PendingClient>;

  void watch();
  void accept();
  void peek_at_greeting(PendingClients::iterator client);

  Context& context_;
  Admit admit_;
  std::function<void(const Error&)> on_trouble_;
  Descriptor socket_;
  std::uint16_t port_ = 0;
  Handle watch_;
  PendingClients pending_;  // oldest first
};

}  // namespace muster::pmix
