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
    launch.briefing = std::move(briefing);
    launch.on_streams = [this](std::size_t /*host*/, Descriptor from_daemon, Descriptor to_daemon) {
      streams_.push_back(std::move(from_daemon));
      streams_.push_back(std::move(to_daemon));
    };
    launch.on_ended = [this](std::size_t host, LaunchStep, const Error& why) { endings.at(host).push_back(why); };
    agents = plm->launch(std::move(launch));
    CHECK(agents != nullptr);
    CHECK(none_has_ended());
  }

  bool none_has_ended() const { return std::ranges::all_of(endings, &std::vector<Error>::empty); }

  void await_one_ending_each() {
    plm.run_until([this] { return std::ranges::none_of(endings, &std::vector<Error>::empty); });
    for (const auto& ending : endings) CHECK_EQUAL(ending.size(), 1U);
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
      for (; result(host, kind).empty(); pause(glance)) CHECK(plm.loop().now() < deadline);
    }
  }

 private:
  test::TemporaryFolder folder_;
  std::vector<Descriptor> streams_;

 public:
  Subject<Plm> plm;
  std::vector<Host> hosts;
  std::vector<std::vector<Error>> endings;
  std::unique_ptr<Agents> agents;
};

constexpr const char* waiting_daemon = R"(: >"$0/$me.started"; exec sleep 100)";

TEST(plm_runs_the_command_unchanged_and_tells_each_host_who_it_is) {
  ScriptLaunch launch(R"(printf %s "$1" >"$0/$me.word")");
  launch.await_one_ending_each();
  for (std::size_t host = 0; host < launch.hosts.size(); ++host)
    CHECK_EQUAL(read_file(launch.result(host, "word"), "result"), ScriptLaunch::awkward_word);
}

TEST(plm_delivers_a_briefing_that_is_larger_than_a_pipe) {
  Bytes briefing;
  while (briefing.size() < 200'000) briefing += static_cast<char>(briefing.size() % 251);
  ScriptLaunch launch(concat("head -c ", briefing.size(), R"( >"$0/$me.briefing")"), briefing);
  launch.await_one_ending_each();
  for (std::size_t host = 0; host < launch.hosts.size(); ++host)
    CHECK(read_file(launch.result(host, "briefing"), "result") == briefing);
}

TEST(plm_gives_a_cause_for_a_daemon_that_fails) {
  ScriptLaunch launch("echo out of luck >&2; exit 3");
  launch.await_one_ending_each();
  for (const auto& ending : launch.endings) CHECK(!ending[0].cause().empty());
}

TEST(plm_ends_the_agents_of_abandoned_hosts) {
  ScriptLaunch launch(waiting_daemon);
  launch.await_results("started");
  CHECK(launch.none_has_ended());
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->abandon(host);
  CHECK(launch.none_has_ended());
  launch.await_one_ending_each();
}

TEST(plm_ends_hosts_that_are_abandoned_at_once) {
  ScriptLaunch launch(waiting_daemon);
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->abandon(host);
  launch.await_one_ending_each();
}

TEST(plm_says_no_more_once_the_launch_is_dropped) {
  ScriptLaunch launch(waiting_daemon);
  launch.await_results("started");
  for (std::size_t host = 0; host < launch.hosts.size(); ++host) launch.agents->reported(host);
  launch.agents.reset();
  launch.pause(std::chrono::milliseconds(50));
  CHECK(launch.none_has_ended());
}

}  // namespace
}  // namespace muster::contract
