#include "connection.hpp"

#include <muster/codec.hpp>

namespace muster::verbs {

namespace {

constexpr int completions_a_turn = 64;

struct RegionKey {
  std::uint64_t id;
  std::uint64_t size;
  Remote start;
};

}  // namespace

class VerbsConnection::Exposure final : public Region {
 public:
  Exposure(std::shared_ptr<NoticeTable> notices, std::uint64_t id, Registration registration)
      : notices_(std::move(notices)), id_(id), registration_(std::move(registration)) {}
  ~Exposure() override { notices_->erase(id_); }

  Bytes key() const override {
    const ibv_mr& memory = *registration_;
    return encode(RegionKey{id_, memory.length, {reinterpret_cast<std::uintptr_t>(memory.addr), memory.rkey}});
  }

 private:
  std::shared_ptr<NoticeTable> notices_;
  std::uint64_t id_;
  Registration registration_;
};

VerbsConnection::VerbsConnection(const ConnectionSettings& settings, std::shared_ptr<CmEndpoint> endpoint)
    : loop_(settings.loop),
      probe_interval_(settings.probe_interval),
      endpoint_(std::move(endpoint)),
      outbox_(std::in_place, settings.rdma_threshold),
      queue_pair_(std::in_place, *endpoint_->id, settings.allowance) {}

VerbsConnection::~VerbsConnection() {
  if (endpoint_) rdma_disconnect(endpoint_->id.get());
}

void VerbsConnection::start(Handlers handlers) {
  if (!queue_pair_) return;
  const bool first = handlers_ == nullptr;
  handlers_ = std::make_shared<const Handlers>(std::move(handlers));
  if (!first) return;
  events_watch_ = loop_.when_readable(endpoint_->channel.descriptor(), [this] { handle_cm_events(); });
  completions_watch_ = loop_.when_readable(queue_pair_->descriptor(), [this] { turn(); });
  next_turn_ = loop_.after(Duration::zero(), [this] { turn(); });
  probe_later();
}

void VerbsConnection::send(Bytes head, Buffer body) {
  if (!is_open()) return;
  if (head.size() + body.size() > largest_message) return end(Error("a message is over the limit of 1 GiB"));
  outbox_->add_message(std::move(head), std::move(body));
  flush_addition();
}

std::size_t VerbsConnection::backlog() const { return is_open() ? outbox_->size() + queue_pair_->in_flight() : 0; }

void* VerbsConnection::find_extension(std::string_view name) {
  return name == Regions::extension_name ? static_cast<Regions*>(this) : nullptr;
}

std::unique_ptr<Region> VerbsConnection::expose(std::span<char> memory, NoticeHandler on_notice) {
  if (!is_open()) throw Error("cannot register memory: the connection is closed");
  Registration registration = queue_pair_->domain().try_register({memory.data(), memory.size()},
                                                                 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
  if (!registration) throw os_error("cannot register memory");
  notices_->emplace(next_region_, std::move(on_notice));
  return std::make_unique<Exposure>(notices_, next_region_++, std::move(registration));
}

void VerbsConnection::write(BytesView key, std::size_t offset, Buffer data) {
  const auto region = decode<RegionKey>(key);
  check_fit(region.size, offset, data.size());
  if (!is_open()) return;
  outbox_->add_write({region.start.address + offset, region.start.key}, std::move(data));
  flush_addition();
}

void VerbsConnection::notify(BytesView key, std::uint64_t value) {
  const auto region = decode<RegionKey>(key);
  if (!is_open()) return;
  outbox_->add_notice(region.id, value);
  flush_addition();
}

void VerbsConnection::flush() {
  if (!is_open()) return;
  try {
    inbox_.flush(*queue_pair_);
    outbox_->flush(*queue_pair_);
    queue_pair_->return_credits();
  } catch (const Error& why) {
    end(why);
  }
}

void VerbsConnection::flush_addition() {
  flush();
  owes_drained_ = backlog() > 0;
}

void VerbsConnection::end(Error why) {
  if (!end_) end_ = std::move(why);
  if (handlers_) next_turn_ = loop_.after(Duration::zero(), [this] { turn(); });
}

void VerbsConnection::probe_later() {
  if (!probe_interval_) return;
  next_probe_ = loop_.after(*probe_interval_, [this] {
    try {
      // Until the peer's first packet, the connection may not be established.
      if (is_open() && bytes_received() > 0) queue_pair_->probe();
      probe_later();
    } catch (const Error& why) {
      end(why);
    }
  });
}

void VerbsConnection::handle_cm_events() {
  while (const auto event = endpoint_->channel.next()) {
    if (event->type != RDMA_CM_EVENT_ESTABLISHED && event->type != RDMA_CM_EVENT_ADDR_CHANGE) end(event->as_error());
  }
}

void VerbsConnection::turn() {
  const auto alive = lifetime_.watch();
  if (!queue_pair_->rearm()) end(os_error("the RDMA device has failed"));
  for (int count = 0; const auto delivery = next_delivery(); ++count) {
    if (*delivery) (*delivery)();
    if (alive.expired()) return;
    if (count == completions_a_turn) {
      next_turn_ = loop_.after(Duration::zero(), [this] { turn(); });
      return;
    }
  }
  if (end_) return close();
  flush();
  if (is_open() && backlog() == 0 && std::exchange(owes_drained_, false)) {
    if (const auto handlers = handlers_; handlers->on_drained) handlers->on_drained();
  }
}

/// Handles one completion, and returns the call of a handler that it leads to, which may be empty. Returns nothing if
/// there was no completion.
std::optional<Callback> VerbsConnection::next_delivery() {
  try {
    const auto completion = queue_pair_->poll();
    if (!completion) return std::nullopt;
    Callback notice;
    if (completion->kind == QueuePair::Completion::Kind::received)
      notice = handle(completion->packet, completion->data);
    if (completion->kind == QueuePair::Completion::Kind::read) inbox_.fetched();
    // Answers and credits leave first, so that the peer can go on while the handler runs.
    flush();
    auto message = inbox_.take();
    if (!message) return notice;
    return [handlers = handlers_, whole = std::move(*message)] { handlers->on_message(whole); };
  } catch (const Error& why) {
    end(why);
    return std::nullopt;
  }
}

Callback VerbsConnection::handle(const Packet& packet, BytesView data) {
  switch (packet.kind) {
    case Packet::Kind::credit:
      return {};
    case Packet::Kind::begin:
      inbox_.begin(packet.number);
      [[fallthrough]];
    case Packet::Kind::more:
      inbox_.append(data);
      return {};
    case Packet::Kind::offer:
      inbox_.fetch(*queue_pair_, packet);
      return {};
    case Packet::Kind::taken:
    case Packet::Kind::declined:
      outbox_->offer_answered(packet.kind == Packet::Kind::taken);
      return {};
    case Packet::Kind::notice:
      if (const auto found = notices_->find(packet.place); found != notices_->end() && found->second) {
        return [handler = found->second, value = packet.number] { handler(value); };
      }
      return {};
  }
  throw Error("the peer sent a packet of an unknown kind");
}

void VerbsConnection::close() {
  events_watch_.reset();
  completions_watch_.reset();
  next_turn_.reset();
  next_probe_.reset();
  rdma_disconnect(endpoint_->id.get());
  queue_pair_.reset();
  outbox_.reset();
  endpoint_.reset();
  std::exchange(handlers_, nullptr)->on_closed(Error(*end_));
}

}  // namespace muster::verbs
