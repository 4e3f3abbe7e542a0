// Starts daemons by logging in to their hosts, many at a time.
#include <array>
#include <muster/plm.hpp>
#include <muster/shell.hpp>

#include "agent.hpp"
#include "command.hpp"

namespace muster::ssh {
namespace {

using enum Parameter::Type;

constexpr Parameter agent_command{.name = "agent",
                                  .type = string,
                                  .default_value = "ssh",
                                  .help = "Command that runs a command on another host, as `AGENT HOST COMMAND`",
                                  .level = 1,
                                  .synonyms = "plm_rsh_agent,orte_rsh_agent",
                                  .check = check_words};
constexpr Parameter agent_arguments{.name = "args",
                                    .type = string,
                                    .default_value = "",
                                    .help = "Further options for the agent",
                                    .level = 2,
                                    .synonyms = "plm_rsh_args",
                                    .check = check_words};
constexpr Parameter no_stdin{.name = "no_stdin",
                             .type = boolean,
                             .default_value = "false",
                             .help = "The agent passes no input on, and may return at once",
                             .level = 2};
constexpr Parameter no_tree_spawn{.name = "no_tree_spawn",
                                  .type = boolean,
                                  .default_value = "false",
                                  .help = "Log in to every host from the head",
                                  .synonyms = "plm_rsh_no_tree_spawn"};
constexpr Parameter concurrent_logins{.name = "num_concurrent",
                                      .type = integer,
                                      .default_value = "128",
                                      .help = "Most logins that a daemon has under way at once",
                                      .minimum = 1,
                                      .synonyms = "plm_rsh_num_concurrent"};
constexpr Parameter retry_period{.name = "retry_period",
                                 .type = duration,
                                 .default_value = "6",
                                 .help = "How long to keep trying a host whose ssh server refuses connections"};
constexpr std::array parameters{agent_command, agent_arguments,   no_stdin,
                                no_tree_spawn, concurrent_logins, retry_period};

constexpr Duration retry_pause = std::chrono::milliseconds(400);

std::vector<std::string> agent_words(const Parameters& values) {
  auto words = split_words(values.string(agent_command));
  if (words.empty()) throw usage_error("plm_ssh_agent is empty", "name a command, such as ssh");
  // Open MPI's form "ssh : rsh" lists alternatives; the first is taken.
  words.erase(std::find(words.begin() + 1, words.end(), ":"), words.end());
  for (auto& word : split_words(values.string(agent_arguments))) words.push_back(std::move(word));
  return words;
}

class Logins final : public Agents {
 public:
  Logins(Context& context, DaemonLaunch launch)
      : context_(context),
        launch_(std::move(launch)),
        agent_(agent_words(context.parameters())),
        logins_(launch_.hosts.size()),
        free_turns_(context.parameters().integer(concurrent_logins)),
        retry_until_(context.loop().now() + context.parameters().duration(retry_period)) {
    start_soon();
  }

  void reported(std::size_t host) override { settle(logins_[host]); }

  std::string abandon(std::size_t host) override {
    Login& login = logins_[host];
    settle(login);
    if (login.agent) {
      login.agent->terminate();
      return login.agent->said();
    }
    if (!login.ended) end_soon(host, {LaunchStep::login, Error("the launch was called off")});
    return login.last_words;
  }

 private:
  struct Login {
    std::unique_ptr<Agent> agent;
    Handle timer;
    std::string last_words;
    bool has_turn = false;
    /// It has reported or was abandoned, and is not to be started again.
    bool settled = false;
    bool ended = false;
  };

  /// One login a turn of the loop, so that the first daemons are answered while the last are being started.
  void start_soon() {
    if (next_ == logins_.size() || free_turns_ == 0) return;
    starting_ = context_.loop().after({}, [this] {
      const std::size_t host = next_++;
      if (!logins_[host].settled) {
        --free_turns_;
        logins_[host].has_turn = true;
        start(host);
      }
      start_soon();
    });
  }

  void start(std::size_t host) {
    auto on_briefed = [this, host](Descriptor from_daemon, Descriptor to_daemon) {
      if (launch_.on_streams) launch_.on_streams(host, std::move(from_daemon), std::move(to_daemon));
    };
    try {
      Command command{login_command(agent_, launch_, host), context_.environment()};
      command.environment.overlay(launch_.prompting);
      context_.log().at(verbosity::choice, "running ", join(command.arguments, " "));
      logins_[host].agent =
          std::make_unique<Agent>(context_, std::move(command), launch_.briefing,
                                  Agent::Handlers{on_briefed, [this, host](const Exit& exit) { exited(host, exit); }});
    } catch (const Error& error) {
      if (error.status() == status::usage) return end_soon(host, {LaunchStep::name, error});
      const char* remedy = error.status() == status::failure
                               ? "raise `ulimit -n` or `ulimit -u` on the host that logs in"
                               : "install ssh, or name another agent with plm_ssh_agent";
      end_soon(host, {LaunchStep::login, Error(concat("cannot run the launch agent: ", error.cause()), remedy)});
    }
  }

  void exited(std::size_t host, const Exit& exit) {
    Login& login = logins_[host];
    // The agent is kept, since a daemon that it has left behind may still say why it cannot start.
    if (launch_.briefing.empty() && exit.code == 0 && exit.signal == 0)
      return end(host, {LaunchStep::detached, Error()});
    login.last_words = login.agent->said();
    login.agent.reset();
    const Diagnosis diagnosis = diagnose(agent_[0], launch_.command.at(0), exit, login.last_words);
    if (diagnosis.worth_retrying && !login.settled && context_.loop().now() < retry_until_) {
      login.timer = context_.loop().after(retry_pause, [this, host] { start(host); });
    } else {
      end(host, diagnosis);
    }
  }

  void end_soon(std::size_t host, const Diagnosis& diagnosis) {
    logins_[host].ended = true;
    logins_[host].timer = context_.loop().after({}, [this, host, diagnosis] { end(host, diagnosis); });
  }

  void end(std::size_t host, const Diagnosis& diagnosis) {
    logins_[host].ended = true;
    settle(logins_[host]);
    launch_.on_ended(host, diagnosis.step, diagnosis.why);
  }

  void settle(Login& login) {
    login.settled = true;
    if (std::exchange(login.has_turn, false) && free_turns_++ == 0) start_soon();
  }

  Context& context_;
  DaemonLaunch launch_;
  std::vector<std::string> agent_;
  std::vector<Login> logins_;
  std::size_t next_ = 0;
  std::int64_t free_turns_;
  Duration retry_until_;
  Handle starting_;
};

class Ssh final : public StreamlessPlm {
 public:
  explicit Ssh(Context& context) : context_(context) {}

  bool launches_trees() const override { return !context_.parameters().boolean(no_tree_spawn); }
  bool briefs_by_file() const override { return context_.parameters().boolean(no_stdin); }

  std::unique_ptr<Agents> launch(DaemonLaunch launch) override {
    return std::make_unique<Logins>(context_, std::move(launch));
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::ssh

MUSTER_COMPONENT(plm, ssh, muster::ssh::Ssh, .priority = 10, .summary = "starts daemons through ssh or another agent",
                 .parameters = muster::ssh::parameters);
