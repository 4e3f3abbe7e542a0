// The verbs transport proper: finds this host's RDMA addresses, listens and connects, all through librdmacm.
#include <algorithm>

#include "connection.hpp"
#include "framework/toolbox/liveness.hpp"
#include "framework/toolbox/network.hpp"

namespace muster::verbs {

namespace {

constexpr int listen_backlog = 1024;
constexpr int requests_a_turn = 16;
constexpr std::size_t most_rdma_addresses = 8;
constexpr int probes_a_timeout = 10;

rdma_conn_param connection_terms() {
  // A retry count of 7 would mean for ever. Credits rule out "receiver not ready", so that is not retried at all.
  return {.private_data = wire_format.data(),
          .private_data_len = wire_format.size(),
          .responder_resources = 1,
          .initiator_depth = 1,
          .retry_count = 6,
          .rnr_retry_count = 0};
}

/// Null unless the address is on an RDMA port that the options allow.
CmId bind_to(const CmChannel& channel, Endpoint address, const Options& options) {
  CmId id = channel.make_id();
  const bool fits = rdma_bind_addr(id.get(), address.get()) == 0 && id->verbs != nullptr &&
                    (options.device.empty() || options.device == ibv_get_device_name(id->verbs->device)) &&
                    (options.port == 0 || options.port == id->port_num);
  return fits ? std::move(id) : nullptr;
}

std::vector<Endpoint> rdma_addresses(const Options& options) {
  const CmChannel channel;
  std::vector<Endpoint> found;
  for (const InterfaceAddress& address : interface_addresses()) {
    if ((options.interfaces.empty() || address.matches_any(options.interfaces)) &&
        (address.flags & IFF_LOOPBACK) == 0 && found.size() < most_rdma_addresses &&
        bind_to(channel, address.endpoint, options)) {
      found.push_back(address.endpoint);
    }
  }
  return found;
}

class VerbsListener final : public Listener {
 public:
  VerbsListener(ConnectionSettings settings, Log& log, Transport::AcceptHandler on_accept)
      : settings_(std::move(settings)),
        log_(log),
        on_accept_(std::move(on_accept)),
        watch_(settings_.loop.when_readable(channel_.descriptor(), [this] { accept_some(); })) {}

  void add(const Endpoint& address, const Options& options) {
    CmId id = bind_to(channel_, address, options);
    if (!id || rdma_listen(id.get(), listen_backlog) != 0) throw os_error("cannot listen for RDMA connections");
    addresses_.push_back(address.with_port(ntohs(rdma_get_src_port(id.get()))).to_string());
    ids_.push_back(std::move(id));
  }

  std::vector<std::string> addresses() const override { return addresses_; }

 private:
  void accept_some() {
    const auto alive = lifetime_.watch();
    for (int count = 0; count < requests_a_turn && !alive.expired(); ++count) {
      const auto event = channel_.next();
      if (!event) return;
      if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST) continue;
      if (auto connection = accept(*event)) {
        // A copy, since the handler may drop this listener.
        const auto on_accept = on_accept_;
        on_accept(std::move(connection));
      }
    }
  }

  /// Destroying an id that was not accepted rejects the request, and the dialer goes on to its next transport.
  std::unique_ptr<Connection> accept(const CmEvent& request) {
    CmId id(request.id);
    try {
      if (!request.private_data.starts_with(wire_format)) throw Error("it is not of this version of Muster");
      auto endpoint = std::make_shared<CmEndpoint>();
      endpoint->channel.adopt(id);
      endpoint->id = std::move(id);
      auto connection = std::make_unique<VerbsConnection>(settings_, endpoint);
      rdma_conn_param terms = connection_terms();
      if (rdma_accept(endpoint->id.get(), &terms) != 0) throw os_error("cannot accept it");
      return connection;
    } catch (const Error& why) {
      log_.at(verbosity::detail, "refused an RDMA connection: ", why.what());
      return nullptr;
    }
  }

  ConnectionSettings settings_;
  Log& log_;
  Transport::AcceptHandler on_accept_;
  CmChannel channel_;
  std::vector<CmId> ids_;
  std::vector<std::string> addresses_;
  Handle watch_;
  Lifetime lifetime_;
};

/// Resolves the address, then the route, and then connects.
class Connector final : public Interface {
 public:
  Connector(ConnectionSettings settings, Duration timeout, Transport::ConnectHandler on_done)
      : settings_(std::move(settings)),
        timeout_ms_(static_cast<int>(std::min<Duration>(timeout, std::chrono::hours(1)).count() / 1000)),
        on_done_(std::move(on_done)) {
    // An address that nobody has may bring no event at all.
    fail_after(timeout, Error(concat("no answer within ", timeout_ms_, " ms")));
  }

  /// Without a source, the routing table chooses one.
  void begin(std::optional<Endpoint> source, Endpoint peer) {
    endpoint_ = std::make_shared<CmEndpoint>();
    endpoint_->id = endpoint_->channel.make_id();
    if (rdma_resolve_addr(endpoint_->id.get(), source ? source->get() : nullptr, peer.get(), timeout_ms_) != 0) {
      throw os_error("no RDMA route");
    }
    watch_ = settings_.loop.when_readable(endpoint_->channel.descriptor(), [this] { handle_cm_event(); });
  }

  void fail_after(Duration delay, const Error& why) {
    timer_ = settings_.loop.after(delay, [this, why] { finish(why); });
  }

 private:
  void handle_cm_event() {
    const auto event = endpoint_->channel.next();
    if (!event) return;
    if (event->type == RDMA_CM_EVENT_ESTABLISHED) return finish(std::move(connection_));
    try {
      advance(*event);
    } catch (const Error& why) {
      finish(why);
    }
  }

  void advance(const CmEvent& event) {
    if (event.type == RDMA_CM_EVENT_ADDR_RESOLVED) {
      if (rdma_resolve_route(endpoint_->id.get(), timeout_ms_) != 0) throw os_error("no RDMA route");
    } else if (event.type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
      connection_ = std::make_unique<VerbsConnection>(settings_, endpoint_);
      rdma_conn_param terms = connection_terms();
      if (rdma_connect(endpoint_->id.get(), &terms) != 0) throw os_error("cannot connect");
    } else {
      throw event.as_error();
    }
  }

  void finish(Result<std::unique_ptr<Connection>> result) {
    watch_.reset();
    timer_.reset();
    connection_.reset();
    endpoint_.reset();
    std::exchange(on_done_, nullptr)(std::move(result));
  }

  ConnectionSettings settings_;
  int timeout_ms_;
  Transport::ConnectHandler on_done_;
  std::shared_ptr<CmEndpoint> endpoint_;
  std::unique_ptr<Connection> connection_;
  Handle watch_;
  Handle timer_;
};

class Fabric final : public Transport, public Liveness {
 public:
  Fabric(Context& context, const Options& options)
      : log_(context.log()),
        options_(options),
        settings_{context.loop(), options.rdma_threshold, std::make_shared<std::size_t>(options.registered_limit)},
        addresses_(rdma_addresses(options)) {}

  Refusal unavailable() override {
    if (!addresses_.empty()) return std::nullopt;
    return concat("no interface", options_.interfaces.empty() ? "" : concat(" in ", join(options_.interfaces, ",")),
                  " has an IP address on a usable RDMA port");
  }

  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override {
    auto listener = std::make_unique<VerbsListener>(settings_, log_, std::move(on_accept));
    for (const Endpoint& address : addresses_) listener->add(address, options_);
    return listener;
  }

  Handle connect(const std::string& address, ConnectHandler on_done) override {
    auto connector = std::make_unique<Connector>(settings_, options_.connect_timeout, std::move(on_done));
    try {
      const Endpoint peer = Endpoint::parse(address);
      connector->begin(source_for(peer), peer);
    } catch (const Error& why) {
      connector->fail_after(Duration::zero(), why);
    }
    return connector;
  }

  void* find_extension(std::string_view name) override {
    return name == Liveness::extension_name ? static_cast<Liveness*>(this) : nullptr;
  }
  /// How long a probe may go unanswered is up to the device, which retries it as it does any other packet.
  void watch_hosts(Duration timeout) override { settings_.probe_interval = timeout / probes_a_timeout; }

 private:
  /// The user's choice of device, port or interface holds for outgoing connections too.
  std::optional<Endpoint> source_for(const Endpoint& peer) const {
    if (options_.device.empty() && options_.port == 0 && options_.interfaces.empty()) return std::nullopt;
    const auto likeness = [bytes = peer.host_bytes()](const Endpoint& own) -> std::ptrdiff_t {
      if (own.host_bytes().size() != bytes.size()) return -1;
      return std::ranges::mismatch(bytes, own.host_bytes()).in1 - bytes.begin();
    };
    const Endpoint nearest = std::ranges::max(addresses_, {}, likeness);
    if (nearest.family() != peer.family()) throw Error("this host has no RDMA address of that family");
    return nearest;
  }

  Log& log_;
  Options options_;
  ConnectionSettings settings_;
  std::vector<Endpoint> addresses_;
};

std::unique_ptr<Transport> open_fabric(Context& context, const Options& options) {
  return std::make_unique<Fabric>(context, options);
}

}  // namespace

}  // namespace muster::verbs

extern "C" __attribute__((visibility("default")))
const muster::verbs::Support muster_support_verbs{muster::verbs::open_fabric};
