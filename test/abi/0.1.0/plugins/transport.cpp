// A transport: ordered messages between two Muster processes. This one uses Unix sockets, so it reaches only processes
// of the same host; where a connect fails, Muster goes on to the next transport.
//
// Muster proves the key, seals and keeps the deadlines. For a medium that is not a byte stream, implement
// muster::Connection yourself in place of connection_over().
#include <sys/socket.h>
#include <sys/un.h>

#include <muster/transport.hpp>

namespace {

using muster::Descriptor;

Descriptor open_socket() {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw muster::os_error("cannot open a socket");
  return socket;
}

class UnixListener final : public muster::Listener {
 public:
  UnixListener(muster::Context& context, muster::Transport::AcceptHandler on_accept) {
    // Bound without a name, a socket is given an abstract one: a zero byte and five digits.
    auto* address = reinterpret_cast<sockaddr*>(&name_);
    socklen_t size = sizeof name_;
    if (::bind(socket_.get(), address, sizeof name_.sun_family) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0 ||
        ::getsockname(socket_.get(), address, &size) != 0) {
      throw muster::os_error("cannot listen");
    }
    watch_ = context.loop().when_readable(socket_.get(), [this, &context, on_accept = std::move(on_accept)] {
      Descriptor peer(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (peer) on_accept(context.connection_over(std::move(peer), {}));
    });
  }

  std::vector<std::string> addresses() const override { return {&name_.sun_path[1]}; }

 private:
  Descriptor socket_ = open_socket();
  sockaddr_un name_{AF_UNIX, {}};
  muster::Handle watch_;
};

class PluginClass final : public muster::Transport {
 public:
  explicit PluginClass(muster::Context& context) : context_(context) {}

  std::unique_ptr<muster::Listener> listen(AcceptHandler on_accept) override {
    return std::make_unique<UnixListener>(context_, std::move(on_accept));
  }

  muster::Handle connect(const std::string& address, ConnectHandler on_done) override {
    // The answer must come from the loop, never from inside this call.
    return context_.loop().after({}, [this, address, on_done = std::move(on_done)] { on_done(reach(address)); });
  }

 private:
  muster::Result<std::unique_ptr<muster::Connection>> reach(const std::string& address) {
    try {
      Descriptor socket = open_socket();
      sockaddr_un name{AF_UNIX, {}};
      const std::size_t size = sizeof name.sun_family + 1 + address.copy(&name.sun_path[1], sizeof name.sun_path - 1);
      if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&name), static_cast<socklen_t>(size)) != 0) {
        return muster::os_error("cannot connect");
      }
      return context_.connection_over(std::move(socket), {});
    } catch (const muster::Error& why) {
      return why;
    }
  }

  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(transport, plugin_name, PluginClass, .priority = 1, .summary = "connects by Unix sockets on one host");
