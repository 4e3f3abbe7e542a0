#include "command.hpp"

#include "framework/toolbox/host_pattern.hpp"

namespace muster::ssh {

namespace {

using launch::mentions;

constexpr int ssh_failure = 255;
constexpr std::string_view name_punctuation = "._-:%@+";

/// A server that is still starting refuses the connection, and one that is past its MaxStartups closes it. In the
/// second case newer clients print only "Connection closed by", which can also follow a failed authentication.
bool is_late_or_busy(std::string_view said) {
  return mentions(said,
                  {"Connection refused", "Connection reset", "Connection closed by", "kex_exchange_identification"}) &&
         !mentions(said, {"Permission denied", "authentication failures", "Authentication failed",
                          "Host key verification failed"});
}

bool is_ssh(const std::string& agent) { return agent == "ssh" || agent.ends_with("/ssh"); }

}  // namespace

void keep_logins(std::vector<std::string>& agent, Duration period) {
  if (period == Duration::zero()) return;
  if (!is_ssh(agent[0]))
    throw usage_error(concat("plm_ssh_persist needs ssh, and the agent is ", agent[0]), "leave that parameter out");
  // Whoever could put a socket there would get the DVM's key, so the folder must be the user's own. %C is a hash of
  // both hosts, the port and the user, so hosts that share a home folder do not clash.
  agent.insert(agent.end(), {"-o", "ControlMaster=auto", "-o", "ControlPath=~/.ssh/muster-%C", "-o",
                             concat("ControlPersist=", std::chrono::ceil<std::chrono::seconds>(period).count())});
}

std::vector<std::string> login_command(std::vector<std::string> agent, const DaemonLaunch& launch, std::size_t host) {
  const Host& target = launch.hosts[host];
  // Only ssh gets these options, since another agent need know no more than `AGENT HOST COMMAND`. They come after the
  // user's, since ssh keeps an option's first value.
  if (is_ssh(agent[0])) {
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

  auto remote = launch::quoted_for_shell(launch::daemon_command(launch, host));
  // Of the agents without input, pbs_tmrsh runs no shell; the others join the words as ssh does.
  if (!launch.briefing.empty()) remote = {concat("exec ", join(remote, " "))};
  agent.insert(agent.end(), remote.begin(), remote.end());
  return agent;
}

launch::Diagnosis diagnose(const std::string& agent, const std::string& program, const Exit& exit,
                           const std::string& said) {
  const auto detail = launch::last_words(agent, exit, said);
  if (auto diagnosis = launch::diagnose_daemon(program, exit, detail)) return *diagnosis;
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
  if (mentions(said, {"unix_listener", "ControlPath too long"})) {
    return {LaunchStep::login, Error(concat("ssh cannot keep the login: ", detail),
                                     "make the socket's folder, or name one with a shorter path: --mca plm_ssh_args "
                                     "'-o ControlPath=FOLDER/%C'")};
  }
  return {
      LaunchStep::login,
      Error(concat("cannot log in: ", detail), concat("check that `", agent, " HOST true` works without a password")),
      is_late_or_busy(said)};
}

}  // namespace muster::ssh
