// Starts daemons by logging in to their hosts, many at a time.
#include <array>
#include <muster/plm.hpp>
#include <muster/shell.hpp>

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
constexpr Parameter persist{.name = "persist",
                            .type = duration,
                            .default_value = "0",
                            .help = "How long ssh keeps a login open for later launches; 0 keeps none",
                            .level = 2};
// The schedulers' components step back for all but the last, by name: see framework/toolbox/launch/scheduler_plm.cpp.
constexpr std::array parameters{agent_command,     agent_arguments, no_stdin, no_tree_spawn,
                                concurrent_logins, retry_period,    persist};

std::vector<std::string> agent_words(const Parameters& values) {
  auto words = split_words(values.string(agent_command));
  if (words.empty()) throw usage_error("plm_ssh_agent is empty", "name a command, such as ssh");
  // Open MPI's form "ssh : rsh" lists alternatives; the first is taken.
  words.erase(std::find(words.begin() + 1, words.end(), ":"), words.end());
  for (auto& word : split_words(values.string(agent_arguments))) words.push_back(std::move(word));
  keep_logins(words, values.duration(persist));
  return words;
}

class Ssh final : public StreamlessPlm {
 public:
  explicit Ssh(Context& context) : context_(context) {}

  bool launches_trees() const override { return !context_.parameters().boolean(no_tree_spawn); }
  bool briefs_by_file() const override { return context_.parameters().boolean(no_stdin); }

  std::unique_ptr<Agents> launch(DaemonLaunch launch) override {
    const auto agent = agent_words(context_.parameters());
    auto command = [this, agent](const DaemonLaunch& request, std::size_t host) {
      Command login{login_command(agent, request, host), context_.environment()};
      login.environment.overlay(request.prompting);
      return login;
    };
    return launch::start_logins(context_, std::move(launch),
                                {.command = command,
                                 .diagnose = std::bind_front(diagnose, agent[0]),
                                 .if_missing = "install ssh, or name another agent with plm_ssh_agent",
                                 .concurrent = context_.parameters().integer(concurrent_logins),
                                 .retry_period = context_.parameters().duration(retry_period)});
  }

 private:
  Context& context_;
};

}  // namespace
}  // namespace muster::ssh

MUSTER_COMPONENT(plm, ssh, muster::ssh::Ssh, .priority = 10, .summary = "starts daemons through ssh or another agent",
                 .parameters = muster::ssh::parameters);
