#include "connecting.hpp"

#include "listener.hpp"

namespace muster::tcp {

namespace {

bool is_outage(int number) {
  return number == ETIMEDOUT || number == EHOSTUNREACH || number == EHOSTDOWN || number == ENETUNREACH ||
         number == ENETDOWN;
}

}  // namespace

Connecting::Connecting(Loop& loop, const Endpoint& peer, std::optional<Retries> retries, Handler on_done)
    : loop_(loop), peer_(peer), retries_(retries), on_done_(std::move(on_done)), began_(loop.now()) {
  attempt();
}

void Connecting::attempt() {
  if (retries_) {
    retry_ = loop_.after(retries_->interval, [this, is_last = loop_.now() - began_ >= retries_->outage] {
      if (is_last) return finish(os_error("cannot connect", error_));
      attempt();
    });
  }
  wait_.reset();
  error_ = ETIMEDOUT;
  socket_ = open_socket(peer_.family());
  if (socket_ && (::connect(socket_.get(), peer_.get(), peer_.size()) == 0 || errno == EINPROGRESS)) {
    wait_ = loop_.when_writable(socket_.get(), [this] { conclude(); });
  } else {
    const int number = errno;
    wait_ = loop_.after(Duration::zero(), [this, number] { fail_attempt(number); });
  }
}

void Connecting::conclude() {
  wait_.reset();
  int number = 0;
  socklen_t size = sizeof number;
  if (::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &number, &size) != 0) number = errno;
  if (number != 0) return fail_attempt(number);
  finish(std::move(socket_));
}

void Connecting::fail_attempt(int number) {
  error_ = number;
  if (!retries_ || !is_outage(number)) finish(os_error("cannot connect", number));
}

void Connecting::finish(Result<Descriptor> result) {
  wait_.reset();
  retry_.reset();
  socket_ = {};
  std::exchange(on_done_, nullptr)(std::move(result));
}

}  // namespace muster::tcp
