// `muster start`.
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/dvm/discovery_socket.hpp"
#include "runtime/cli/dvm/key_file.hpp"
#include "runtime/cli/dvm/standing_head.hpp"
#include "runtime/cli/session/session.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/link/switchboard.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

using namespace protocol::client;

/// Follows a new DVM until it is ready, or with --foreground until it has stopped. A DVM that fails to get ready is
/// stopped before the failure is reported.
class DvmStartup {
 public:
  DvmStartup(Session& session, const CommandLine& line, std::string name)
      : session_(session), line_(line), name_(std::move(name)) {}

  int follow(Loop& loop) {
    session_.send(AwaitHosts{.joined = line_.joining.workers, .min_hosts = line_.min_hosts});
    if (line_.timeout > Duration::zero()) time_limit_ = loop.after(line_.timeout, [this] { give_up(lateness()); });
    return session_.run({.on_event = [this](const Event& event) { take(event); },
                         .on_interrupt = [this](const Error& why) { give_up(why); },
                         .on_closed = [this] { conclude(); },
                         .on_fatal = [this](const Error& why) { give_up(why); }});
  }

 private:
  void take(const Event& event) {
    const auto* finished = std::get_if<Finished>(&event);
    if (finished == nullptr) return;
    if (finished->failure) return give_up(*finished->failure);
    if (failure_) return;
    ready_ = true;
    time_limit_.reset();
    if (line_.foreground || ::isatty(STDERR_FILENO) == 1)
      session_.presenter().screen().lines(protocol::Stream::error, concat("muster: DVM ", name_, " is ready\n"));
    if (!line_.foreground) session_.end(0);
  }

  Error lateness() const {
    return Error(concat("DVM ", name_, " was not ready within ", wording::seconds(line_.timeout)),
                 "see that its workers run `muster join` with the same key file, port and group", status::timeout);
  }

  void give_up(const Error& why) {
    if (!failure_) failure_ = why;
    session_.require_answers(*failure_);
    session_.send(Stop{});
  }

  void conclude() {
    if (failure_) return session_.fail(*failure_);
    if (ready_) return session_.end(0);
    session_.fail(Error(concat("DVM ", name_, " has ended before it was ready")));
  }

  Session& session_;
  const CommandLine& line_;
  std::string name_;
  Handle time_limit_;
  std::optional<Error> failure_;
  bool ready_ = false;
};

/// Whether a search path or a parameter, such as the launch agent, may hold a path relative to the working directory.
bool depends_on_directory(mca::Registry& registry) {
  const auto is_relative = [](const std::string& path) { return !path.starts_with('/'); };
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    if (std::ranges::any_of(split(registry.services().environment.get(name).value_or(""), ':'), is_relative))
      return true;
  }
  for (mca::Setting setting : registry.settings().all()) {
    std::ranges::replace_if(
        setting.value, [](char letter) { return std::string_view("=\"'").find(letter) != std::string_view::npos; },
        ' ');
    for (const std::string& word : split(setting.value, ' ')) {
      if (is_relative(word) && (word.find("./") != std::string::npos || ::access(word.c_str(), F_OK) == 0)) return true;
    }
  }
  return false;
}

}  // namespace

int start_dvm(daemon::System& system, const CommandLine& line) {
  mca::Registry& registry = system.registry();
  const bool admits_joiners = !line.joining.key_file.empty();
  const bool only_workers = admits_joiners && !line.programs.front().names_hosts();
  auto hosts = only_workers ? std::vector<Host>() : hosts_for(registry, line);

  DvmDirectory directory(registry);
  const std::string name = directory.name_for(line.dvm);
  Session session(system, {.shows_log = !line.foreground});
  StandingHead plan{directory, name, session.setup_for(std::move(hosts)), {}, line.foreground};
  plan.setup.standing = true;
  plan.setup.min_hosts = line.min_hosts;
  if (admits_joiners) {
    plan.discovery_socket = open_discovery_socket(line.joining);
    make_key_file(line.joining.key_file, registry.services().random(link::key_size));
    plan.setup.key = read_key_file(line.joining.key_file);
    plan.setup.admits_joiners = true;
  }
  // A DVM must not keep a file system busy for days. Its jobs have directories of their own.
  if (!depends_on_directory(registry) && ::chdir("/") != 0) throw os_error("cannot enter /");
  session.hold_signals();
  session.connect(start_standing_head(registry, std::move(plan)));
  return DvmStartup(session, line, name).follow(system.loop());
}

}  // namespace muster::cli
