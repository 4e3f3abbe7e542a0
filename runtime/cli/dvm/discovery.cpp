// A datagram is a tag, a nonce and a secret box. A call's box is empty; an answer's holds the call's nonce and the
// head's contact; a refusal has the call's nonce and no box.
#include "runtime/cli/dvm/discovery.hpp"

#include <sodium.h>

#include <muster/codec.hpp>

#include "runtime/cli/dvm/discovery_socket.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

constexpr BytesView call_tag = "Muster1?";
constexpr BytesView answer_tag = "Muster1!";
constexpr BytesView refusal_tag = "Muster1-";
constexpr std::size_t nonce_size = crypto_secretbox_NONCEBYTES;
constexpr std::size_t box_start = call_tag.size() + nonce_size;

constexpr Duration call_interval = std::chrono::milliseconds(200);
constexpr std::size_t most_refusals_logged = 1000;

const unsigned char* raw(BytesView bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* writable(Bytes& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

/// Derives a key for discovery alone from the DVM's key.
Bytes discovery_key(BytesView key) {
  constexpr BytesView purpose = "muster discovery";
  Bytes derived(crypto_secretbox_KEYBYTES, '\0');
  crypto_generichash(writable(derived), derived.size(), raw(purpose), purpose.size(), raw(key), key.size());
  return derived;
}

Bytes sealed_datagram(BytesView tag, BytesView nonce, BytesView contents, BytesView key) {
  Bytes box(crypto_secretbox_MACBYTES + contents.size(), '\0');
  crypto_secretbox_easy(writable(box), raw(contents), contents.size(), raw(nonce), raw(key));
  return concat(tag, nonce, box);
}

BytesView nonce_of(BytesView datagram) { return datagram.substr(call_tag.size(), nonce_size); }

bool has_box(BytesView datagram, BytesView tag) {
  return datagram.starts_with(tag) && datagram.size() >= box_start + crypto_secretbox_MACBYTES;
}

std::optional<Bytes> contents_of(BytesView datagram, BytesView key) {
  const BytesView box = datagram.substr(box_start);
  Bytes contents(box.size() - crypto_secretbox_MACBYTES, '\0');
  if (crypto_secretbox_open_easy(writable(contents), raw(box), box.size(), raw(nonce_of(datagram)), raw(key)) != 0)
    return std::nullopt;
  return contents;
}

class DiscoveryClient {
 public:
  DiscoveryClient(daemon::System& system, const JoinOptions& joining, BytesView key)
      : system_(system),
        joining_(joining),
        key_(discovery_key(key)),
        nonce_(system.registry().services().random(nonce_size)) {}

  link::Contact run(Duration limit) {
    EventLoop& loop = system_.loop();
    const Duration began = loop.now();
    sockets_ = WorkerSocket::open_all(joining_, limit);
    const Duration left = limit - (loop.now() - began);
    std::vector<Handle> watches;
    watches.reserve(sockets_.size() + 1);
    for (const WorkerSocket& socket : sockets_)
      watches.push_back(loop.when_readable(socket.descriptor().get(), [this, &socket] { listen(socket); }));
    if (limit > Duration::zero()) watches.push_back(loop.after(left, [this, limit] { throw giving_up(limit); }));
    call();
    loop.run();
    return contact_;
  }

 private:
  void call() {
    for (WorkerSocket& socket : sockets_) socket.send(sealed_datagram(call_tag, nonce_, "", key_));
    next_call_ = system_.loop().after(call_interval, [this] { call(); });
  }

  void listen(const WorkerSocket& socket) {
    const auto datagram = receive_datagram(socket.descriptor());
    if (!datagram) return;
    if (datagram->bytes == concat(refusal_tag, nonce_)) return note_refusal(datagram->sender_host());
    const auto contents = has_box(datagram->bytes, answer_tag) ? contents_of(datagram->bytes, key_) : std::nullopt;
    if (!contents || !contents->starts_with(nonce_)) return;
    contact_ = decode<link::Contact>(BytesView(*contents).substr(nonce_size));
    system_.loop().stop();
  }

  /// On a multicast group a refusal is not final, since the head with the right key may be yet to start.
  void note_refusal(const std::string& host) {
    if (joining_.group.empty())
      throw Error(concat("the head at ", host, " has another key"), "copy its key file to " + joining_.key_file);
    refuser_ = host;
  }

  Error giving_up(Duration limit) const {
    const std::string where = joining_.group.empty() ? "at " + joining_.head : "on " + joining_.group;
    return Error(concat("no head has answered ", where, " within ", wording::seconds(limit),
                        refuser_.empty() ? "" : concat("; the one at ", refuser_, " has another key")),
                 "start it with the same key file, port and group, and let UDP through", status::timeout);
  }

  daemon::System& system_;
  const JoinOptions& joining_;
  Bytes key_;
  Bytes nonce_;
  std::vector<WorkerSocket> sockets_;
  Handle next_call_;
  std::string refuser_;
  link::Contact contact_;
};

}  // namespace

DiscoveryServer::DiscoveryServer(mca::Registry& registry, Descriptor discovery_socket, BytesView key,
                                 const link::Contact& contact)
    : registry_(registry),
      socket_(std::move(discovery_socket)),
      key_(discovery_key(key)),
      contact_(encode(contact)),
      watch_(registry.services().loop.when_readable(socket_.get(), [this] { answer(); })) {}

void DiscoveryServer::answer() {
  const auto call = receive_datagram(socket_);
  if (!call || !has_box(call->bytes, call_tag)) return;
  const BytesView nonce = nonce_of(call->bytes);
  if (contents_of(call->bytes, key_)) {
    const Bytes own_nonce = registry_.services().random(nonce_size);
    return answer_datagram(socket_, *call, sealed_datagram(answer_tag, own_nonce, concat(nonce, contact_), key_));
  }
  if (refused_.size() < most_refusals_logged && refused_.insert(call->sender_host()).second)
    registry_.log("runtime").warn("refused a worker at ", call->sender_host(), ": it has another key");
  answer_datagram(socket_, *call, concat(refusal_tag, nonce));
}

link::Contact find_head(daemon::System& system, const JoinOptions& joining, BytesView key, Duration limit) {
  return DiscoveryClient(system, joining, key).run(limit);
}

}  // namespace muster::cli
