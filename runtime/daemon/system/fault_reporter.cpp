#include "runtime/daemon/system/fault_reporter.hpp"

#include "runtime/link/death_watch.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::daemon {

namespace {

class FaultReporter {
 public:
  FaultReporter(System& system, const Bytes& key, link::Contact head, const protocol::PluginFault& fault)
      : registry_(system.registry()),
        loop_(system.loop()),
        switchboard_(registry_, key, {}),
        head_(std::move(head)),
        fault_(fault) {
    dial();
  }

 private:
  void dial() {
    link_.reset();
    // The same plugin may have blocked the head, which is then killed without ever answering.
    death_watch_ = std::make_unique<link::DeathWatch>(registry_, head_, Error(), [this] { loop_.stop(); });
    attempt_ = switchboard_.dial(head_, protocol::head_id, protocol::write(protocol::Greeting{fault_}),
                                 registry_.parameters().duration(parameter::host_timeout),
                                 std::bind_front(&FaultReporter::dialled, this));
  }

  void dialled(Result<std::unique_ptr<link::Link>> result) {
    if (!result.ok()) return try_again();
    death_watch_.reset();
    link_ = std::move(result.value());
    link_->start({.on_message = [this](BytesView /*header*/, const Buffer& /*payload*/) { loop_.stop(); },
                  .on_closed = [this](const Error& /*why*/) { try_again(); }});
  }

  /// The network may have closed the link, or a head that holds too many reports.
  void try_again() {
    if (fault_.is_fatal) return loop_.stop();
    pause_ = loop_.after(std::exchange(next_pause_, 2 * next_pause_), [this] { dial(); });
  }

  mca::Registry& registry_;
  EventLoop& loop_;
  link::Switchboard switchboard_;
  link::Contact head_;
  const protocol::PluginFault& fault_;
  Duration next_pause_ = std::chrono::milliseconds(250);
  std::unique_ptr<link::Link> link_;
  Handle death_watch_;
  Handle attempt_;
  Handle pause_;
};

}  // namespace

void report_fault(const WorkerSetup& setup, HeadAddress to, const protocol::PluginFault& fault,
                  std::string_view broken_transport) {
  std::erase_if(to.head, [&](const link::Address& address) { return address.transport == broken_transport; });
  mca::Settings settings = setup.settings;
  if (!broken_transport.empty())
    settings.add({Transport::framework, concat('^', broken_transport), mca::Source::override_file});
  System system(std::move(settings), mca::SearchPolicy::with_deadline);
  FaultReporter reporter(system, setup.key, link::fallback_of(to.head), fault);
  system.loop().run();
}

}  // namespace muster::daemon
