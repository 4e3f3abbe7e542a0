#include "rank_socket.hpp"

#include <sys/socket.h>

#include <array>
#include <tuple>

#include "framework/toolbox/socket_pair.hpp"

namespace muster::simple {

RankSocket::RankSocket(Loop& loop, Handlers handlers) : handlers_(std::move(handlers)) {
  std::tie(near_, far_) = socket_pair_for("PMI-1", more_descriptors);
  watch_ = loop.when_readable(near_.get(), [this] { receive(); });
}

void RankSocket::owe_reply() {
  if (std::exchange(owes_reply_, true)) throw Error("it sent a request before the last one was answered");
}

void RankSocket::reply(const std::string& text) {
  owes_reply_ = false;
  if (!near_) return;
  // A client reads each reply before it asks again, so the socket always has room.
  const auto sent = ::send(near_.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 ? errno == EAGAIN : static_cast<std::size_t>(sent) < text.size()) {
    close();
    handlers_.on_fault(Error("it does not read the replies"));
  }
}

void RankSocket::finish() {
  if (near_) ::shutdown(near_.get(), SHUT_RD);  // A descendant that still writes must not keep us here.
  while (near_ && receive()) {
  }
  close();
}

bool RankSocket::receive() {
  std::array<char, 4096> block;  // NOLINT(*-member-init)
  const auto count = ::recv(near_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) close();
    return false;
  }
  try {
    input_.append(block.data(), static_cast<std::size_t>(count));
    while (const auto request = SimpleRequest::take(input_)) {
      version_ = request->version;
      handlers_.on_request(*request);
    }
  } catch (const Error& error) {
    close();
    handlers_.on_fault(error);
  } catch (const std::bad_alloc&) {
    close();
    handlers_.on_out_of_memory();
  }
  return true;
}

void RankSocket::close() {
  watch_.reset();
  near_ = {};
  input_.clear();
}

}  // namespace muster::simple
