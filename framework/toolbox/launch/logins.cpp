#include "framework/toolbox/launch/logins.hpp"

#include <algorithm>
#include <cctype>
#include <muster/shell.hpp>

#include "framework/toolbox/launch/agent.hpp"

namespace muster::launch {

namespace {

constexpr Duration retry_pause = std::chrono::milliseconds(400);

class Logins final : public Agents {
 public:
  Logins(Context& context, DaemonLaunch launch, LoginMethod method)
      : context_(context),
        launch_(std::move(launch)),
        method_(std::move(method)),
        logins_(launch_.hosts.size()),
        free_permits_(method_.concurrent),
        retry_until_(context.loop().now() + method_.retry_period) {
    start_soon();
  }

  void reported(std::size_t host) override { stop_trying(logins_[host]); }

  std::string abandon(std::size_t host) override {
    Login& login = logins_[host];
    stop_trying(login);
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
    /// Counts against LoginMethod::concurrent.
    bool has_permit = false;
    /// The daemon has reported, or the login has ended or was abandoned. The agent is not to be started again.
    bool has_stopped_trying = false;
    bool ended = false;
  };

  /// One login a turn of the loop, so that the first daemons are answered while the last are being started.
  void start_soon() {
    if (next_ == logins_.size() || free_permits_ == 0) return;
    starting_ = context_.loop().after({}, [this] {
      const std::size_t host = next_++;
      if (!logins_[host].has_stopped_trying) {
        --free_permits_;
        logins_[host].has_permit = true;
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
      Command command = method_.command(launch_, host);
      context_.log().at(verbosity::choice, "running ", join(command.arguments, " "));
      logins_[host].agent =
          std::make_unique<Agent>(context_, std::move(command), launch_.briefing,
                                  Agent::Handlers{on_briefed, [this, host](const Exit& exit) { exited(host, exit); }});
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::usage) return end_soon(host, {LaunchStep::name, error});
      const char* remedy = error.kind() != Error::Kind::bad_program
                               ? "raise `ulimit -n` or `ulimit -u` on the host that logs in"
                               : method_.if_missing;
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
    const Diagnosis diagnosis = method_.diagnose(launch_.command.at(0), exit, login.last_words);
    if (diagnosis.worth_retrying && !login.has_stopped_trying && context_.loop().now() < retry_until_) {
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
    stop_trying(logins_[host]);
    launch_.on_ended(host, diagnosis.step, diagnosis.why);
  }

  void stop_trying(Login& login) {
    login.has_stopped_trying = true;
    if (std::exchange(login.has_permit, false) && free_permits_++ == 0) start_soon();
  }

  Context& context_;
  DaemonLaunch launch_;
  LoginMethod method_;
  std::vector<Login> logins_;
  std::size_t next_ = 0;
  std::int64_t free_permits_;
  Duration retry_until_;
  Handle starting_;
};

bool needs_no_quotes(std::string_view word) {
  constexpr std::string_view marks = "/._-+:";
  return !word.empty() && std::ranges::all_of(word, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || marks.find(letter) != std::string_view::npos;
  });
}

}  // namespace

std::unique_ptr<Agents> start_logins(Context& context, DaemonLaunch launch, LoginMethod method) {
  return std::make_unique<Logins>(context, std::move(launch), std::move(method));
}

Words daemon_command(const DaemonLaunch& launch, std::size_t host) {
  Words words = launch.command;
  words.push_back(concat(host));
  return words;
}

Words quoted_for_shell(Words words) {
  for (auto& word : words) {
    if (!needs_no_quotes(word)) word = shell_word(word);
  }
  return words;
}

}  // namespace muster::launch
