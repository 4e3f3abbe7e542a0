#include "listener.hpp"

#include <linux/tcp.h>

#include <algorithm>

#include "framework/toolbox/lifetime.hpp"
#include "framework/toolbox/numbers.hpp"

namespace muster::tcp {

namespace {

using namespace std::chrono_literals;

/// Peers race the addresses, so a host with very many tells them only its best.
constexpr std::size_t most_addresses = 16;
constexpr int accepts_a_turn = 32;
/// The kernel lowers it to net.core.somaxconn.
constexpr int accept_backlog = 65535;
constexpr Duration pause_without_descriptors = 100ms;

/// Lower is better. Container and virtual-machine bridges tend to have the same address on every host.
int preference(const InterfaceAddress& address) {
  const int family = address.endpoint.is_ipv6() ? 1 : 0;
  if ((address.flags & IFF_LOOPBACK) != 0) return 4 + family;
  const bool bridge = address.matches_any({"docker*", "br-*", "virbr*", "lxcbr*", "lxdbr*", "podman*", "cni*"});
  return (bridge || (address.flags & IFF_RUNNING) == 0 ? 2 : 0) + family;
}

std::vector<InterfaceAddress> allowed_addresses(const ListenOptions& options) {
  const auto all = interface_addresses();
  if (all.empty()) throw Error("no network interface is up");
  std::vector<InterfaceAddress> allowed;
  std::copy_if(all.begin(), all.end(), std::back_inserter(allowed), [&](const InterfaceAddress& address) {
    return !address.matches_any(options.exclude) && (options.include.empty() || address.matches_any(options.include));
  });
  if (allowed.empty()) {
    std::vector<std::string> present;
    present.reserve(all.size());
    for (const auto& address : all) present.push_back(concat(address.interface, ' ', address.endpoint.host()));
    throw usage_error("transport_tcp_if_include and transport_tcp_if_exclude leave no address to listen on",
                      "this host has: " + join(present, ", "));
  }
  // An include list is also an order of preference.
  const auto rank = [&](const InterfaceAddress& address) {
    const auto named = std::ranges::find_if(options.include, [&](const auto& each) { return address.matches(each); });
    return std::pair(named - options.include.begin(), preference(address));
  };
  std::ranges::stable_sort(allowed, {}, rank);
  return allowed;
}

/// One socket for every address. Empty if the port is taken.
Descriptor listen_on_port(bool with_ipv6, std::uint16_t port) {
  Endpoint any = Endpoint::parse(with_ipv6 ? "[::]:0" : "0.0.0.0:0").with_port(port);
  Descriptor socket = open_socket(any.family());
  if (!socket) throw os_error("cannot open a socket");
  if (with_ipv6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (port != 0) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (::bind(socket.get(), any.get(), any.size()) == 0 && ::listen(socket.get(), accept_backlog) == 0) return socket;
  if (const int number = errno; number != EADDRINUSE) throw os_error(concat("cannot listen on port ", port), number);
  return {};
}

Endpoint local_endpoint(const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return Endpoint(reinterpret_cast<const sockaddr&>(address));
}

class TcpListener final : public Listener {
 public:
  TcpListener(Context& context, const ListenOptions& options, SocketHandler on_accept)
      : context_(context),
        on_accept_(std::move(on_accept)),
        allowed_(allowed_addresses(options)),
        restricted_(!options.include.empty() || !options.exclude.empty()) {
    const bool with_ipv6 = std::ranges::any_of(allowed_, [](const auto& each) { return each.endpoint.is_ipv6(); });
    const auto [first, last] = parse_port_range(options.port_range);
    for (int port = first; port <= last && !socket_; ++port) socket_ = listen_on_port(with_ipv6, port);
    if (!socket_) {
      throw Error(first == 0 ? "no port is free" : concat("no port is free in ", options.port_range),
                  "widen transport_tcp_port_range: each daemon on a host needs a port");
    }
    watch();
  }

  std::vector<std::string> addresses() const override {
    const std::uint16_t port = local_endpoint(socket_).port();
    std::vector<std::string> texts;
    for (const auto& address : allowed_) {
      if (texts.size() < most_addresses) texts.push_back(address.endpoint.with_port(port).to_string());
    }
    return texts;
  }

 private:
  void watch() {
    watch_ = context_.loop().when_readable(socket_.get(), [this] { accept_some(); });
  }

  void accept_some() {
    const auto alive = lifetime_.watch();
    for (int count = 0; count < accepts_a_turn && !alive.expired(); ++count) {
      sockaddr_storage storage{};
      auto* address = reinterpret_cast<sockaddr*>(&storage);
      socklen_t size = sizeof storage;
      Descriptor peer(::accept4(socket_.get(), address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!peer) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) pause();
        return;
      }
      if (!restricted_ || is_allowed(local_endpoint(peer))) {
        // A copy, since the handler may drop this listener.
        const auto on_accept = on_accept_;
        on_accept(std::move(peer), Endpoint(*address));
      }
    }
  }

  /// The socket stays readable, so going on would spin. Callers wait in the kernel's backlog meanwhile.
  void pause() {
    const Error why = os_error("cannot accept a connection");
    context_.log().at(std::exchange(has_warned_, true) ? verbosity::detail : verbosity::warning, why.what());
    watch_ = context_.loop().after(pause_without_descriptors, [this] { watch(); });
  }

  bool is_allowed(const Endpoint& local) const {
    return std::ranges::any_of(allowed_,
                               [&](const auto& each) { return each.endpoint.host_bytes() == local.host_bytes(); });
  }

  Context& context_;
  SocketHandler on_accept_;
  std::vector<InterfaceAddress> allowed_;
  bool restricted_;
  bool has_warned_ = false;
  Descriptor socket_;
  Handle watch_;
  Lifetime lifetime_;
};

}  // namespace

std::pair<std::uint16_t, std::uint16_t> parse_port_range(std::string_view text) {
  if (text.empty()) return {};
  const auto range = whole_range<std::uint16_t>(text);
  if (!range || range->first == 0) {
    throw usage_error(concat('\'', text, "' is not a range of ports"),
                      "write it like 50000-50100, with ports from 1 to 65535");
  }
  return *range;
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

Descriptor open_socket(int family) {
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Accepted sockets inherit it.
  if (socket) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

std::unique_ptr<Listener> listen(Context& context, const ListenOptions& options, SocketHandler on_accept) {
  return std::make_unique<TcpListener>(context, options, std::move(on_accept));
}

}  // namespace muster::tcp
