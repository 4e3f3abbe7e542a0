#include "runtime/daemon/worker.hpp"

#include "framework/mca/guard.hpp"

namespace muster::daemon {

Worker::Worker(mca::Registry& registry, Machine& machine, const Bytes& key,
               std::function<void(std::optional<Error>)> on_ended)
    : registry_(registry),
      born_(registry.services().loop.now()),
      on_ended_(std::move(on_ended)),
      print_locally_(registry.services().print),
      overlay_(registry, key),
      daemon_(registry, machine, overlay_) {
  auto& handlers = overlay_.tree().handlers;
  handlers.on_welcome = std::bind_front(&Worker::welcomed, this);
  handlers.on_shutdown = std::bind_front(&Worker::shut_down, this);
  handlers.on_cut_off = std::bind_front(&Worker::leave, this);
  handlers.on_unicast = [this](protocol::DaemonId from, BytesView body, Payload payload) {
    if (const auto failure = mca::guard({}, [&] { daemon_.receive(from, protocol::read_note(body), payload.bytes()); }))
      registry_.log("runtime").warn("dropped a message: ", failure->what());
  };
  daemon_.on_told_to_leave = [this] { depart({Error("it was drained")}, std::nullopt); };
  // Log lines are kept until the welcome, and then sent to the head. If no welcome comes they are printed here, since
  // they may say why.
  registry.services().print = [this](const std::string& line) { unsent_lines_.push_back(line); };
}

Worker::~Worker() { registry_.services().print = print_locally_; }

void Worker::connect(const link::Contact& contact, protocol::DaemonId peer, protocol::Greeting::Purpose purpose,
                     Duration deadline) {
  overlay_.tree().uplink().connect(contact, peer, std::move(purpose), deadline);
}

void Worker::welcomed(protocol::Welcome& welcome) {
  if (on_welcome) on_welcome(welcome, overlay_.tree().uplink().dialled());
  const Duration born = welcome.now - (registry_.services().loop.now() - born_);
  daemon_.timeline().add("login", welcome.login_began, born);
  daemon_.timeline().add("handshake", born, welcome.now);
  overlay_.begin(welcome.id, std::move(welcome.identity), welcome.now);

  registry_.services().print = [this](const std::string& line) {
    overlay_.tree().send(protocol::head_id, protocol::write(protocol::Note{protocol::LogLine{0, line}}));
  };
  for (const auto& line : std::exchange(unsent_lines_, {})) registry_.services().print(line);
  overlay_.launcher().start_below(welcome.id, overlay::hosts_of(welcome.branch));
}

/// The uplink closes before the ranks are killed, since the head must not take their end for an orderly one. The
/// daemons below are told nothing: they may still reach the head.
void Worker::depart(const protocol::Farewell& farewell, const std::optional<Error>& outcome) {
  if (std::exchange(ending_, true)) return;
  for (const auto& line : unsent_lines_) print_locally_(line);
  overlay_.tree().uplink().leave(farewell);
  daemon_.stop([this, outcome] { on_ended_(outcome); });
}

void Worker::shut_down() {
  if (std::exchange(ending_, true)) return;
  parts_ending_ = 2;
  daemon_.stop([this] { part_has_ended(); });
  overlay_.shut_down([this](const IdSet& lingering) {
    lingering_ = lingering;
    part_has_ended();
  });
}

void Worker::part_has_ended() {
  if (--parts_ending_ > 0) return;
  overlay_.tree().uplink().leave(lingering_.empty() ? std::nullopt
                                                    : std::optional(protocol::Farewell{.lingering = lingering_}));
  on_ended_(std::nullopt);
}

}  // namespace muster::daemon
