// Starts a daemon on each host. This one runs `ssh HOST COMMAND`; yours may call a scheduler or a container runner.
#include <sys/mman.h>

#include <csignal>
#include <muster/plm.hpp>
#include <muster/shell.hpp>

namespace {

/// A file in memory, so that writing the briefing cannot block the loop.
muster::Descriptor file_holding(muster::BytesView bytes) {
  muster::Descriptor file(memfd_create("briefing", MFD_CLOEXEC));
  if (pwrite(file.get(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size()))
    throw muster::os_error("cannot keep the briefing");
  return file;
}

class Logins final : public muster::Agents {
 public:
  Logins(muster::Context& context, muster::DaemonLaunch launch) : launch_(std::move(launch)) {
    for (std::size_t host = 0; host < launch_.hosts.size(); ++host) {
      const auto input = file_holding(launch_.briefing);
      muster::Command command;
      command.arguments = login(host);
      command.environment = context.environment();
      command.descriptors = {{input.get(), STDIN_FILENO}};
      command.strays = muster::Command::Strays::spared;
      agents_.push_back(context.processes().spawn(command, [this, host](const muster::Exit& exit) {
        launch_.on_ended(host, muster::LaunchStep::login,
                         muster::Error(muster::concat("ssh ended with status ", exit.code), "try to log in by hand"));
      }));
    }
  }

  void reported(std::size_t /*host*/) override {}

  std::string abandon(std::size_t host) override {
    agents_[host]->signal(SIGKILL);
    return {};
  }

 private:
  std::vector<std::string> login(std::size_t host) const {
    std::string remote = "exec";
    for (const auto& word : launch_.command) remote += " " + muster::shell_word(word);
    const muster::Host& target = launch_.hosts[host];
    std::vector<std::string> words{"ssh", "-o", "BatchMode=yes"};
    if (!target.user.empty()) words.insert(words.end(), {"-l", target.user});
    if (target.port != 0) words.insert(words.end(), {"-p", muster::concat(target.port)});
    words.insert(words.end(), {"--", target.name, muster::concat(remote, ' ', host)});
    return words;
  }

  muster::DaemonLaunch launch_;
  std::vector<std::unique_ptr<muster::Process>> agents_;
};

class PluginClass final : public muster::Plm {
 public:
  explicit PluginClass(muster::Context& context) : context_(context) {}

  bool launches_trees() const override { return true; }

  std::unique_ptr<muster::Agents> launch(muster::DaemonLaunch launch) override {
    context_.log().at(muster::verbosity::choice, "plugin_name starts ", launch.hosts.size(), " daemons");
    return std::make_unique<Logins>(context_, std::move(launch));
  }

 private:
  muster::Context& context_;
};

}  // namespace

MUSTER_COMPONENT(plm, plugin_name, PluginClass, .priority = 1, .summary = "starts daemons with a plain ssh");
