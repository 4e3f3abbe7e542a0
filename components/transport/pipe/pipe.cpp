// Carries a link on the launch agent's own streams, for hosts that nothing but ssh can reach.
//
// A login script may have printed anything before the daemon speaks. So each end's first message is a marker, and
// each end throws away what it reads up to that marker. An end that sends nothing writes nothing.
#include <muster/transport.hpp>

#include "framework/toolbox/numbers.hpp"

namespace {

using namespace muster;

/// Its first byte occurs only once, so a search needs no backtracking.
constexpr BytesView stream_marker = "\x01muster link on the agent's streams\x02";

class MarkedConnection final : public Connection {
 public:
  MarkedConnection(Context& context, Descriptor in, Descriptor out)
      : loop_(context.loop()), input_(in.get()), frames_(context.connection_over(std::move(in), std::move(out))) {}

  void start(Handlers handlers) override {
    if (synchronised_) return frames_->start(std::move(handlers));
    handlers_ = std::move(handlers);
    if (!skipping_) skipping_ = loop_.when_readable(input_, [this] { skip_to_marker(); });
  }

  void send(Bytes head, Buffer body) override {
    if (!std::exchange(has_spoken_, true)) frames_->send(Bytes(stream_marker), {});
    frames_->send(std::move(head), std::move(body));
  }

  std::size_t backlog() const override { return frames_->backlog(); }
  std::uint64_t bytes_received() const override { return frames_->bytes_received(); }
  void limit_messages(std::size_t bytes) override { frames_->limit_messages(bytes); }

 private:
  static constexpr int reads_a_turn = 256;

  /// Never reads past the marker's end, since what follows belongs to the frames.
  void skip_to_marker() {
    std::array<char, stream_marker.size()> bytes{};
    for (int reads = 0; matched_ < stream_marker.size(); ++reads) {
      if (reads == reads_a_turn) return;
      const ssize_t count = ::read(input_, bytes.data(), stream_marker.size() - matched_);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
      if (count <= 0) break;  // frames_ meets the same end of file or error, and reports it
      for (const char byte : BytesView(bytes.data(), count)) {
        if (byte != stream_marker[matched_]) matched_ = 0;
        if (byte == stream_marker[matched_]) ++matched_;
      }
    }
    synchronised_ = true;
    skipping_.reset();
    frames_->start(std::move(handlers_));
  }

  Loop& loop_;
  int input_;  ///< owned by frames_
  std::unique_ptr<Connection> frames_;
  Handlers handlers_;
  Handle skipping_;
  std::size_t matched_ = 0;
  bool synchronised_ = false;
  bool has_spoken_ = false;
};

Descriptor duplicate(BytesView text) {
  const auto number = whole_number<int>(text);
  if (!number) throw Error("the address is not two descriptors, IN,OUT");
  Descriptor copy(::fcntl(*number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) throw os_error(concat("cannot use descriptor ", *number));
  return copy;
}

class AgentStreams final : public Transport {
 public:
  explicit AgentStreams(Context& context) : context_(context) {}

  std::unique_ptr<Listener> listen(AcceptHandler /*on_accept*/) override { return nullptr; }

  /// The descriptors are duplicated before this returns.
  Handle connect(const std::string& address, ConnectHandler on_done) override {
    auto result = std::make_shared<Result<std::unique_ptr<Connection>>>(open(address));
    return context_.loop().after(Duration::zero(),
                                 [result, on_done = std::move(on_done)] { on_done(std::move(*result)); });
  }

 private:
  Result<std::unique_ptr<Connection>> open(BytesView address) {
    try {
      const std::size_t comma = address.find(',');
      Descriptor in = duplicate(address.substr(0, comma));
      Descriptor out = duplicate(comma == BytesView::npos ? "" : address.substr(comma + 1));
      return {std::make_unique<MarkedConnection>(context_, std::move(in), std::move(out))};
    } catch (const Error& why) {
      return why;
    }
  }

  Context& context_;
};

}  // namespace

MUSTER_COMPONENT(transport, pipe, AgentStreams, .priority = 5,
                 .summary = "carries a link on the launch agent's own streams");
