// TCP over IPv4 and IPv6. An address is numeric: "1.2.3.4:5" or "[::1]:5".
#include "framework/toolbox/liveness.hpp"
#include "listener.hpp"
#include "watched_connection.hpp"

namespace muster::tcp {

namespace {

constexpr Parameter if_include{
    .name = "if_include",
    .type = Parameter::Type::list,
    .default_value = "",
    .help = "Interfaces (eth0, ib*) or subnets (10.1.0.0/16) to listen on, best first; empty for all",
    .level = 1,
    .synonyms = "oob_tcp_if_include,oob_tcp_include,prte_if_include",
    .check = check_interface_patterns};

constexpr Parameter if_exclude{.name = "if_exclude",
                               .type = Parameter::Type::list,
                               .default_value = "",
                               .help = "Interfaces or subnets not to listen on",
                               .level = 1,
                               .synonyms = "oob_tcp_if_exclude,oob_tcp_exclude,prte_if_exclude",
                               .check = check_interface_patterns};

constexpr Parameter port_range{.name = "port_range",
                               .type = Parameter::Type::string,
                               .default_value = "",
                               .help = "Ports to listen on, as FIRST-LAST or one port; empty for any",
                               .level = 2,
                               .check = [](std::string_view range) { parse_port_range(range); }};

constexpr std::array tcp_parameters{if_include, if_exclude, port_range};

class Tcp final : public Transport, public Liveness {
 public:
  explicit Tcp(Context& context) : context_(context) {}

  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override {
    const Parameters& values = context_.parameters();
    return tcp::listen(context_, {values.list(if_include), values.list(if_exclude), values.string(port_range)},
                       [this, on_accept = std::move(on_accept)](Descriptor socket, const Endpoint& peer) {
                         on_accept(connection_over(std::move(socket), peer));
                       });
  }

  Handle connect(const std::string& address, ConnectHandler on_done) override {
    try {
      const Endpoint peer = Endpoint::parse(address);
      const auto retries = host_timeout_ ? std::optional(retries_for(*host_timeout_)) : std::nullopt;
      return std::make_unique<Connecting>(context_.loop(), peer, retries, [=, this](Result<Descriptor> socket) {
        if (!socket.ok()) return on_done(socket.error());
        on_done(connection_over(std::move(socket.value()), peer));
      });
    } catch (const Error& why) {
      return context_.loop().after(Duration::zero(), [on_done, why] { on_done(why); });
    }
  }

  void* find_extension(std::string_view name) override {
    return name == Liveness::extension_name ? static_cast<Liveness*>(this) : nullptr;
  }
  void watch_hosts(Duration timeout) override { host_timeout_ = timeout; }

 private:
  std::unique_ptr<Connection> connection_over(Descriptor socket, const Endpoint& peer) {
    if (host_timeout_) return watched_connection(context_, std::move(socket), peer, *host_timeout_);
    return context_.connection_over(std::move(socket), {});
  }

  Context& context_;
  std::optional<Duration> host_timeout_;
};

}  // namespace

}  // namespace muster::tcp

MUSTER_COMPONENT(transport, tcp, muster::tcp::Tcp, .priority = 30,
                 .summary = "connects hosts by TCP over IPv4 and IPv6", .parameters = muster::tcp::tcp_parameters);
