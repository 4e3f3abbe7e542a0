#include "runtime/cli/dvm/discovery_socket.hpp"

#include <netinet/in.h>

#include <cstring>
#include <future>
#include <set>

#include "framework/os/threads.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/link/contact.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

template <class Value>
bool set_socket_option(const Descriptor& socket, int level, int name, const Value& value) {
  return ::setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

Descriptor datagram_socket(int family) {
  return Descriptor(::socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// "HOST:PORT" from a host, an IPv6 address with or without brackets, or either with a port.
std::string with_port(const std::string& text, std::uint16_t port) {
  if (!text.starts_with('[') && std::ranges::count(text, ':') > 1) return concat('[', text, "]:", port);
  return text.ends_with(']') || text.find(':') == std::string::npos ? concat(text, ':', port) : text;
}

bool is_group(const Endpoint& address) {
  const auto first = static_cast<unsigned char>(address.host_bytes().front());
  return address.is_ipv6() ? first == 0xff : first >> 4 == 0xe;
}

std::set<unsigned> multicast_interfaces(const std::string& pattern) {
  std::set<unsigned> indexes;
  for (const InterfaceAddress& address : interface_addresses()) {
    if (pattern.empty() ? (address.flags & (IFF_MULTICAST | IFF_LOOPBACK)) != 0 : address.matches(pattern))
      indexes.insert(::if_nametoindex(address.interface.c_str()));
  }
  return indexes;
}

Endpoint group_of(const JoinOptions& joining) {
  if (!joining.interface.empty() && multicast_interfaces(joining.interface).empty()) {
    throw usage_error(concat("no interface ", in_quotes(joining.interface), " is up and has an address"),
                      "`ip address` lists them");
  }
  try {
    const Endpoint group = Endpoint::parse(with_port(joining.group, joining.port));
    if (is_group(group) && group.port() != 0) return group;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the message below serves both cases
  }
  throw usage_error(in_quotes(joining.group) + " is not a multicast group", "give one such as 239.77.0.1 or ff12::77");
}

void join_group(const Descriptor& socket, Endpoint group, const std::string& interface) {
  const int level = group.is_ipv6() ? IPPROTO_IPV6 : IPPROTO_IP;
  // Linux would otherwise deliver every group that any process of this host has joined. Before Linux 4.20 that cannot
  // be turned off for IPv6.
  constexpr int ipv6_multicast_all = 29;  // which older headers do not name
  set_socket_option(socket, level, group.is_ipv6() ? ipv6_multicast_all : IP_MULTICAST_ALL, 0);
  bool joined = false;
  for (const unsigned index : multicast_interfaces(interface)) {
    group_req request{.gr_interface = index};
    std::memcpy(&request.gr_group, group.get(), group.size());
    joined = set_socket_option(socket, level, MCAST_JOIN_GROUP, request) || joined;
  }
  if (!joined) throw os_error("cannot join the multicast group " + group.host());
}

/// A look-up cannot be cancelled, so its thread is left behind when the time is up.
link::Contact look_up_head(const JoinOptions& joining, Duration limit) {
  const std::string address = with_port(joining.head, joining.port);
  if (limit == Duration::zero()) return link::resolve_contact(address);
  const auto look_up =
      std::make_shared<std::packaged_task<link::Contact()>>([address] { return link::resolve_contact(address); });
  auto contact = look_up->get_future();
  std::thread thread = start_thread([look_up] { (*look_up)(); });
  if (contact.wait_for(std::min<Duration>(limit, std::chrono::years(1))) == std::future_status::timeout) {
    thread.detach();
    throw Error(concat("cannot look up ", in_quotes(joining.head), " within ", wording::seconds(limit)),
                "check the name servers, or give its numeric address", status::timeout);
  }
  thread.join();
  return contact.get();
}

}  // namespace

std::optional<Datagram> receive_datagram(const Descriptor& socket) {
  constexpr std::size_t longest_datagram = 65536;
  Datagram datagram{Bytes(longest_datagram, '\0')};
  socklen_t size = sizeof datagram.sender;
  const ssize_t count = ::recvfrom(socket.get(), datagram.bytes.data(), datagram.bytes.size(), 0,
                                   reinterpret_cast<sockaddr*>(&datagram.sender), &size);
  if (count < 0) return std::nullopt;
  datagram.bytes.resize(static_cast<std::size_t>(count));
  return datagram;
}

void answer_datagram(const Descriptor& socket, const Datagram& received, BytesView answer) {
  ::sendto(socket.get(), answer.data(), answer.size(), 0, reinterpret_cast<const sockaddr*>(&received.sender),
           sizeof received.sender);
}

Descriptor open_discovery_socket(const JoinOptions& joining) {
  const auto group = joining.group.empty() ? std::nullopt : std::optional(group_of(joining));
  Descriptor socket = !group || group->is_ipv6() ? datagram_socket(AF_INET6) : Descriptor();
  const bool ipv6 = static_cast<bool>(socket);
  if (ipv6) {
    set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  } else {
    socket = datagram_socket(AF_INET);
  }
  // Several DVMs on one host can share a group, since each gets every call.
  if (group) set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  Endpoint any = Endpoint::parse(concat(ipv6 ? "[::]:" : "0.0.0.0:", group ? group->port() : joining.port));
  if (::bind(socket.get(), any.get(), any.size()) != 0)
    throw Error(os_error(concat("cannot answer workers on UDP port ", any.port())).cause(), "give another --port");
  if (group) join_group(socket, *group, joining.interface);
  return socket;
}

std::vector<WorkerSocket> WorkerSocket::open_all(const JoinOptions& joining, Duration limit) {
  std::vector<WorkerSocket> sockets;
  if (joining.group.empty()) {
    for (const auto& found : look_up_head(joining, limit)) sockets.push_back({Endpoint::parse(found.address), {}});
  } else {
    sockets.push_back({group_of(joining), joining.interface});
  }
  std::erase_if(sockets, [](const WorkerSocket& socket) { return !socket.socket_; });
  if (sockets.empty()) throw os_error("cannot open a UDP socket");
  return sockets;
}

WorkerSocket::WorkerSocket(Endpoint target, std::string interface)
    : target_(target), interface_(std::move(interface)), socket_(datagram_socket(target.family())) {}

void WorkerSocket::send(BytesView bytes) {
  const auto send_once = [&] { ::sendto(socket_.get(), bytes.data(), bytes.size(), 0, target_.get(), target_.size()); };
  if (!is_group(target_)) return send_once();
  for (const unsigned index : multicast_interfaces(interface_)) {
    const bool chosen = target_.is_ipv6() ? set_socket_option(socket_, IPPROTO_IPV6, IPV6_MULTICAST_IF, index)
                                          : set_socket_option(socket_, IPPROTO_IP, IP_MULTICAST_IF,
                                                              ip_mreqn{.imr_ifindex = static_cast<int>(index)});
    if (chosen) send_once();
  }
}

}  // namespace muster::cli
