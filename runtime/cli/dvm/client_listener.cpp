#include "runtime/cli/dvm/client_listener.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "framework/hosts/host_identity.hpp"
#include "framework/os/stream_connection.hpp"
#include "runtime/cli/session/local_socket.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t descriptors_of_head = 28;
/// A rank's streams and wire-up, and those of a job that has only this rank.
constexpr std::size_t descriptors_per_slot = 8;
/// The link, and the streams of the agent that started it.
constexpr std::size_t descriptors_per_child = 4;

/// A connection that is counted for as long as it lives.
class CountedConnection final : public Connection {
 public:
  CountedConnection(std::unique_ptr<Connection> inner, std::shared_ptr<std::size_t> count)
      : inner_(std::move(inner)), count_(std::move(count)) {
    ++*count_;
  }
  ~CountedConnection() override { --*count_; }

  void start(Handlers handlers) override { inner_->start(std::move(handlers)); }
  void send(Bytes head, Buffer body) override { inner_->send(std::move(head), std::move(body)); }
  std::size_t backlog() const override { return inner_->backlog(); }
  std::uint64_t bytes_received() const override { return inner_->bytes_received(); }
  void limit_messages(std::size_t bytes) override { inner_->limit_messages(bytes); }

 private:
  std::unique_ptr<Connection> inner_;
  std::shared_ptr<std::size_t> count_;
};

bool has_hung_up(const Descriptor& client) {
  pollfd state{client.get(), POLLRDHUP, 0};
  return ::poll(&state, 1, 0) == 1;
}

std::size_t descriptors_in_reserve(mca::Registry& registry, daemon::Machine& machine, const head::Setup& setup) {
  std::size_t slots = machine.hardware().cores().size();
  std::size_t others = 0;
  for (const Host& host : setup.hosts) {
    if (ThisHost(registry.services()).is(host.name)) {
      slots = std::max<std::size_t>(slots, host.slots);
    } else {
      ++others;
    }
  }
  const auto at_most = [&](const Parameter& parameter) {
    const auto most = static_cast<std::size_t>(registry.parameters().integer(parameter));
    return setup.admits_joiners ? most : std::min(most, others);
  };
  return descriptors_of_head + descriptors_per_slot * slots + descriptors_per_child * at_most(parameter::fan_out) +
         at_most(parameter::side_links);
}

}  // namespace

ClientListener::Capacities ClientListener::capacities(mca::Registry& registry, daemon::Machine& machine,
                                                      const head::Setup& setup) {
  const std::size_t limit = machine.descriptor_limit();
  // Jobs get a tenth of the limit even if the reserve takes all of it. Fewer jobs then run at once than there are
  // slots.
  const std::size_t left = limit - std::min(limit, descriptors_in_reserve(registry, machine, setup));
  const std::size_t control = std::max<std::size_t>(left / 16, 4);
  return {.jobs = std::max(left - std::min(left, control), limit / 10), .control = control};
}

ClientListener::ClientListener(Loop& loop, head::Head& head, Descriptor listener, std::size_t capacity,
                               Callback on_full)
    : loop_(loop),
      head_(head),
      listener_(std::move(listener)),
      capacity_(capacity),
      on_full_(std::move(on_full)),
      spare_(::fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0)) {
  // A client learns the pid of the process that last called listen(), and that should be the head.
  ::listen(listener_.get(), SOMAXCONN);
  watch();
}

void ClientListener::watch() {
  wait_ = loop_.when_readable(listener_.get(), [this] { admit(); });
}

void ClientListener::admit() {
  if (*client_count_ >= capacity_) return pause();
  spare_ = {};
  if (Descriptor client = accept_own_user(listener_)) {
    // A client that gave up while it waited in the backlog must not have its requests carried out now.
    if (!has_hung_up(client))
      head_.attach(std::make_unique<CountedConnection>(connection_over(loop_, std::move(client)), client_count_));
  } else if (errno == EMFILE || errno == ENFILE) {
    pause();
  }
  spare_ = Descriptor(::fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0));
}

void ClientListener::pause() {
  if (on_full_) std::exchange(on_full_, nullptr)();
  wait_ = loop_.after(std::chrono::milliseconds(20), [this] { watch(); });
}

}  // namespace muster::cli
