#include "runtime/library/muster/world.hpp"

#include "framework/mca/third_party.hpp"
#include "framework/os/event_loop.hpp"
#include "framework/os/no_processes.hpp"
#include "framework/os/surroundings.hpp"
#include "runtime/library/bootstrap/bootstrap.hpp"
#include "runtime/library/core.hpp"
#include "runtime/parameters/links.hpp"

namespace muster {

namespace {

mca::Settings library_settings(const Environment& environment, const Installation& installation) {
  auto settings = mca::Settings::gather({}, environment, installation);
  // A rank may begin to dial and then compute for any length of time, whatever the daemons allow one another.
  settings.add({link::handshake_timeout.name, "31536000", mca::Source::override_file});
  return settings;
}

Receipt read_receipt(const detail::Pending& pending) { return pending.receipt(); }

}  // namespace

struct World::Parts {
  Parts() {
    bootstrap.exchange_modex({services.host_name, bootstrap.size() > 1 ? core.peers.listen() : link::Contact()});
    bootstrap.watch(loop, [this](Rank rank) {
      if (rank < bootstrap.size() && rank != bootstrap.rank())
        core.peers.lose(rank, Error("the launcher says that it has ended"));
    });
  }

  const int exceptions = std::uncaught_exceptions();
  const Environment environment = current_environment();
  const Installation installation = Installation::of_this_library();
  const mca::Settings settings = library_settings(environment, installation);
  EventLoop loop;
  NoProcesses processes;
  library::Bootstrap bootstrap{environment};
  /// The launcher's name for this host is the one that the user knows.
  mca::Services services{
      loop,       processes, print_to_error, random_bytes, environment.get("PMIX_HOSTNAME").value_or(own_host_name()),
      environment};
  mca::Catalog catalog{installation, settings, environment};
  mca::Registry registry{services, catalog, settings};
  /// Outlives the core's threads, whose fragments may use its components.
  mca::ThirdPartyFrameworks frameworks{services, catalog, settings};
  library::Core core{registry, bootstrap, bootstrap.agree_on_key(random_bytes(link::key_size)),
                     [this](bool wait) { loop.turn(wait); }};
};

World::World() : parts_(std::make_unique<Parts>()) {}

World::~World() {
  if (std::uncaught_exceptions() > parts_->exceptions) return;
  library::Core& core = parts_->core;
  try {
    core.begin_leaving();
    core.driver.wait_quietly_until([&] { return core.roll_call.may_close(); });
  } catch (const std::exception& error) {
    print_to_error(concat("libmuster: rank ", rank(), " could not leave in order: ", error.what()));
  }
}

Rank World::rank() const { return parts_->bootstrap.rank(); }
std::uint32_t World::size() const { return parts_->bootstrap.size(); }
const std::vector<World::Host>& World::hosts() const { return parts_->bootstrap.hosts(); }
const std::string& World::host_of(Rank rank) const { return parts_->bootstrap.modex_of(rank).host; }
bool World::is_gone(Rank rank) const {
  parts_->bootstrap.check_rank(rank);
  return parts_->core.peers.gone(rank) != nullptr;
}

void World::progress(std::chrono::microseconds patience) { parts_->core.driver.progress(patience); }
void World::wait_until(const std::function<bool()>& condition) { parts_->core.driver.wait_until(condition); }

Request<> World::start_barrier() { return {parts_->core.collectives.barrier(), detail::read_nothing}; }

World::Started World::broadcast_bytes(Rank root, Bytes data) {
  return parts_->core.collectives.broadcast(root, std::move(data));
}

World::Started World::allgather_bytes(Bytes data) { return parts_->core.collectives.allgather(std::move(data)); }

std::optional<Request<>> World::try_send(Rank to, Tag tag, BytesView data) {
  auto promise = parts_->core.channels.send(to, tag, data);
  if (!promise) return std::nullopt;
  return Request<>(std::move(promise), detail::read_nothing);
}

Request<> World::send(Rank to, Tag tag, BytesView data) {
  library::Core& core = parts_->core;
  // Only a callback can make room in this rank's own queue.
  core.driver.wait_until([&] { return core.channels.has_room(to) || (to == rank() && !core.driver.has_deferred()); });
  if (auto request = try_send(to, tag, data)) return std::move(*request);
  throw usage_error("this rank has filled its queue of messages to itself",
                    "receive some first, or raise runtime_library_send_limit");
}

Request<Receipt> World::receive(Rank from, Tag tag, std::span<char> buffer) {
  return {parts_->core.channels.receive(from, tag, buffer), read_receipt};
}

void World::enroll_work(const std::string& id, detail::Work::Decoder decoder) {
  parts_->core.worker.enroll(id, decoder);
}

World::Started World::execute_work(std::unique_ptr<detail::Work> work, std::uint32_t fragments, Schedule schedule) {
  return parts_->core.execute(std::move(work), fragments, schedule);
}

void World::serve() {
  library::RollCall& roll_call = parts_->core.roll_call;
  const std::uint64_t round = roll_call.enter(false);
  wait_until([&] { return roll_call.is_over(round); });
}

Frameworks& World::frameworks() { return parts_->frameworks; }

}  // namespace muster
