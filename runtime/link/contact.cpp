#include "runtime/link/contact.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <memory>
#include <muster/error.hpp>

namespace muster::link {

namespace {

constexpr const char* tunnel_transport = "pipe";

bool is_port(const std::string& text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc() && end == text.data() + text.size() && port != 0;
}

}  // namespace

Address tunnel_on(int in, int out) { return {tunnel_transport, concat(in, ',', out)}; }

bool is_tunnel(const std::string& transport) { return transport == tunnel_transport; }

Contact plainest_of(const Contact& contact) {
  if (contact.empty()) return {};
  return {std::ranges::find(contact, contact.back().transport, &Address::transport), contact.end()};
}

Contact resolve_contact(const std::string& host_and_port) {
  const std::size_t colon = host_and_port.rfind(':');
  std::string host = host_and_port.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : host_and_port.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || !is_port(port) || (!bracketed && host.find(':') != std::string::npos)) {
    throw usage_error(concat("'", host_and_port, "' is not an address"),
                      "Write HOST:PORT, with an IPv6 address in brackets: [fd00::1]:5000.");
  }

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); failure != 0) {
    throw usage_error(concat("cannot look up '", host, "': ", ::gai_strerror(failure)), "give its numeric address");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  Contact contact;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0)
      continue;
    contact.push_back(
        {"tcp", found->ai_family == AF_INET6 ? concat('[', text.data(), "]:", port) : concat(text.data(), ':', port)});
  }
  return contact;
}

}  // namespace muster::link
