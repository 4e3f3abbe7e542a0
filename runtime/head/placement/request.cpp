#include "runtime/head/placement/request.hpp"

#include "runtime/head/placement/host_choice.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::placement {

namespace {

/// Only the head knows the size of a job that leaves it to the slots.
void add_defaults_of_pair(protocol::PlacementRequest& request, std::vector<protocol::ProgramRequest> of_pair) {
  std::uint64_t least = 0;
  bool is_counted = true;
  for (const protocol::ProgramRequest& program : request.programs) {
    least += std::max(program.count, 1U);
    is_counted = is_counted && program.count > 0;
  }
  if (least <= 2) (is_counted ? request.programs : request.programs_of_pair) = std::move(of_pair);
}

}  // namespace

Options inheriting(Options own, const Options& others) {
  const auto inherit = [&](auto member) {
    if (own.*member == Options().*member) own.*member = others.*member;
  };
  if (own.map_by.empty() && own.rankfile.empty() && own.per_host == 0) {
    inherit(&Options::map_by);
    inherit(&Options::binds_to_pattern);
    inherit(&Options::rankfile);
    inherit(&Options::per_host);
    inherit(&Options::per_host_wraps);
    inherit(&Options::cpus_per_rank);
  }
  if (!own.names_hosts()) {
    inherit(&Options::hosts);
    inherit(&Options::hostfiles);
  }
  if (own.bind_to.empty()) inherit(&Options::binds_in_cycle);
  inherit(&Options::rank_by);
  inherit(&Options::bind_to);
  inherit(&Options::cpu_list);
  inherit(&Options::oversubscribe);
  inherit(&Options::no_local);
  inherit(&Options::hwthread_cpus);
  return own;
}

protocol::PlacementRequest make_request(mca::Registry& registry, const std::vector<Options>& programs,
                                        const Dialect& dialect) {
  protocol::PlacementRequest request{.own_host_first = dialect.own_host_first};
  request.programs.reserve(programs.size());
  std::vector<protocol::ProgramRequest> of_pair;
  HostChooser chooser(registry.services(), dialect);
  std::string first_lines;
  for (const Options& typed : programs) {
    const bool is_first = request.programs.empty();
    Options options = is_first ? typed : inheriting(typed, programs[0]);
    options.oversubscribe = options.oversubscribe || (is_first ? registry.parameters().boolean(parameter::oversubscribe)
                                                               : request.programs[0].oversubscribe);
    Policy policy = parse_policy(options, registry, dialect);
    protocol::ProgramRequest& program = policy.program;
    const std::string lines = policy.has_lines() ? concat(program.map.by, ' ', policy.file) : "";
    if (is_first) first_lines = lines;
    if (typed.names_hosts() || (!lines.empty() && (is_first || lines != first_lines))) {
      if (!is_first && program.map.by == "rankfile")
        throw usage_error("a rankfile places the whole job", "give it, and the hosts, with the first program alone");
      if (!is_first && request.choices.empty()) request.choices.emplace_back();
      program.choice = static_cast<std::uint32_t>(request.choices.size());
      request.choices.push_back(chooser.choose(options, policy));
    }
    program.bind.by_host = !request.choices.empty() && !request.choices[program.choice].bindings.empty();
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

}  // namespace muster::placement
