#include "runtime/parsing/request.hpp"

#include "framework/hardware/hardware.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/host_choice.hpp"

namespace muster::parsing {

namespace {

/// A dialect has other defaults for a job of one or two ranks. Without -n only the head knows the job's size, so it is
/// then sent both versions.
void add_defaults_of_pair(protocol::PlacementRequest& request, std::vector<protocol::ProgramRequest> of_pair) {
  std::uint64_t least = 0;
  bool is_counted = true;
  for (const protocol::ProgramRequest& program : request.programs) {
    least += std::max(program.count, 1U);
    is_counted = is_counted && program.count > 0;
  }
  if (least > 2) return;
  if (is_counted) {
    request.programs = std::move(of_pair);
  } else {
    request.programs_of_pair = std::move(of_pair);
  }
}

void mark_host_bindings(protocol::ProgramRequest& program, const std::vector<protocol::HostChoice>& choices) {
  program.bind.by_host = !choices.empty() && !choices[program.choice].bindings.empty();
  if (program.bind.by_host && (program.cpus_per_rank > 0 || !program.cpu_list.empty() || program.lines_give_cpus()))
    throw usage_error("a hostfile's binding= does not go with PE, --cpu-list or a rankfile", "leave one of them out");
}

/// Whether the program names hosts or lines of its own, rather than inherit those of the first program.
bool has_own_hosts(const PlacementOptions& typed, const std::string& lines, const std::string& first_lines,
                   bool is_first) {
  return typed.names_hosts() || (!lines.empty() && (is_first || lines != first_lines));
}

}  // namespace

protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<PlacementOptions>& programs,
                                        const Dialect& dialect) {
  protocol::PlacementRequest request{.own_host_first = dialect.own_host_first};
  request.programs.reserve(programs.size());
  std::vector<protocol::ProgramRequest> of_pair;
  HostChooser chooser(registry.services(), dialect);
  std::string first_lines;
  for (const PlacementOptions& typed : programs) {
    const bool is_first = request.programs.empty();
    PlacementOptions options = is_first ? typed : with_inherited(typed, programs[0]);
    options.oversubscribe = options.oversubscribe || (is_first ? registry.parameters().boolean(parameter::oversubscribe)
                                                               : request.programs[0].oversubscribe);
    Policy policy = parse_policy(options, registry, dialect);
    protocol::ProgramRequest& program = policy.program;
    const std::string lines = policy.reads_lines() ? concat(program.map.by, ' ', policy.file) : "";
    if (is_first) first_lines = lines;
    if (has_own_hosts(typed, lines, first_lines, is_first)) {
      if (!is_first && program.lines_give_cpus())
        throw usage_error("a rankfile places the whole job", "give it, and the hosts, with the first program alone");
      if (!is_first && request.choices.empty()) request.choices.emplace_back();
      program.choice = static_cast<std::uint32_t>(request.choices.size());
      request.choices.push_back(chooser.choose(options, policy));
    }
    mark_host_bindings(program, request.choices);
    if (dialect.of_pair.binding != Level::host && programs.size() <= 2) {
      auto& other = of_pair.emplace_back(parse_policy(options, registry, dialect, true).program);
      other.choice = program.choice;
      other.bind.by_host = program.bind.by_host;
    }
    request.programs.push_back(std::move(program));
  }
  if (!of_pair.empty()) add_defaults_of_pair(request, std::move(of_pair));
  request.host_aliases = registry.services().host_aliases;
  return request;
}

Bytes read_topology(mca::Registry& registry, const std::string& file_or_synthetic) try {
  return described_topology(registry, file_or_synthetic);
} catch (const Error& error) {
  throw error.at("--topology");
}

}  // namespace muster::parsing
