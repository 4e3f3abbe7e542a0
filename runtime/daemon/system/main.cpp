#include "runtime/daemon/system/main.hpp"

#include <sys/prctl.h>

#include <charconv>
#include <csignal>

#include "framework/os/lineage.hpp"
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
  protocol::Greeting greeting;
};

int complain(const Error& error, const char* prefix) {
  const auto line = concat(prefix, error.what(), error.remedy().empty() ? "" : "; ", error.remedy(), '\n');
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
  return error.status();
}

std::optional<Error> work(Errand errand, const Scratch& scratch, const Descriptor& keeper) {
  System system(std::move(errand.settings));
  EventLoop& loop = system.loop();
  mca::Registry& registry = system.registry();
  std::optional<Error> outcome;
  Worker worker(registry, system.become_daemon(scratch), errand.key, [&](std::optional<Error> why) {
    outcome = std::move(why);
    loop.stop();
  });
  worker.on_settings = [&](const std::vector<mca::Setting>& settings) { registry.adopt(settings); };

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
  worker.connect(errand.contact, errand.parent, errand.greeting,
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
    try {
      const auto failure = work(std::move(errand), scratch, keeper);
      return failure ? complain(*failure, prefix) : 0;
    } catch (const Error& error) {
      return complain(error, prefix);
    }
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
    briefing.contact.push_back({"pipe", concat(STDIN_FILENO, ',', STDOUT_FILENO)});
    leave_the_agent();
    return run({mca::Settings::received(briefing.settings, Installation::of_this_program()), std::move(briefing.key),
                std::move(briefing.contact), briefing.parent, claim_of(who, briefing.launch)},
               "");
  } catch (const Error& error) {
    return complain(error, "");
  }
}

int run_joined(const mca::Settings& settings, const Bytes& key, const link::Contact& head, const Host& host) {
  return run({settings, key, head, protocol::head_id, protocol::Join{host}}, "muster: ");
}

}  // namespace muster::daemon
