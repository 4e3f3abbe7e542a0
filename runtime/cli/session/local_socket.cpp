#include "runtime/cli/session/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <set>

#include "framework/toolbox/system_files.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::cli {

namespace {

/// `call` is bind or connect.
template <class Call>
bool call_with_address(Call call, const Descriptor& socket, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, sizeof address.sun_path - 1);
  return socket && call(socket.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(length)) == 0;
}

std::optional<ucred> peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!socket || ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

Descriptor if_own_user(Descriptor socket) {
  const auto peer = peer_of(socket);
  if (!peer) return {};
  if (peer->uid == ::geteuid()) return socket;
  errno = EACCES;
  return {};
}

}  // namespace

Descriptor listen_locally(const std::string& name, int type) {
  Descriptor socket(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!call_with_address(::bind, socket, name) || ::listen(socket.get(), SOMAXCONN) != 0)
    throw os_error("cannot listen on a local socket");
  return socket;
}

Descriptor connect_locally(const std::string& name, int type) {
  Descriptor socket(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  return call_with_address(::connect, socket, name) ? if_own_user(std::move(socket)) : Descriptor();
}

Descriptor accept_own_user(const Descriptor& listener) {
  return if_own_user(Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

pid_t listening_process(const Descriptor& socket) { return peer_of(socket).value_or(ucred{}).pid; }

std::vector<OwnListener> own_listeners(const std::string& prefix, std::size_t parts) {
  // The sockets that a listener has accepted are listed under its name too.
  std::set<std::string> endings;
  const std::string mark = " @" + prefix;
  for (const std::string& line : split(contents_of("/proc/net/unix").value_or(""), '\n')) {
    if (const auto at = line.find(mark); at != std::string::npos) endings.insert(line.substr(at + mark.size()));
  }
  std::vector<OwnListener> listeners;
  for (const std::string& ending : endings) {
    OwnListener listener{concat('\0', prefix, ending), 0, split(ending, '.')};
    if (listener.parts.size() != parts) continue;
    // Anybody can choose such a name. Connecting checks the user, and gives pid 0 for a listener in another PID
    // namespace.
    listener.process = listening_process(connect_locally(listener.address, SOCK_STREAM | SOCK_NONBLOCK));
    if (listener.process > 0) listeners.push_back(std::move(listener));
  }
  return listeners;
}

}  // namespace muster::cli
