// TCP over IPv4 and IPv6. An address is numeric: "1.2.3.4:5" or "[::1]:5".
#include "listener.hpp"

namespace muster::tcp {

namespace {

constexpr Parameter if_include{
    .name = "if_include",
    .type = Parameter::Type::list,
    .default_value = "",
    .help = "Interfaces (eth0, ib*) or subnets (10.1.0.0/16) to listen on, best first; empty for all",
    .level = 1,
    .synonyms = "oob_tcp_if_include",
    .check = check_interface_patterns};

constexpr Parameter if_exclude{.name = "if_exclude",
                               .type = Parameter::Type::list,
                               .default_value = "",
                               .help = "Interfaces or subnets not to listen on",
                               .level = 1,
                               .synonyms = "oob_tcp_if_exclude",
                               .check = check_interface_patterns};

constexpr Parameter port_range{.name = "port_range",
                               .type = Parameter::Type::string,
                               .default_value = "",
                               .help = "Ports to listen on, as FIRST-LAST or one port; empty for any",
                               .level = 2,
                               .check = [](std::string_view range) { parse_port_range(range); }};

constexpr std::array tcp_parameters{if_include, if_exclude, port_range};

class Connecting final : public Interface {
 public:
  Connecting(Context& context, const std::string& address, Transport::ConnectHandler on_done)
      : context_(context), on_done_(std::move(on_done)) {
    try {
      Endpoint peer = Endpoint::parse(address);
      socket_ = open_socket(peer.family());
      if (!socket_ || (::connect(socket_.get(), peer.get(), peer.size()) != 0 && errno != EINPROGRESS)) {
        fail_soon(os_error("cannot connect"));
      } else {
        wait_ = context.loop().when_writable(socket_.get(), [this] { conclude(); });
      }
    } catch (const Error& why) {
      fail_soon(why);
    }
  }

 private:
  void fail_soon(const Error& why) {
    wait_ = context_.loop().after(Duration::zero(), [on_done = on_done_, why] { on_done(why); });
  }

  void conclude() {
    wait_.reset();
    Descriptor socket = std::move(socket_);
    const auto on_done = std::move(on_done_);
    int number = 0;
    socklen_t size = sizeof number;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &number, &size) != 0) number = errno;
    if (number != 0) return on_done(os_error("cannot connect", number));
    on_done(context_.connection_over(std::move(socket), {}));
  }

  Context& context_;
  Transport::ConnectHandler on_done_;
  Descriptor socket_;
  Handle wait_;
};

class Tcp final : public Transport {
 public:
  explicit Tcp(Context& context) : context_(context) {}

  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override {
    const Parameters& values = context_.parameters();
    return tcp::listen(context_, {values.list(if_include), values.list(if_exclude), values.string(port_range)},
                       std::move(on_accept));
  }

  Handle connect(const std::string& address, ConnectHandler on_done) override {
    return std::make_unique<Connecting>(context_, address, std::move(on_done));
  }

 private:
  Context& context_;
};

}  // namespace

}  // namespace muster::tcp

MUSTER_COMPONENT(transport, tcp, muster::tcp::Tcp, .priority = 30,
                 .summary = "connects hosts by TCP over IPv4 and IPv6", .parameters = muster::tcp::tcp_parameters);
