#include "framework/toolbox/launch/scheduler_plm.hpp"

#include <array>

#include "framework/toolbox/component_names.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/words.hpp"

namespace muster::launch {

namespace {

/// Looks a parameter of another owner up by its full names. It stays undeclared: a declared one would count as a
/// request for this component, and Muster would warn that the component is not used.
constexpr Parameter foreign(const char* names) {
  return {.name = "", .type = Parameter::Type::string, .default_value = "", .help = "", .synonyms = names};
}

constexpr std::array ssh_parameters{"plm_ssh_agent,plm_rsh_agent,orte_rsh_agent",
                                    "plm_ssh_args,plm_rsh_args",
                                    "plm_ssh_no_stdin",
                                    "plm_ssh_no_tree_spawn,plm_rsh_no_tree_spawn",
                                    "plm_ssh_num_concurrent,plm_rsh_num_concurrent",
                                    "plm_ssh_retry_period"};

/// Whether a selection, such as "a,b" or "^a,b", leaves the component out.
bool leaves_out(std::string_view selection, std::string_view component) {
  selection = trim(selection);
  const bool excludes = selection.starts_with('^');
  auto names = split(selection.substr(excludes ? 1 : 0), ',');
  translate_open_mpi_names("plm", names);
  return !names.empty() && (std::ranges::count(names, component) > 0) == excludes;
}

bool is_on(const Parameters& values, const char* names) {
  return values.is_set(foreign(names)) && values.boolean(foreign(names));
}

}  // namespace

Refusal SchedulerPlm::unavailable() {
  if (auto refusal = outside_job()) return refusal;
  if (auto refusal = user_wants_ssh()) return refusal;
  if (find_program()) return std::nullopt;
  return concat("there is no ", agent_.program, " in PATH", agent_.folder.empty() ? "" : " or ", agent_.folder);
}

Refusal SchedulerPlm::outside_job() const {
  for (const auto& variable : agent_.job_variables) {
    if (context_.environment().get(variable).value_or("").empty())
      return concat("not inside a job that can use ", agent_.program, ": ", variable, " is not set");
  }
  return std::nullopt;
}

Refusal SchedulerPlm::user_wants_ssh() const {
  const Parameters& values = context_.parameters();
  if (leaves_out(values.string(foreign("plm")), "ssh")) return std::nullopt;
  for (const char* names : ssh_parameters) {
    if (values.is_set(foreign(names))) return concat(split(names, ',').front(), " is set, which asks for plm/ssh");
  }
  for (const auto& name : split(concat("plm_rsh_force_rsh,plm_ssh_force_ssh,", agent_.switches), ',')) {
    if (is_on(values, name.c_str())) return concat(name, " is set");
  }
  if (leaves_out(values.string(foreign("ras")), agent_.component))
    return "the parameter ras ignores the job, and the agent reaches only the job's hosts";
  if (values.string(foreign("transport")) == transport_of_descriptors)
    return "the transport is pipe, and the agent carries no link";
  return std::nullopt;
}

std::optional<std::string> SchedulerPlm::find_program() const {
  for (const auto& folder : split(concat(agent_.folder, ':', context_.environment().get("PATH").value_or("")), ':')) {
    auto path = concat(folder, '/', agent_.program);
    if (!folder.empty() && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::unique_ptr<Agents> SchedulerPlm::launch(DaemonLaunch launch) {
  return start_logins(
      context_, std::move(launch),
      {.command = std::bind_front(&SchedulerPlm::command, this, find_program().value_or(agent_.program)),
       .diagnose = std::bind_front(&SchedulerPlm::diagnose, this),
       .if_missing = "use ssh with --mca plm ssh"});
}

Environment SchedulerPlm::environment() const {
  Environment variables = context_.environment();
  // An agent may pass its environment on, and these are this host's own.
  for (const char* name : {"HOSTNAME", "XDG_RUNTIME_DIR"}) variables.unset(name);
  return variables;
}

Command SchedulerPlm::command(const std::string& path, const DaemonLaunch& launch, std::size_t host) const {
  const Host& target = launch.hosts[host];
  check_name(target.name, "host", "._-:");
  if (!target.user.empty() || target.port != 0)
    throw usage_error(concat(agent_.program, " takes no user or port"),
                      "leave them out, or use ssh with --mca plm ssh");
  Command run{{path}, environment()};
  std::ranges::move(options(target.name), std::back_inserter(run.arguments));
  std::ranges::move(remote(daemon_command(launch, host)), std::back_inserter(run.arguments));
  return run;
}

Diagnosis SchedulerPlm::diagnose(const std::string& program, const Exit& exit, const std::string& said) const {
  const auto detail = last_words(agent_.program, exit, said);
  if (auto diagnosis = diagnose_daemon(program, exit, detail)) return *diagnosis;
  if (exit.code == status::usage) {
    return {
        LaunchStep::daemon,
        Error(
            concat("its daemon did not start: ", detail),
            "check that the host has the same Muster and shares plm_base_briefing_dir, or use ssh with --mca plm ssh")};
  }
  return {LaunchStep::login, Error(concat(agent_.program, " failed: ", detail),
                                   concat(agent_.if_refused, ", or use ssh with --mca plm ssh"))};
}

}  // namespace muster::launch
