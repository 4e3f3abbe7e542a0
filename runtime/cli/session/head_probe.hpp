// Asks a head that is no child of this process for a sign of life: connects, and hangs up. The head's loop answers by
// closing the other end, even while it admits no more jobs.
#pragma once

#include <sys/socket.h>

#include <muster/loop.hpp>

#include "runtime/cli/session/local_socket.hpp"

namespace muster::cli {

class HeadProbe {
 public:
  HeadProbe(Loop& loop, std::string address) : loop_(loop), address_(std::move(address)) {}

  void send(Callback on_answer) {
    if (socket_) return;
    socket_ = connect_locally(address_, SOCK_STREAM | SOCK_NONBLOCK);
    if (!socket_) return;
    head_ = listening_process(socket_);
    ::shutdown(socket_.get(), SHUT_WR);
    watch_ = loop_.when_readable(socket_.get(), [this, on_answer = std::move(on_answer)] {
      watch_.reset();
      socket_ = {};
      on_answer();
    });
  }

  /// 0 before the first probe.
  pid_t head() const { return head_; }

 private:
  Loop& loop_;
  std::string address_;
  pid_t head_ = 0;
  Descriptor socket_;
  Handle watch_;
};

}  // namespace muster::cli
