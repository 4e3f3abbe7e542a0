#include "rank_listener.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "framework/toolbox/socket_pair.hpp"

namespace muster::pmix {
namespace {

constexpr std::size_t most_pending_clients = 512;
constexpr std::size_t most_bytes_of_greeting = 8192;
constexpr std::chrono::seconds greeting_time{60};
constexpr std::chrono::seconds rest_when_out_of_descriptors{2};

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

/// The socket counts as readable only when it holds that many bytes, or has closed.
void wake_at(const Descriptor& socket, int bytes) {
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
}

/// Who owns the other end of a connection to our loopback port, where the kernel will tell.
std::optional<uid_t> owner_of(const sockaddr_in& peer, std::uint16_t our_port) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_INET,
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = {.idiag_sport = peer.sin_port,
                     .idiag_dport = htons(our_port),
                     .idiag_src = {peer.sin_addr.s_addr},
                     .idiag_dst = {htonl(INADDR_LOOPBACK)},
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  if (::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, 0) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return std::nullopt;
  return answer.body.idiag_uid;
}

}  // namespace

RankListener::RankListener(Context& context, Admit admit, std::function<void(const Error&)> on_trouble)
    : context_(context),
      admit_(std::move(admit)),
      on_trouble_(std::move(on_trouble)),
      socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int on = 1;
  if (!socket_ || ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::bind(socket_.get(), generic(address), length) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket_.get(), generic(address), &length) != 0)
    throw os_error("cannot listen on 127.0.0.1");
  port_ = ntohs(address.sin_port);
  watch();
}

void RankListener::watch() {
  watch_ = context_.loop().when_readable(socket_.get(), [this] { accept(); });
}

void RankListener::accept() {
  sockaddr_in peer{};
  socklen_t length = sizeof peer;
  Descriptor socket(::accept4(socket_.get(), generic(peer), &length, SOCK_CLOEXEC));
  if (!socket) {
    if (errno != EMFILE && errno != ENFILE) return;
    if (!pending_.empty()) return pending_.pop_front();
    on_trouble_(Error(os_error("cannot accept a PMIx client").cause(), more_descriptors));
    watch_ = context_.loop().after(rest_when_out_of_descriptors, [this] { watch(); });
    return;
  }
  if (const auto owner = owner_of(peer, port_); owner && *owner != ::geteuid())
    return context_.log().at(verbosity::choice, "refused a PMIx connection from uid ", *owner);

  if (pending_.size() == most_pending_clients) pending_.pop_front();
  const auto client = pending_.emplace(pending_.end());
  client->socket_ = std::move(socket);
  client->readable_ =
      context_.loop().when_readable(client->socket_.get(), [this, client] { peek_at_greeting(client); });
  client->deadline_ = context_.loop().after(greeting_time, [this, client] { pending_.erase(client); });
  peek_at_greeting(client);
}

void RankListener::peek_at_greeting(PendingClients::iterator client) {
  std::array<char, most_bytes_of_greeting> block;  // NOLINT(*-member-init)
  const auto count = ::recv(client->socket_.get(), block.data(), block.size(), MSG_DONTWAIT | MSG_PEEK);
  if (count < 0 && errno == EAGAIN) return;
  try {
    if (std::cmp_less_equal(count, client->bytes_.size())) throw Error("it closed without a greeting");
    client->bytes_.assign(block.data(), static_cast<std::size_t>(count));
    if (!admit_(*client)) return wake_at(client->socket_, static_cast<int>(count + 1));
  } catch (const Error& error) {
    context_.log().at(verbosity::choice, "refused a PMIx connection: ", error.what());
    if (client->socket_) client->take();  // Unread bytes would make the close a reset.
  }
  pending_.erase(client);
}

Descriptor RankListener::PendingClient::take() {
  ::recv(socket_.get(), nullptr, bytes_.size(), MSG_DONTWAIT | MSG_TRUNC);
  return take_unread();
}

Descriptor RankListener::PendingClient::take_unread() {
  readable_.reset();
  wake_at(socket_, 1);
  return std::move(socket_);
}

}  // namespace muster::pmix
