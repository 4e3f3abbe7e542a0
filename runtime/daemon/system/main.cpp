#include "runtime/daemon/system/main.hpp"

#include <sys/prctl.h>

#include <charconv>
#include <csignal>

#include "framework/mca/guard.hpp"
#include "framework/os/lineage.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/daemon/system/keeper.hpp"
#include "runtime/daemon/system/system.hpp"
#include "runtime/daemon/worker.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

namespace {

struct Errand {
  mca::Settings settings;
  Bytes key;
  link::Contact contact;
  protocol::DaemonId parent = protocol::head_id;
  protocol::Greeting::Purpose purpose;
};

int complain(const Error& error, const char* prefix) {
  const auto line = concat(prefix, error.what(), error.remedy().empty() ? "" : "; ", error.remedy(), '\n');
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
  return error.status();
}

std::optional<Error> work(Errand errand, const Scratch& scratch, const Descriptor& keeper) {
  System system(std::move(errand.settings), mca::Search::wary);
  EventLoop& loop = system.loop();
  mca::Registry& registry = system.registry();
  Machine& machine = system.become_daemon(scratch);
  registry.check_own_files(parameter::all);
  std::optional<Error> outcome;
  Worker worker(registry, machine, errand.key, [&](std::optional<Error> why) {
    outcome = std::move(why);
    loop.stop();
  });

  for (const std::string& folder : registry.catalog().silent_folders())
    registry.log("runtime").warn("host ", registry.services().host_name, ": ", in_quotes(folder),
                                 " does not answer; going on without its components");

  Handle keeper_watch = loop.when_readable(keeper.get(), [&] {
    keeper_watch.reset();
    worker.leave(Error("the daemon's parent process has died"));
  });
  std::vector<Handle> signal_watches;
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGQUIT}) {
    signal_watches.push_back(loop.when_signalled(number, [&worker, number] {
      worker.leave(Error(concat("the daemon got ", wording::signal(number)), {}, status::signalled + number));
    }));
  }
  // Half the time that the parent allows, so that it hears the reason and not only silence.
  worker.connect(errand.contact, errand.parent, errand.purpose,
                 registry.parameters().duration(parameter::launch_timeout) / 2);
  loop.run();
  return outcome;
}

/// `prefix` starts its last words, which a launcher quotes and a user reads as they are.
int run(Errand errand, const char* prefix) {
  const Environment environment = current_environment();
  const Scratch scratch = Scratch::choose(environment);
  const Duration patience = mca::ScopedParameters(errand.settings, environment, "").duration(parameter::host_timeout);
  return run_under_keeper(scratch, patience, [&](const Descriptor& keeper) {
    std::optional<Error> outcome;
    if (auto failure = mca::guard({}, [&] { outcome = work(std::move(errand), scratch, keeper); })) outcome = failure;
    return outcome ? complain(*outcome, prefix) : 0;
  });
}

Bytes read_input(std::size_t size) {
  Bytes bytes(size, '\0');
  for (std::size_t got = 0; got < size;) {
    const auto count = ::read(STDIN_FILENO, &bytes[got], size - got);
    if (count > 0) {
      got += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      throw usage_error("the daemon got no briefing on its standard input",
                        "the launch agent must pass its input on: use no `ssh -n`, and no login script that reads");
    }
  }
  return bytes;
}

protocol::Claim claim_of(const std::string& who, std::uint32_t launch) {
  constexpr std::string_view by_variable = "env:";
  if (who.starts_with(by_variable))
    return {launch, current_environment().get(who.substr(by_variable.size())).value_or("")};
  std::uint32_t index = 0;
  if (std::from_chars(who.data(), who.data() + who.size(), index).ec != std::errc()) {
    throw usage_error("`muster daemon` is started by Muster itself", "to start daemons by hand, use `muster join`");
  }
  return {launch, index};
}

/// A joiner asks for them first, so that its daemon starts as a launched one does, with all parameters in place.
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
  auto on_closed = [](const Error& why) { throw why.at("while asking the head for its parameters"); };
  const Handle dial =
      switchboard.dial(head, protocol::head_id, protocol::write(protocol::Greeting{protocol::AskSettings{}}), limit,
                       [&](Result<std::unique_ptr<link::Link>> result) {
                         link = std::move(result.value());
                         link->start({.on_message = on_message, .on_closed = on_closed});
                       });
  const Handle deadline = loop.after(2 * limit, [&] { on_closed(Error("it does not answer")); });
  loop.run();
  return settings;
}

/// An agent that runs this program directly must leave it as free as ssh would: it cleans up after itself, and it may
/// outlive the daemon that launched it.
void leave_the_agent() {
  setsid();
  prctl(PR_SET_PDEATHSIG, 0);
  lineage::break_away();
}

}  // namespace

int run_launched(const std::string& who) {
  try {
    auto briefing = protocol::read_briefing(read_input);
    briefing.contact.push_back(link::tunnel_on(STDIN_FILENO, STDOUT_FILENO));
    leave_the_agent();
    return run({mca::Settings::received(briefing.settings, Installation::of_this_program()), std::move(briefing.key),
                std::move(briefing.contact), briefing.parent, claim_of(who, briefing.launch)},
               "");
  } catch (const Error& error) {
    return complain(error, "");
  }
}

int run_joined(System& system, const Bytes& key, const link::Contact& head, const Host& host) {
  mca::Settings settings = system.registry().settings();
  for (auto& setting : settings_of_dvm(system, key, head)) settings.add(std::move(setting));
  const protocol::Join join{host, random_bytes(link::nonce_size)};
  return run({std::move(settings), key, head, protocol::head_id, join}, "muster: ");
}

}  // namespace muster::daemon
