#include "daemon_link.hpp"

#include <sys/socket.h>
#include <unistd.h>

namespace muster::pmix {
namespace {

Bytes read_exactly(std::size_t size) {
  Bytes bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const auto count = ::recv(message_descriptor, &bytes[done], size - done, MSG_WAITALL);
    if (count == 0 || (count < 0 && errno != EINTR)) ::_exit(0);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return bytes;
}

void write_all(BytesView bytes) {
  while (!bytes.empty()) {
    const auto count = ::send(message_descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) ::_exit(0);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace

DaemonLink& DaemonLink::instance() {
  static DaemonLink link;
  return link;
}

void DaemonLink::call(const to_daemon::Message& message, PmiServices::Reply<Buffer> reply, BytesView payload) {
  std::unique_lock lock(bookkeeping_);
  const Tag tag = ++last_tag_;
  replies_[tag] = std::move(reply);
  lock.unlock();
  send(tag, message, payload);
}

void DaemonLink::notify(const to_daemon::Message& message) { send(0, message, {}); }

void DaemonLink::answer(Tag tag, const Result<>& outcome, BytesView payload) {
  if (tag != 0) send(tag, Answer{outcome}, payload);
}

void DaemonLink::await_end() {
  for (;;) read_exactly(1);
}

void DaemonLink::send(Tag tag, const to_daemon::Message& message, BytesView payload) {
  constexpr std::size_t worth_copying = 16384;  // Each write wakes the daemon.
  Bytes head = encode(message);
  head.insert(0, FrameHeader{tag, static_cast<std::uint32_t>(head.size() + payload.size())}.to_bytes());
  if (payload.size() <= worth_copying) head += std::exchange(payload, {});
  const std::scoped_lock lock(writing_);
  write_all(head);
  write_all(payload);
}

PmiServices::Reply<Buffer> DaemonLink::take_reply(Tag tag) {
  const std::scoped_lock lock(bookkeeping_);
  auto reply = replies_.extract(tag);
  return reply ? std::move(reply.mapped()) : throw Error("the daemon answered a call that was not made");
}

DaemonLink::Call DaemonLink::next_call() {
  for (;;) {
    const auto header = FrameHeader::parse(read_exactly(FrameHeader::size));
    const Buffer body(read_exactly(header.length));
    Reader reader(body.view());
    auto message = reader.read<to_server::Message>();
    const auto* reply = std::get_if<Answer>(&message);
    if (reply == nullptr) return {header.tag, std::move(message)};
    const Buffer payload = body.slice(body.size() - reader.rest().size());
    take_reply(header.tag)(reply->outcome.ok() ? Result<Buffer>(payload) : reply->outcome.error());
  }
}

}  // namespace muster::pmix
