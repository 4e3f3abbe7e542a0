// The `muster` program: prepares the process, and hands over to the command.
#include "runtime/daemon/system/main.hpp"

#include <fcntl.h>

#include <csignal>

#include "framework/mca/guard.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/files.hpp"
#include "runtime/cli/name_service.hpp"
#include "runtime/cli/options/foreign_options.hpp"
#include "runtime/cli/options/manual.hpp"
#include "runtime/cli/options/other_launchers.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/session/prompter.hpp"
#include "runtime/cli/session/submission.hpp"
#include "runtime/cli/singleton.hpp"
#include "runtime/cli/watchdog.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::cli {

namespace {

using Arguments = std::span<const std::string>;

/// If a standard stream stayed closed, the next descriptor that is opened would take its place.
void reopen_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) silence(stream);
  }
}

bool only_asks_dvm(Verb verb) {
  return std::ranges::count(std::array{Verb::ps, Verb::stacks, Verb::hosts, Verb::signal, Verb::kill, Verb::wait,
                                       Verb::logs, Verb::stop},
                            verb) > 0;
}

/// A `muster run` without a time limit needs no watchdog thread: it blocks no signal until it has read its files.
void start_watchdog(const CommandLine& line, const Environment& environment) {
  const Duration limit = time_limit_of(line, environment);
  if (line.verb == Verb::run) return watchdog::start_preparation(limit);
  if (only_asks_dvm(line.verb)) return watchdog::start(std::chrono::seconds(10));
  if (std::ranges::count(std::array{Verb::batch, Verb::start, Verb::grow, Verb::drain}, line.verb) > 0 ||
      limit > Duration::zero())
    watchdog::start(limit);
}

int printed(std::string_view text) {
  print(text);
  return 0;
}

/// Muster's own options come first, so that neither a mistake in a parameter file nor a dead file server hides them.
int show_help(Verb verb, const mca::Arguments& parameters = {}) {
  print(help_for(verb));
  if ((ComponentOption::places & in(verb)) == 0) return 0;
  watchdog::start(std::chrono::seconds(10));
  std::vector<ComponentOption> added;
  (void)mca::guard({}, [&] { added = options_under(parameters); });
  return printed(help_on_components(verb, added));
}

/// The version is shown even if a parameter file has a mistake.
int show_version(const CommandLine& line) {
  const Dialect* dialect = dialects.data();
  if (line.verb == Verb::run) {
    watchdog::start(std::chrono::seconds(10));
    const Environment environment = current_environment();
    (void)mca::guard({}, [&] {
      dialect = &dialect_of(mca::ScopedParameters(gather_settings(line.parameters, environment), environment, ""));
    });
  }
  return printed(version_text(line, *dialect));
}

int carry_out(CommandLine line) {
  if (line.help) return show_help(line.verb, line.parameters);
  if (line.version) return show_version(line);
  // Commands that only ask a DVM need no component, and must work when the home directory's file server is dead.
  const bool is_bare =
      only_asks_dvm(line.verb) && line.parameters.options.empty() && line.parameters.tune_files.empty();
  if (is_bare) ::unsetenv("HOME");  // NOLINT(concurrency-mt-unsafe): the watchdog does not read it
  const Environment environment = current_environment();
  start_watchdog(line, environment);
  daemon::System system(gather_settings(line.parameters, environment),
                        is_bare ? mca::SearchPolicy::none : mca::SearchPolicy::plain);
  watchdog::watch_plugins(system.registry());
  if (!is_bare) system.registry().check(parameter::all);
  system.registry().services().look_up_hosts = NameService();
  add_foreign_options(line, system.registry());
  switch (line.verb) {
    case Verb::run:
      return run_job(system, line);
    case Verb::batch:
      return run_batch(system, line);
    case Verb::check:
      return check_hosts(system, line);
    case Verb::start:
      return start_dvm(system, line);
    case Verb::stop:
      return stop_dvm(system, line);
    case Verb::join:
      return join_dvm(system, line);
    case Verb::ps:
      return list_jobs(system, line);
    case Verb::stacks:
      return show_stacks(system, line);
    case Verb::hosts:
      return list_hosts(system, line);
    case Verb::logs:
      return show_output(system, line);
    case Verb::grow:
    case Verb::drain:
      return resize_dvm(system, line);
    case Verb::info:
      return show_info(system, line);
    case Verb::new_plugin:
      return new_plugin(line);
    case Verb::signal:
    case Verb::kill:
    case Verb::wait:
      break;
  }
  return act_on_jobs(system, line);
}

Verb verb_named(const std::string& name) {
  if (const VerbInfo* verb = find_verb(name)) return verb->verb;
  std::vector<std::string> names;
  for (const VerbInfo& verb : verbs()) names.emplace_back(verb.name);
  throw usage_error("unknown command " + in_quotes(name),
                    did_you_mean(name, names, "`muster run` runs a job, and `muster --help` lists all commands"));
}

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

int dispatch(Arguments words, const std::string& launcher_name) {
  if (words.empty()) throw usage_error("no command was named", "`muster --help` lists them");
  const std::string& first = words.front();
  const Arguments rest = words.subspan(1);
  if (first == "daemon" && (rest.size() == 1 || rest.size() == 2))
    return daemon::run_launched(rest.back(), rest.size() == 2 ? rest.front() : "");
  if (const auto port = first == "run" ? singleton_port(rest) : std::nullopt) return refuse_singleton(*port);
  if (first == "describe" && !rest.empty()) {
    daemon::System system(gather_settings({}, current_environment()));
    return printed(describe(system, rest.front(), rest.back()));
  }
  if (is_one_of(first, {"help", "-h", "-help", "--help"}))
    return rest.empty() ? printed(general_help()) : show_help(verb_named(rest[0]));
  if (is_one_of(first, {"-V", "-version", "--version"})) return printed(version_text({}, dialects.front()));
  if (rest.empty() && find_verb(first) == nullptr) {
    if (const auto status = serve_as_askpass(current_environment(), first)) return *status;
  }
  CommandLine line = parse_command_line(
      verb_named(first), rest, [](const CommandLine& so_far) { start_watchdog(so_far, current_environment()); });
  note_launcher_name(line, launcher_name);
  return carry_out(std::move(line));
}

}  // namespace

}  // namespace muster::cli

int main(int count, char** arguments) {
  using namespace muster::cli;
  reopen_closed_streams();
  (void)std::signal(SIGPIPE, SIG_IGN);
  return status_of([&] {
    muster::mca::preload_components();
    std::vector<std::string> words(arguments + std::min(count, 1), arguments + count);
    const std::string_view path = count > 0 ? arguments[0] : "";
    const std::string name(path.substr(path.rfind('/') + 1));
    if (!is_launcher_name(name)) return dispatch(words, {});
    words.insert(words.begin(), "run");
    return dispatch(words, name);
  });
}
