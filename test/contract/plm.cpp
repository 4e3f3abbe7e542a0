// What a daemon relies on in every plm component. Shell scripts play the daemons. They run on the hosts of the
// scheduler's allocation if there is one, which must see the working directory, and else on this host, where a
// stand-in takes the place of `ssh`.
#include <climits>
#include <muster/plm.hpp>

#include "framework/toolbox/text_file.hpp"
#include "test/contract/subject.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::contract {
namespace {

constexpr std::string_view ssh_stand_in = R"(#!/bin/sh
while [ "${1#-}" != "$1" ]; do case $1 in -[bcEeFiJlmop]) shift ;; esac; shift; done
shift
exec sh -c "$*"
)";

/// Leaves in $me the host's index or its name, whichever the last word gives.
constexpr std::string_view learn_identity = R"(case $2 in env:*) me=$(printenv "${2#env:}") ;; *) me=$2 ;; esac; )";

std::string current_folder() {
  std::array<char, PATH_MAX> path{};
  CHECK(::getcwd(path.data(), path.size()) != nullptr);
  return path.data();
}

bool briefs_by_file(const Plm& plm) {
  const auto* streamless = plm.extension<StreamlessPlm>();
  return streamless != nullptr && streamless->briefs_by_file();
}

struct Ending {
  bool is_detached = false;
  Error why;
};

/// One launch of a script, which finds a folder for its results in $0 and an awkward word in $1.
class ScriptLaunch {
 public:
  static constexpr const char* awkward_word = "a 'b' \"c\" $d;*";

  explicit ScriptLaunch(const std::string& script, Bytes briefing = "key\n") : folder_(current_folder()) {
    auto& environment = plm.services.environment;
    folder_.write("ssh", ssh_stand_in, 0700);
    environment.set("PATH", concat(folder_.path(), ':', environment.get("PATH").value_or("")));
    hosts = plm.registry.select<Ras>().component->allocate({{"localhost"}, {"127.0.0.1"}});
    endings.resize(hosts.size());

    DaemonLaunch launch{hosts, {"/bin/sh", "-c", concat(learn_identity, script), folder_.path(), awkward_word}};
    if (!briefs_by_file(*plm)) launch.briefing = std::move(briefing);
    launch.on_streams = [this](std::size_t /*host*/, Descriptor from_daemon, Descriptor to_daemon) {
      streams_.push_back(std::move(from_daemon));
      streams_.push_back(std::move(to_daemon));
    };
    launch.on_ended = [this](std::size_t host, LaunchStep step, const Error& why) {
      CHECK_RULE("on_ended is called once for each host.", host < endings.size() && !endings[host]);
      endings[host] = {step == LaunchStep::detached, why};
    };
    agents = plm->launch(std::move(launch));
    CHECK_RULE("launch() returns Agents, and does not call on_ended itself.",
               agents != nullptr && count_endings() == 0);
  }

  std::size_t count_endings() const { return std::ranges::count(endings, true, &std::optional<Ending>::has_value); }

  void await_one_ending_each() {
    plm.run_until([this] { return count_endings() == hosts.size(); });
  }

  /// The file "$0/$me.KIND" of a host, or an empty path.
  std::string result(std::size_t host, std::string_view kind) const {
    for (const auto& identity : {concat(host), hosts[host].name}) {
      auto path = concat(folder_.path(), '/', identity, '.', kind);
      if (::access(path.c_str(), F_OK) == 0) return path;
    }
    return {};
  }

  void pause(Duration time) {
    bool is_over = false;
    const Handle timer = plm.loop().after(time, [&is_over] { is_over = true; });
    plm.run_until([&is_over] { return is_over; });
  }

  /// Until every script has made its file of that kind.
  void await_results(std::string_view kind) {
    constexpr Duration glance = std::chrono::milliseconds(5);
    const Duration deadline = plm.loop().now() + std::chrono::seconds(60);
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      for (; result(host, kind).empty(); pause(glance)) {
        const auto& ending = endings[host];
        if (plm.loop().now() < deadline) continue;
        throw test::Failure{
            concat("the command did not run on ", hosts[host].name, ending ? concat(": ", ending->why.what()) : "")};
      }
    }
  }

 private:
  test::TemporaryFolder folder_;
  std::vector<Descriptor> streams_;

 public:
  Subject<Plm> plm;
  std::vector<Host> hosts;
  std::vector<std::optional<Ending>> endings;
  std::unique_ptr<Agents> agents;
};

/// It ends with the test's folder, since no agent may be left to end it.
constexpr const char* waiting_daemon = R"(: >"$0/$me.started"; while [ -d "$0" ]; do sleep 0.1; done)";

TEST(plm_runs_the_command_unchanged_and_tells_each_host_who_it_is,
     "Each host runs the command's words unchanged, and one more that tells it who it is; on_ended follows.") {
  ScriptLaunch launch(R"(printf %s "$1" >"$0/$me.word"; : >"$0/$me.done")");
  launch.await_results("done");
  launch.await_one_ending_each();
  for (std::size_t host = 0; host < launch.hosts.size(); ++host)
    CHECK_EQUAL(read_file(launch.result(host, "word"), "result"), ScriptLaunch::awkward_word);
}

TEST(plm_delivers_a_briefing_that_is_larger_than_a_pipe,
     "Unless it travels by file, the whole briefing reaches each daemon, even if it is larger than a pipe.") {
  if (briefs_by_file(*Subject<Plm>())) return;
  Bytes briefing;
  while (briefing.size() < 200'000) briefing += static_cast<char>(briefing.size() % 251);
  ScriptLaunch launch(concat("head -c ", briefing.size(), R"( >"$0/$me.briefing"; : >"$0/$me.done")"), briefing);
  launch.await_results("done");
  launch.await_one_ending_each();
  for (std::size_t host = 0; host < launch.hosts.size(); ++host)
    CHECK(read_file(launch.result(host, "briefing"), "result") == briefing);
}

TEST(plm_gives_a_cause_for_a_daemon_that_fails,
     "For a daemon that fails, on_ended gives a cause, unless the agent had detached.") {
  ScriptLaunch launch(R"(: >"$0/$me.started"; echo out of luck >&2; exit 3)");
  launch.await_results("started");
  launch.await_one_ending_each();
  for (const auto& ending : launch.endings) CHECK(ending && (ending->is_detached || !ending->why.cause().empty()));
}

TEST(plm_ends_the_agents_of_abandoned_hosts, "abandon() leads to on_ended, but does not call it itself.") {
  ScriptLaunch launch(waiting_daemon);
  launch.await_results("started");
  for (const auto& ending : launch.endings)
    CHECK_RULE("While a daemon runs, on_ended comes only with LaunchStep::detached.", !ending || ending->is_detached);
  const std::size_t detached = launch.count_endings();
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->abandon(host);
  CHECK_EQUAL(launch.count_endings(), detached);
  launch.await_one_ending_each();
}

TEST(plm_ends_hosts_that_are_abandoned_at_once,
     "A host may be abandoned as soon as launch() has returned, and on_ended still follows.") {
  ScriptLaunch launch(waiting_daemon);
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->abandon(host);
  launch.await_one_ending_each();
}

TEST(plm_says_no_more_once_the_launch_is_dropped, "Once the Agents are dropped, on_ended is not called.") {
  ScriptLaunch launch(waiting_daemon);
  launch.await_results("started");
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->reported(host);
  const std::size_t before = launch.count_endings();
  launch.agents.reset();
  launch.pause(std::chrono::milliseconds(50));
  CHECK_EQUAL(launch.count_endings(), before);
}

}  // namespace
}  // namespace muster::contract
