#include "runtime/parsing/spawn_keys.hpp"

#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/job/process_set.hpp"
#include "runtime/parsing/map_words.hpp"
#include "runtime/parsing/policy.hpp"
#include "runtime/parsing/request.hpp"

namespace muster::parsing {

namespace {

/// Places the error at the keys. It drops a place that is an option, which the user never typed, but keeps a file's
/// line.
Error at_keys(const Error& error, const std::vector<std::string>& keys) {
  if (keys.empty()) return error;
  const Error bare = error.place().starts_with("--") ? Error(error.cause(), error.remedy(), error.status()) : error;
  return bare.at(concat(keys.size() == 1 ? "info key " : "info keys ", join(keys, ", ")));
}

/// For an option that several keys can set. They must agree.
template <class Value>
void set_once(Value& option, const Value& value) {
  if (option != Value() && option != value) throw usage_error("it contradicts an earlier key", "leave one of them out");
  option = value;
}

/// Open MPI 5 sends the value of `ppr` as a mapping, with or without `ppr:` before it. For Open MPI 4, `n` is a node.
std::string mapping_of(const NamedValue& key) {
  const std::string pattern = map_word::pattern.text;
  std::vector<std::string> parts = split(key.value, ':');
  if (parts.empty()) throw usage_error("it has no value");
  if (lower_case(parts[0]) != pattern && (key.name == pattern || whole_number<std::uint32_t>(parts[0])))
    parts.insert(parts.begin(), pattern);
  if (lower_case(parts[0]) == pattern && parts.size() > 2 && lower_case(parts[2]) == "n") parts[2] = "node";
  return join(parts, ":");
}

/// Returns whether the key names hosts.
bool apply_host_key(PlacementOptions& options, const NamedValue& key) {
  const auto& [name, value] = key;
  const bool is_list = name == "host" || name == "hosts" || name == "add-host";
  if (!is_list && name != "hostfile" && name != "machinefile" && name != "add-hostfile") return false;
  if (value.empty()) throw usage_error("it has no value");
  auto& all = is_list ? options.hosts : options.hostfiles;
  if (std::ranges::count(all, value) == 0) all.push_back(value);
  return true;
}

/// Returns whether the key is about mapping, ranking or binding.
bool apply_policy_key(PlacementOptions& options, const NamedValue& key) {
  const auto& [name, value] = key;
  if (name == "npernode" || name == "ppn") {
    set_once(options.per_host, parse_number(value, "a count", 1, max_ranks));
    options.per_host_wraps = name == "ppn";
  } else if (name == "pernode") {
    if (lower_case(value) != "false" && value != "0") set_once(options.per_host, 1U);
  } else if (name == "map_by" || name == map_word::pattern.text) {
    set_once(options.map_by, mapping_of(key));
  } else if (name == "rank_by" || name == "bind_to") {
    set_once(name == "rank_by" ? options.rank_by : options.bind_to, value);
  } else {
    return false;
  }
  return true;
}

/// A component that was built for 0.1.0 sends `host` and `map_by` as members of SpawnProgram.
std::vector<NamedValue> keys_of(const pmi_call::Spawn& spawn, std::size_t index) {
  auto keys = index < spawn.keys.size() ? spawn.keys[index] : std::vector<NamedValue>();
  const SpawnProgram& program = spawn.programs[index];
  if (!program.hosts.empty()) keys.push_back({"host", program.hosts});
  if (!program.map_by.empty()) keys.push_back({"map_by", program.map_by});
  return keys;
}

bool adds_hosts(const NamedValue& key) { return key.name.starts_with("add-"); }

Error not_in_dvm(const Host& host, const NamedValue& key) {
  return usage_error(
      concat(host.name, " is not among the hosts of this run", adds_hosts(key) ? ", and a spawn cannot add one" : ""),
      "name it with the others when the daemons start, or add it by `muster grow` or `muster join`");
}

}  // namespace

KeyedProgram::KeyedProgram(const pmi_call::Spawn& spawn, std::size_t index, mca::Registry& registry)
    : program(spawn.programs.at(index)), options{.count = program.count} {
  constexpr std::size_t most_keys = 256;
  if (program.arguments.empty() || program.count == 0) throw Error("a spawn names no program, or no ranks");
  const std::vector<NamedValue> keys = keys_of(spawn, index);
  if (keys.size() > most_keys) throw Error(concat("a program of a spawn can have ", most_keys, " info keys at most"));
  for (const NamedValue& key : keys) apply(key);
  files = options.hostfiles;
  prefer_host_to_add_host();
  try {
    if (auto file = parse_policy(options, registry).file; !file.empty()) files.push_back(std::move(file));
  } catch (const Error& error) {
    throw at_keys(error, policy_keys_);
  }
}

void KeyedProgram::apply(const NamedValue& key) try {
  if (apply_host_key(options, key)) {
    host_keys_.push_back(key);
  } else if (apply_policy_key(options, key)) {
    policy_keys_.push_back(key.name);
  } else if (key.name == "pset") {
    process_set = checked_process_set(key.value);
  } else if (key.name == "wdir") {
    program.directory = key.value;
  } else if (key.name == "path") {
    if (program.arguments[0].find('/') == std::string::npos) program.arguments[0].insert(0, key.value + '/');
  } else {
    unknown_keys.push_back(key.name);
  }
} catch (const Error& error) {
  throw at_keys(error, {key.name});
}

/// `add-host` and `add-hostfile` name hosts that the DVM has already. Beside `host` or `hostfile` they choose nothing.
void KeyedProgram::prefer_host_to_add_host() {
  if (std::ranges::all_of(host_keys_, adds_hosts)) return;
  options.hosts.clear();
  options.hostfiles.clear();
  for (const NamedValue& key : host_keys_) {
    if (!adds_hosts(key)) apply_host_key(options, key);
  }
}

void KeyedProgram::check_hosts(const HostFinder& dvm_hosts, mca::Registry& registry) const {
  for (const NamedValue& key : host_keys_) {
    try {
      PlacementOptions alone;
      apply_host_key(alone, key);
      const protocol::PlacementRequest request = make_request(registry, {alone});
      // Beside a hostfile a list only picks from it, so the file may name further hosts.
      if (alone.hosts.empty() && !options.hosts.empty() && !adds_hosts(key)) continue;
      for (const Host& host : request.choices.at(0).hosts) {
        if (!is_relative_host(host.name) && !dvm_hosts.find(host)) throw not_in_dvm(host, key);
      }
    } catch (const Error& error) {
      throw at_keys(error, {key.name});
    }
  }
}

}  // namespace muster::parsing
