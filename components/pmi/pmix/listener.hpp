// The loopback port that ranks connect to. Nothing gets past it without a whole greeting from this user.
#pragma once

#include <list>
#include <muster/component.hpp>

#include "wire.hpp"

namespace muster::pmix {

class Listener {
 public:
  /// Throws to refuse the client.
  using Admit = std::function<void(Descriptor socket, Greeting greeting)>;

  /// `on_trouble` is called, again and again, while clients cannot be accepted.
  Listener(Context& context, Admit admit, std::function<void(const Error&)> on_trouble);
  std::uint16_t port() const { return port_; }

 private:
  struct Stranger {
    Descriptor socket;
    Bytes input;
    Handle readable;
    Handle deadline;
  };
  using Strangers = std::list<Stranger>;

  void watch();
  void accept();
  void hear(Strangers::iterator stranger);

  Context& context_;
  Admit admit_;
  std::function<void(const Error&)> on_trouble_;
  Descriptor socket_;
  std::uint16_t port_ = 0;
  Handle watch_;
  Strangers strangers_;  // oldest first
};

}  // namespace muster::pmix
