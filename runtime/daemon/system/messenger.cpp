#include "runtime/daemon/system/messenger.hpp"

#include "runtime/link/death_watch.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::daemon {

void carry_blame(const Errand& errand, ReturnAddress to, const protocol::Blame& blame,
                 std::string_view broken_transport) {
  const auto is_broken = [&](const link::Address& address) { return address.transport == broken_transport; };
  std::erase_if(to.head, is_broken);
  std::erase_if(to.launcher, is_broken);
  mca::Settings settings = errand.settings;
  if (!broken_transport.empty())
    settings.add({Transport::framework, concat('^', broken_transport), mca::Source::override_file});
  System system(std::move(settings), mca::Search::wary);
  mca::Registry& registry = system.registry();
  EventLoop& loop = system.loop();

  // The same plugin may have blocked the head, which is then killed without ever answering.
  Handle death_watch;
  if (!to.launcher.empty())
    death_watch = std::make_unique<link::DeathWatch>(registry, to.launcher, Error(), [&] { loop.stop(); });

  link::Switchboard switchboard(registry, errand.key, {});
  std::unique_ptr<link::Link> link;
  auto on_dialled = [&](Result<std::unique_ptr<link::Link>> result) {
    if (!result.ok()) {
      if (blame.is_fatal) loop.stop();
      return;
    }
    death_watch.reset();
    link = std::move(result.value());
    link->start({.on_message = [](BytesView /*header*/, const Buffer& /*payload*/) {},
                 .on_closed = [&](const Error& /*why*/) { loop.stop(); }});
  };
  const Handle dial =
      switchboard.dial(link::plainest_of(to.head), protocol::head_id, protocol::write(protocol::Greeting{blame}),
                       registry.parameters().duration(parameter::host_timeout), on_dialled);
  loop.run();
}

}  // namespace muster::daemon
