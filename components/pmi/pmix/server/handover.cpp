// libpmix's server listens on a loopback port that is open to every user, and stops serving for as long as one
// connection is silent. It has no setting against that. So this program defines listen() and accept() itself: behind
// the relay the "listener" becomes a private socket, and a client is "accepted" when the daemon sends its descriptor
// over that socket. On the plain path these functions only make the system calls.
#include "handover.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <muster/descriptor.hpp>
#include <thread>

#include "components/pmi/pmix/messages.hpp"

namespace muster::pmix {
namespace {

bool& uses_handover() {
  static bool flag = false;
  return flag;
}

/// -1 if there are no descriptors left. The daemon then sees the client dropped.
int receive_client(int socket) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  const auto count = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  if (count == 0) ::_exit(0);
  int client = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); count > 0 && rights != nullptr)
    std::memcpy(&client, CMSG_DATA(rights), sizeof client);
  return client;
}

void copy_bytes(const std::shared_ptr<Descriptor>& from, const std::shared_ptr<Descriptor>& to) {
  std::array<char, 16384> block{};
  for (ssize_t count = 0; (count = ::recv(from->get(), block.data(), block.size(), 0)) > 0;) {
    if (::send(to->get(), block.data(), static_cast<std::size_t>(count), MSG_NOSIGNAL) != count) break;
  }
  ::shutdown(to->get(), SHUT_WR);
}

void forward_client(Descriptor socket, std::uint16_t port) {
  const auto client = std::make_shared<Descriptor>(std::move(socket));
  const auto library = std::make_shared<Descriptor>(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  ::setsockopt(library->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!*client || ::connect(library->get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
  std::thread(copy_bytes, client, library).detach();
  std::thread(copy_bytes, library, client).detach();
}

}  // namespace

void replace_port_by_handover() { uses_handover() = true; }

void forward_clients_to(std::uint16_t port) {
  std::thread([port] {
    for (;;) forward_client(Descriptor(receive_client(client_descriptor)), port);
  }).detach();
}

}  // namespace muster::pmix

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

extern "C" int listen(int socket, int backlog) noexcept {
  if (!muster::pmix::uses_handover()) return static_cast<int>(::syscall(SYS_listen, socket, backlog));
  return ::dup2(muster::pmix::client_descriptor, socket) < 0 ? -1 : 0;
}

extern "C" int accept4(int socket, sockaddr* address, socklen_t* length, int flags) {
  if (!muster::pmix::uses_handover()) return static_cast<int>(::syscall(SYS_accept4, socket, address, length, flags));
  const int client = muster::pmix::receive_client(socket);
  errno = ECONNABORTED;  // The one error after which libpmix goes on listening.
  return client;
}

extern "C" int accept(int socket, sockaddr* address, socklen_t* length) { return accept4(socket, address, length, 0); }

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
