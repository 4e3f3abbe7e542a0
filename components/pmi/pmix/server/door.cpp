// Keeps libpmix off the network.
//
// Its server listens on a loopback port that is open to every user, and stops serving for as long as one connection
// is silent. It has no setting against that. So this program defines the socket calls that libpmix uses for it:
// the "listener" becomes a private socket, and a client is "accepted" when the daemon sends one over it.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "components/pmi/pmix/messages.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

extern "C" int listen(int socket, int /*backlog*/) noexcept {
  return ::dup2(muster::pmix::client_descriptor, socket) < 0 ? -1 : 0;
}

extern "C" int accept4(int socket, sockaddr* /*address*/, socklen_t* /*length*/, int /*flags*/) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  const auto count = ::recvmsg(socket, &message, 0);
  if (count == 0) ::_exit(0);

  // The one error after which libpmix goes on listening. Out of descriptors, the daemon sees the client dropped.
  errno = ECONNABORTED;
  int client = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); count > 0 && rights != nullptr)
    std::memcpy(&client, CMSG_DATA(rights), sizeof client);
  return client;
}

extern "C" int accept(int socket, sockaddr* address, socklen_t* length) { return accept4(socket, address, length, 0); }

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
