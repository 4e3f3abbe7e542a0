#include "runtime/daemon/system/main.hpp"

#include <csignal>

#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/daemon/system/fault_reporter.hpp"
#include "runtime/daemon/system/keeper.hpp"
#include "runtime/daemon/system/system.hpp"
#include "runtime/daemon/worker.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

namespace {

/// An exception from a plugin's callback leaves the daemon's own state sound. So the loop runs again, for the daemon to
/// say why it leaves and to end its jobs.
void serve(EventLoop& loop, Worker& worker) {
  try {
    loop.run();
  } catch (const mca::Escape& escape) {
    worker.fail(escape);
    if (mca::guard({}, [&] { loop.run(); })) throw;
  }
}

std::optional<Error> run_worker(WorkerSetup setup, const Scratch& scratch, const Descriptor& keeper,
                                mca::CallRecord& record) {
  System system(std::move(setup.settings), mca::SearchPolicy::with_deadline);
  EventLoop& loop = system.loop();
  mca::Registry& registry = system.registry();
  registry.services().exported = std::move(setup.exported);
  Machine& machine = system.become_daemon(scratch);
  registry.check_own_files(parameter::all);
  std::optional<Error> outcome;
  Worker worker(registry, machine, setup.key, [&](std::optional<Error> why) {
    outcome = std::move(why);
    loop.stop();
  });
  worker.on_welcome = [&](const protocol::Welcome& welcome, const link::Contact& sender) {
    if (link::is_tunnel(sender.front().transport)) return;
    // The address that is known to work goes first.
    link::Contact head = setup.launcher == protocol::head_id ? sender : link::Contact();
    head.insert(head.end(), welcome.identity.head.begin(), welcome.identity.head.end());
    record.return_address.assign({encode(HeadAddress{welcome.id, head})});
  };

  for (const std::string& folder : registry.catalog().silent_folders())
    registry.log("runtime").warn("host ", registry.services().host_name, ": ", in_quotes(folder),
                                 " does not answer; going on without its components");
  registry.catalog().warn_of_unusable(registry.log("runtime"));

  Handle keeper_watch = loop.when_readable(keeper.get(), [&] {
    keeper_watch.reset();
    worker.leave(Error("the daemon's parent process has died"));
  });
  std::vector<Handle> signal_watches;
  for (const int number : signals_to_leave()) {
    signal_watches.push_back(loop.when_signalled(number, [&worker, number] {
      worker.leave(Error(concat("the daemon got ", wording::signal(number)), {}, status::signalled + number));
    }));
  }
  // Half the time that the launcher allows, so that it hears the reason and not only silence.
  worker.connect(setup.contact, setup.launcher, setup.purpose,
                 registry.parameters().duration(parameter::launch_timeout) / 2);
  serve(loop, worker);
  // The plugins may be slow to close, and the keeper need not report that to the head.
  record.return_address.assign({});
  return outcome;
}

/// A joining worker first asks the head for its settings, so that its daemon starts as a launched one does, with all
/// parameters in place.
std::vector<mca::Setting> settings_of_dvm(System& system, const Bytes& key, const link::Contact& head) {
  EventLoop& loop = system.loop();
  const Duration limit = system.registry().parameters().duration(parameter::launch_timeout) / 2;
  link::Switchboard switchboard(system.registry(), key, {});
  std::unique_ptr<link::Link> link;
  std::vector<mca::Setting> settings;
  auto on_message = [&](BytesView answer, const Buffer& /*payload*/) {
    settings = decode<std::vector<mca::Setting>>(answer);
    link.reset();
    loop.stop();
  };
  // The error is thrown from a timer: thrown inside a transport's callback, it would be blamed on the transport.
  Handle failing;
  auto fail = [&](const Error& why) { failing = loop.after({}, [why] { throw why; }); };
  auto on_closed = [&](const Error& why) { fail(why.at("while asking the head for its parameters")); };
  const Handle dial =
      switchboard.dial(head, protocol::head_id, protocol::write(protocol::Greeting{protocol::AskSettings{}}), limit,
                       [&](Result<std::unique_ptr<link::Link>> result) {
                         if (!result.ok()) return fail(result.error());
                         link = std::move(result.value());
                         link->start({.on_message = on_message, .on_closed = on_closed});
                       });
  const Handle deadline = loop.after(2 * limit, [&] { on_closed(Error("it does not answer")); });
  loop.run();
  return settings;
}

}  // namespace

int print_failure(const Error& error, const char* prefix) {
  print_to_error(concat(prefix, error.what(), error.remedy().empty() ? "" : "; ", error.remedy()));
  return error.status();
}

int run_daemon(WorkerSetup setup, const char* prefix) {
  const Environment environment = current_environment();
  const Scratch scratch = Scratch::choose(environment);
  const Duration patience = mca::ScopedParameters(setup.settings, environment, "").duration(parameter::host_timeout);
  mca::CallRecord& record = mca::CallRecord::shared();
  // Before the welcome, or with no network to the head, the launcher quotes what the agent has said.
  auto on_stall = [&](const std::optional<Error>& stall) {
    if (record.return_address.view().empty())
      print_failure(stall.value_or(Error("that component has returned")), prefix);
  };
  auto report = [&](const Error& why, bool is_fatal) {
    const auto to = decode<HeadAddress>(record.return_address.view());
    const auto [framework, name] = record.running();
    report_fault(setup, to, {to.id, why, is_fatal}, framework == Transport::framework ? name : "");
  };
  const int exit_status =
      run_under_keeper(scratch, {patience, record, on_stall, report}, [&](const Descriptor& keeper) {
        std::optional<Error> outcome;
        if (auto failure = mca::guard({}, [&] { outcome = run_worker(std::move(setup), scratch, keeper, record); }))
          outcome = failure;
        return outcome ? print_failure(*outcome, prefix) : 0;
      });
  const auto last_words = record.last_words();
  return last_words ? print_failure(*last_words, prefix) : exit_status;
}

int run_joined(System& system, const Bytes& key, const link::Contact& head, const Host& host) {
  mca::Settings settings = system.registry().settings();
  for (auto& setting : settings_of_dvm(system, key, head)) settings.add(std::move(setting));
  const protocol::Join join{host, random_bytes(link::nonce_size)};
  return run_daemon({std::move(settings), key, head, protocol::head_id, join}, "muster: ");
}

}  // namespace muster::daemon
