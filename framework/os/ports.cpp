#include "framework/os/ports.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <muster/error.hpp>

#include "framework/toolbox/network.hpp"

namespace muster {

namespace {

constexpr std::uint32_t first_port = 20000;
constexpr std::uint32_t port_count = 12000;
constexpr std::array any_addresses{"0.0.0.0:0", "[::]:0"};
constexpr std::size_t most_outward_addresses = 16;
constexpr int milliseconds_for_first_answer = 2000;
/// Once one address works, those that stay silent are not worth the wait.
constexpr int milliseconds_for_further_answers = 20;

/// An abstract socket's name belongs to the network namespace, as a port does, and goes with its process.
Descriptor lock_on_port(std::uint16_t port) {
  Descriptor lock(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!lock) throw os_error("cannot open a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = concat('\0', "muster-port-", port).copy(address.sun_path, sizeof address.sun_path);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  return ::bind(lock.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 ? std::move(lock) : Descriptor();
}

bool is_port_in_use(std::uint16_t port) {
  return std::ranges::any_of(any_addresses, [port](const char* any) {
    Endpoint endpoint = Endpoint::parse(any).with_port(port);
    const Descriptor socket(::socket(endpoint.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
    return socket && ::bind(socket.get(), endpoint.get(), endpoint.size()) != 0 && errno == EADDRINUSE;
  });
}

/// The first address, which is the one that a program tries first.
std::optional<Endpoint> first_address_of(const std::string& name) {
  const auto found = look_up_host(name);
  return found.ok() ? std::optional(found.value().front()) : std::nullopt;
}

class TrialListener final : public Interface {
 public:
  TrialListener(Loop& loop, std::uint16_t port) {
    for (const char* any : any_addresses) {
      Endpoint endpoint = Endpoint::parse(any).with_port(port);
      Descriptor socket(::socket(endpoint.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      const int yes = 1;
      const linger reset{.l_onoff = 1};
      ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof yes);
      ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      if (::bind(socket.get(), endpoint.get(), endpoint.size()) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
        continue;
      watches_.push_back(loop.when_readable(socket.get(), [listener = socket.get()] {
        const Descriptor trial(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
      }));
      sockets_.push_back(std::move(socket));
    }
  }

 private:
  std::vector<Descriptor> sockets_;
  std::vector<Handle> watches_;
};

bool has_connected(int error) { return error == 0 || error == ECONNRESET || error == EPIPE; }

}  // namespace

ReservedPort reserve_port(std::uint32_t random) {
  for (std::uint32_t step = 0; step < port_count; ++step) {
    const auto port = static_cast<std::uint16_t>(first_port + (random % port_count + step) % port_count);
    if (Descriptor lock = lock_on_port(port); lock && !is_port_in_use(port)) return {port, std::move(lock)};
  }
  throw Error(concat("no port is free from ", first_port, " to ", first_port + port_count - 1));
}

std::vector<std::string> outward_addresses() {
  auto all = interface_addresses();
  std::ranges::stable_partition(all, [](const InterfaceAddress& one) { return !one.endpoint.is_ipv6(); });
  std::vector<std::string> texts;
  for (const InterfaceAddress& address : all) {
    if ((address.flags & IFF_LOOPBACK) == 0 && texts.size() < most_outward_addresses)
      texts.push_back(address.endpoint.host());
  }
  return texts;
}

Handle answer_trials(Loop& loop, std::uint16_t port) { return std::make_unique<TrialListener>(loop, port); }

IdSet answering_among(const std::vector<std::string>& candidates, std::uint16_t port) {
  IdSet answering;
  std::vector<Descriptor> sockets(candidates.size());
  std::vector<pollfd> awaited(candidates.size(), {-1, POLLOUT, 0});
  for (std::uint32_t at = 0; at < candidates.size(); ++at) {
    const auto address = first_address_of(candidates[at]);
    if (!address) continue;
    Endpoint endpoint = address->with_port(port);
    sockets[at] = Descriptor(::socket(endpoint.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int error = ::connect(sockets[at].get(), endpoint.get(), endpoint.size()) == 0 ? 0 : errno;
    if (error == EINPROGRESS) awaited[at].fd = sockets[at].get();
    if (has_connected(error)) answering.insert(at);
  }
  const auto is_open = [](const pollfd& one) { return one.fd >= 0; };
  const auto patience = [&] {
    return answering.empty() ? milliseconds_for_first_answer : milliseconds_for_further_answers;
  };
  while (std::ranges::any_of(awaited, is_open) && ::poll(awaited.data(), awaited.size(), patience()) > 0) {
    for (std::uint32_t at = 0; at < awaited.size(); ++at) {
      if (awaited[at].revents == 0) continue;
      int error = 0;
      socklen_t size = sizeof error;
      ::getsockopt(std::exchange(awaited[at].fd, -1), SOL_SOCKET, SO_ERROR, &error, &size);
      if (has_connected(error)) answering.insert(at);
    }
  }
  return answering;
}

}  // namespace muster
