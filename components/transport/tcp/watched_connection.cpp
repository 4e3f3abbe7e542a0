#include "watched_connection.hpp"

#include <linux/tcp.h>

#include <algorithm>

#include "framework/toolbox/liveness.hpp"
#include "listener.hpp"

namespace muster::tcp {

namespace {

using namespace std::chrono_literals;

/// Sends keepalives, and returns the time between them. The kernel takes whole seconds.
Duration keep_alive(const Descriptor& socket, Duration timeout) {
  const int seconds = static_cast<int>(std::clamp<std::int64_t>(timeout / 15s, 1, 600));
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
  // One keepalive more than the longest outage can swallow. So the kernel gives up in time even while this process
  // computes.
  const Duration interval = std::chrono::seconds(seconds);
  const auto count = std::min<std::int64_t>((retries_for(timeout).outage + interval - 1us) / interval + 1, 127);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, static_cast<int>(count));
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  return interval;
}

class WatchedConnection final : public Connection, public ReturnAddress {
 public:
  WatchedConnection(Context& context, Descriptor socket, const Endpoint& listener, Duration timeout)
      : loop_(context.loop()),
        listener_(listener),
        retries_(retries_for(timeout)),
        longest_gap_(keep_alive(socket, timeout) * 9 / 8),  // the kernel's timers may be an eighth late
        socket_(socket.get()),
        stream_(context.connection_over(std::move(socket), {})),
        heard_at_(loop_.now()) {}

  void start(Handlers handlers) override {
    if (!stream_) return;
    on_closed_ = std::exchange(handlers.on_closed, [this](const Error& why) { close(why); });
    stream_->start(std::move(handlers));
    if (!tick_) schedule_check();
  }

  void send(Bytes head, Buffer body) override {
    if (stream_) stream_->send(std::move(head), std::move(body));
  }
  std::size_t backlog() const override { return stream_ ? stream_->backlog() : 0; }
  std::uint64_t bytes_received() const override { return stream_ ? stream_->bytes_received() : received_in_all_; }
  void limit_messages(std::size_t bytes) override {
    if (stream_) stream_->limit_messages(bytes);
  }

  void* find_extension(std::string_view name) override {
    return name == ReturnAddress::extension_name ? static_cast<ReturnAddress*>(this) : nullptr;
  }
  void peer_listens_at(const std::string& address) override {
    listener_ = listener_.with_port(Endpoint::parse(address).port());
  }

 private:
  void schedule_check() {
    tick_ = loop_.after(retries_.interval, [this] { check(); });
  }

  void check() {
    schedule_check();
    tcp_info state{};
    socklen_t size = sizeof state;
    if (::getsockopt(socket_, IPPROTO_TCP, TCP_INFO, &state, &size) != 0) return;
    const Duration now = loop_.now();
    if (std::exchange(segments_, state.tcpi_segs_in) != state.tcpi_segs_in) heard_at_ = now;
    if (state.tcpi_retransmits == 0 && state.tcpi_probes == 0 && now - heard_at_ <= longest_gap_) return trust();

    // This process may have computed since the last check, through the end of one outage and into the next.
    if (doubted_at_ && now - state.tcpi_last_ack_recv * 1ms > *doubted_at_) trust();
    if (!doubted_at_) doubted_at_ = now;
    if (const Duration waited = now - *doubted_at_; waited >= retries_.outage / 2 && !probe_) probe(waited);
  }

  void probe(Duration waited) {
    const Connecting::Retries rest{retries_.outage - waited, retries_.interval};
    probe_.emplace(loop_, listener_, rest, [this](const Result<Descriptor>& socket) {
      if (socket.ok()) return trust();
      probe_.reset();
      if (loop_.now() - *doubted_at_ < retries_.outage) return;  // a firewall that refuses may still be an outage
      close(Error("its host does not answer",
                  "check the network between the two hosts; runtime_host_timeout sets how long to wait"));
    });
  }

  void trust() {
    doubted_at_.reset();
    probe_.reset();
  }

  void close(Error why) {  // NOLINT(*-unnecessary-value-param): it may belong to the stream
    tick_.reset();
    probe_.reset();
    received_in_all_ = stream_->bytes_received();
    stream_.reset();
    std::exchange(on_closed_, nullptr)(why);
  }

  Loop& loop_;
  Endpoint listener_;
  Connecting::Retries retries_;
  /// The longest time between two segments from a host that is in reach.
  Duration longest_gap_;
  int socket_;                          ///< owned by the stream
  std::unique_ptr<Connection> stream_;  ///< null once closed
  std::function<void(const Error&)> on_closed_;
  std::uint64_t received_in_all_ = 0;

  std::uint32_t segments_ = 0;
  Duration heard_at_;
  std::optional<Duration> doubted_at_;
  std::optional<Connecting> probe_;
  Handle tick_;
};

}  // namespace

Connecting::Retries retries_for(Duration timeout) { return {timeout * 4 / 5, std::max<Duration>(timeout / 40, 100ms)}; }

std::unique_ptr<Connection> watched_connection(Context& context, Descriptor socket, const Endpoint& listener,
                                               Duration timeout) {
  return std::make_unique<WatchedConnection>(context, std::move(socket), listener, timeout);
}

}  // namespace muster::tcp
