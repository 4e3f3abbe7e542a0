#include "runtime/link/contact.hpp"

#include <algorithm>
#include <muster/error.hpp>

#include "framework/toolbox/component_names.hpp"
#include "framework/toolbox/network.hpp"
#include "framework/toolbox/numbers.hpp"

namespace muster::link {

Address tunnel_on(int in, int out) { return {transport_of_descriptors, concat(in, ',', out)}; }

bool is_tunnel(const std::string& transport) { return transport == transport_of_descriptors; }

Contact fallback_of(const Contact& contact) {
  if (contact.empty()) return {};
  return {std::ranges::find(contact, contact.back().transport, &Address::transport), contact.end()};
}

Contact resolve_contact(const std::string& host_and_port) {
  const std::size_t colon = host_and_port.rfind(':');
  std::string host = host_and_port.substr(0, colon);
  const std::uint16_t port =
      whole_number<std::uint16_t>(colon == std::string::npos ? "" : host_and_port.substr(colon + 1)).value_or(0);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || port == 0 || (!bracketed && host.find(':') != std::string::npos)) {
    throw usage_error(concat("'", host_and_port, "' is not an address"),
                      "write HOST:PORT, with an IPv6 address in brackets: [fd00::1]:5000");
  }

  const auto found = look_up_host(host);
  if (!found.ok())
    throw usage_error(concat("cannot look up '", host, "': ", found.error().cause()), "give its numeric address");
  Contact contact;
  for (const Endpoint& one : found.value())
    contact.push_back({transport_of_ip_addresses, one.with_port(port).to_string()});
  return contact;
}

}  // namespace muster::link
