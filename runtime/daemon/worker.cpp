#include "runtime/daemon/worker.hpp"

#include "runtime/parameters/all.hpp"

namespace muster::daemon {

namespace {
/// Short, because a daemon that is cut off keeps its ranks running until then.
constexpr Duration longest_reattachment = std::chrono::seconds(5);
}  // namespace

Worker::Worker(mca::Registry& registry, Machine& machine, const Bytes& key,
               std::function<void(std::optional<Error>)> on_ended)
    : registry_(registry),
      born_(registry.services().loop.now()),
      on_ended_(std::move(on_ended)),
      print_locally_(registry.services().print),
      overlay_(registry, key),
      daemon_(registry, machine, overlay_) {
  auto& handlers = overlay_.tree().handlers;
  handlers.on_parent_frame = std::bind_front(&Worker::from_parent, this);
  handlers.on_parent_lost = std::bind_front(&Worker::parent_lost, this);
  handlers.on_unicast = [this](protocol::DaemonId from, BytesView body, Payload payload) {
    try {
      daemon_.receive(from, protocol::read_note(body), payload.bytes());
    } catch (const Error& error) {
      registry_.log("runtime").warn("dropped a message: ", error.what());
    }
  };
  // Lines wait for the welcome. If none comes, they are the best account of why.
  registry.services().print = [this](const std::string& line) { unsent_lines_.push_back(line); };
}

Worker::~Worker() { registry_.services().print = print_locally_; }

void Worker::connect(const link::Contact& contact, protocol::DaemonId parent, const protocol::Greeting& greeting,
                     Duration deadline) {
  dialing_ = overlay_.switchboard().dial(contact, parent, protocol::write(greeting), deadline,
                                         [this, parent](Result<std::unique_ptr<link::Link>> link) {
                                           if (!link.ok()) return end(link.error());
                                           overlay_.tree().attach_parent(parent, std::move(link.value()));
                                         });
}

void Worker::from_parent(protocol::Frame& frame) {
  if (auto* welcome = std::get_if<protocol::Welcome>(&frame)) {
    if (!welcomed_) welcomed(*welcome);
  } else if (std::holds_alternative<protocol::Shutdown>(frame)) {
    end(std::nullopt);
  }
}

void Worker::welcomed(protocol::Welcome& welcome) {
  welcomed_ = true;
  overlay_.tree().set_id(welcome.id);
  overlay::Heritage& heritage = overlay_.heritage();
  heritage.charter = std::move(welcome.charter);
  heritage.epoch = registry_.services().loop.now() - welcome.now;
  daemon_.timeline().add("login", welcome.login_began, born_ - heritage.epoch);
  daemon_.timeline().add("handshake", born_ - heritage.epoch, welcome.now);

  registry_.services().print = [this](const std::string& line) {
    overlay_.tree().send(protocol::head_id, protocol::write(protocol::Note{protocol::LogLine{0, line}}));
  };
  for (const auto& line : std::exchange(unsent_lines_, {})) registry_.services().print(line);
  if (on_settings) on_settings(welcome.settings);
  overlay_.launcher().start(welcome.id + 1, overlay::hosts_of(welcome.branch), overlay::Launcher::Shape::tree);
}

void Worker::parent_lost(const Error& why) {
  if (ending_) return;
  overlay::Tree& tree = overlay_.tree();
  if (!welcomed_ || !tree.is_far_from_head()) return end(Error(concat("lost its parent: ", why.cause())));
  const auto deadline = std::min(longest_reattachment, registry_.parameters().duration(parameter::host_timeout) / 2);
  connect(overlay_.heritage().charter.head, protocol::head_id, protocol::Rejoin{tree.id(), tree.reach()}, deadline);
}

void Worker::leave(const Error& why) { end(why); }

void Worker::end(std::optional<Error> why) {
  if (std::exchange(ending_, true)) return;
  dialing_.reset();
  for (const auto& line : unsent_lines_) print_locally_(line);
  if (!why) return daemon_.stop([this] { overlay_.shut_down([this] { on_ended_(std::nullopt); }); });
  // Ranks that are killed for want of a daemon have not ended well, and the head must not hear that they have ended.
  // The daemons below are told nothing: they may still reach the head.
  overlay_.tree().leave_parent();
  daemon_.stop([this, why = std::move(why)] { on_ended_(why); });
}

}  // namespace muster::daemon
