#include "command.hpp"

#include <algorithm>
#include <cctype>
#include <muster/shell.hpp>

#include "framework/toolbox/host_pattern.hpp"

namespace muster::ssh {

namespace {

constexpr int ssh_failure = 255;
constexpr std::string_view name_punctuation = "._-:%@+";

bool consists_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || marks.find(letter) != std::string_view::npos;
  });
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

}  // namespace

std::vector<std::string> login_command(std::vector<std::string> agent, const DaemonLaunch& launch, std::size_t host) {
  const Host& target = launch.hosts[host];
  // Another agent need know no more than `AGENT HOST COMMAND`. These come last, since ssh keeps an option's first
  // value.
  if (agent[0] == "ssh" || agent[0].ends_with("/ssh")) {
    agent.insert(agent.end(), {"-x", "-T"});
    if (launch.prompting.entries.empty()) agent.insert(agent.end(), {"-o", "BatchMode=yes"});
  }
  if (!target.user.empty()) {
    check_name(target.user, "user", name_punctuation);
    agent.insert(agent.end(), {"-l", target.user});
  }
  if (target.port != 0) agent.insert(agent.end(), {"-p", concat(target.port)});
  check_name(target.name, "host", name_punctuation);
  agent.push_back(target.name);

  std::vector<std::string> remote;
  remote.reserve(launch.command.size() + 1);
  for (const auto& word : launch.command) remote.push_back(consists_of(word, "/._-+:") ? word : shell_word(word));
  remote.push_back(concat(host));
  // Of the agents without input, pbs_tmrsh runs no shell; the others join the words as ssh does.
  if (!launch.briefing.empty()) remote = {concat("exec ", join(remote, " "))};
  agent.insert(agent.end(), remote.begin(), remote.end());
  return agent;
}

Diagnosis diagnose(const std::string& agent, const std::string& program, const Exit& exit, const std::string& said) {
  const auto ending =
      exit.signal != 0 ? concat("was killed by signal ", exit.signal) : concat("exited with status ", exit.code);
  const auto detail = said.empty() ? concat(agent, ' ', ending) : said;
  if (exit.code == status::not_found || exit.code == status::cannot_execute) {
    return {LaunchStep::daemon,
            Error(concat("cannot run ", program, " there: ", detail), "install Muster at the same path on every host")};
  }
  if (exit.code == status::failure) {
    return {LaunchStep::connection, Error(concat("its daemon could not connect back: ", detail),
                                          "check the firewall, and `muster info --param transport all`")};
  }
  if (mentions(said, {"Could not resolve", "not known", "name resolution"})) {
    return {LaunchStep::name, Error(concat("the name is unknown: ", detail), "check its spelling")};
  }
  if (exit.code != ssh_failure && exit.signal == 0) {
    const bool may_lack_input = exit.code == 0 || mentions(said, {"no briefing"});
    return {LaunchStep::daemon,
            Error(concat("its daemon did not start: ", detail),
                  may_lack_input ? "if the agent passes no input on, or returns at once, set plm_ssh_no_stdin to 1"
                                 : "check that it has the same Muster, and that a login there runs a command")};
  }
  return {
      LaunchStep::login,
      Error(concat("cannot log in: ", detail), concat("check that `", agent, " HOST true` works without a password")),
      mentions(said, {"Connection refused", "Connection reset", "kex_exchange_identification"})};
}

}  // namespace muster::ssh
