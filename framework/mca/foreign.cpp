#include "framework/mca/foreign.hpp"

#include <map>
#include <muster/error.hpp>

#include "framework/toolbox/words.hpp"

namespace muster::mca {

namespace {

bool has_among(std::string_view names, std::string_view name) {
  for (std::size_t start = 0; start < names.size();) {
    const auto pattern = names.substr(start, names.find(' ', start) - start);
    if (matches_pattern(name, pattern)) return true;
    start += pattern.size() + 1;
  }
  return false;
}

bool is_login_agent(std::string_view launcher) { return launcher == "ssh" || launcher == "rsh"; }

/// Slurm sets these variables in every job, and sites in every login. Muster finds a scheduler by itself.
bool is_for_scheduler(std::string_view variable, const Environment& environment) {
  const auto launcher = variable.starts_with("I_MPI_")
                            ? environment.get("I_MPI_HYDRA_BOOTSTRAP")
                            : environment.get(environment.get("HYDRA_LAUNCHER") ? "HYDRA_LAUNCHER" : "HYDRA_BOOTSTRAP");
  return (launcher && !is_login_agent(*launcher)) || environment.get(variable) == "--external-launcher";
}

std::vector<Setting> settings_of_variable(const std::string& variable, std::string value,
                                          const Environment& environment) {
  const Foreign* foreign = find_foreign(variable);
  if (foreign == nullptr || foreign->treatment == Foreign::Treatment::needless || value.empty()) return {};
  if (foreign->treatment != Foreign::Treatment::parameter) return {{variable, std::move(value)}};
  if (foreign->text.starts_with("plm") && is_for_scheduler(variable, environment)) return {};
  if (foreign->text == "plm") return is_login_agent(value) ? settings_of_launcher(value) : std::vector<Setting>();
  if (foreign->text.ends_with("port_range")) std::ranges::replace(value, ':', '-');
  return {{std::string(foreign->text), std::move(value)}};
}

}  // namespace

const Foreign* find_foreign(std::string_view name) {
  const auto table = foreign_settings();
  const auto found = std::ranges::find_if(table, [name](const Foreign& one) { return has_among(one.names, name); });
  return found != table.end() ? &*found : nullptr;
}

std::vector<Setting> settings_of_hydra(const Environment& environment, std::vector<std::string>& warnings) {
  std::vector<Setting> all;
  for (const std::string& entry : environment.entries) {
    if (!entry.starts_with("HYDRA_") && !entry.starts_with("I_MPI_") && !entry.starts_with("MPIEXEC_")) continue;
    const std::string variable(Environment::name_of(entry));
    const std::string value = environment.get(variable).value_or("");
    const Foreign* foreign = find_foreign(variable);
    const bool names_launcher = foreign != nullptr && foreign->text == "plm";
    if (names_launcher && !value.empty() && !has_among("ssh rsh slurm sge lsf blaunch pbs pbsdsh", value))
      warnings.push_back(concat(variable, ": ignored, since Muster lacks ", in_quotes(value)));
    // The agent that a launcher's name implies comes first, so that a variable that names an agent overrides it.
    for (Setting& setting : settings_of_variable(variable, value, environment))
      all.insert(names_launcher ? all.begin() : all.end(),
                 {std::move(setting.name), std::move(setting.value), Source::environment, variable});
  }
  return all;
}

std::vector<Setting> settings_of_launcher(const std::string& word) {
  static const std::map<std::string, std::string> components{
      {"sge", "gridengine"}, {"pbsdsh", "pbs"}, {"blaunch", "lsf"}};
  if (word == "fork" || word == "manual") {
    throw usage_error("Muster lacks " + in_quotes(word),
                      word == "fork" ? "leave it out: a job that names no hosts runs here, without ssh"
                                     : "start the daemons by hand with `muster join`");
  }
  if (word == "rsh") return {{"plm", "ssh"}, {"plm_ssh_agent", "rsh"}};
  return {{"plm", components.contains(word) ? components.at(word) : word}};
}

}  // namespace muster::mca
