#include "runtime/head/spawning.hpp"

#include <unistd.h>

#include "framework/os/child_start.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/request.hpp"

namespace muster::head {

using parsing::KeyedProgram;

namespace {

/// Lost hosts are included, since the scheduler gives a better error for a spawn that names one.
HostFinder listed_hosts(const Hosts& hosts, mca::Registry& registry) {
  HostFinder finder{ThisHost(registry.services())};
  for (const DaemonId id : hosts.listed()) finder.add(hosts.records()[id].host, id);
  return finder;
}

}  // namespace

Spawning::Spawning(const Job& parent, const pmi_call::Spawn& spawn)
    : parent_(parent), model_(parent.request().spec.programs.at(parent.view()->program_of(spawn.parent))) {
  if (spawn.programs.empty()) throw Error("a spawn names no program");
  for (std::size_t index = 0; index < spawn.programs.size(); ++index) {
    KeyedProgram& keyed = programs_.emplace_back(spawn, index, parent.registry());
    keyed.options.oversubscribe = parent.request().placement.programs.at(0).oversubscribe;
    for (const std::string& key : keyed.unknown_keys)
      parent.submission().warn_once(concat("a spawn's info key ", in_quotes(key), " is not followed"));
  }
}

client::Submit Spawning::request() const {
  client::Submit request{.spec = parent_.request().spec};
  request.spec.programs.clear();
  request.spec.streams.input = protocol::StreamOptions::Input::none;
  request.spec.streams.interactive = request.spec.supervision.stops_for_debugger = false;
  for (const KeyedProgram& keyed : programs_) {
    const SpawnProgram& wanted = keyed.program;
    protocol::Program& program = request.spec.programs.emplace_back(model_);
    program.arguments = wanted.arguments;
    program.variables.overlay(wanted.environment);
    program.process_set = keyed.process_set;
    if (!wanted.directory.empty()) {
      program.directory =
          wanted.directory.starts_with('/') ? wanted.directory : concat(model_.directory, '/', wanted.directory);
    }
  }
  return request;
}

BlockingWork Spawning::placement(const Hosts& hosts) const {
  mca::Registry& registry = parent_.registry();
  std::string file;
  for (const KeyedProgram& keyed : programs_) {
    // A relative path is preferred, since it shows that the work must enter the directory.
    for (const std::string& own : keyed.files) {
      if (file.empty() || !own.starts_with('/')) file = own;
    }
  }
  const std::string directory = file.empty() || file.starts_with('/') ? "" : model_.directory;
  auto place = [&registry, &hosts, programs = programs_, directory] {
    if (!directory.empty() && ::chdir(directory.c_str()) != 0) throw directory_error(directory, errno);
    std::vector<parsing::PlacementOptions> options;
    for (const KeyedProgram& keyed : programs) {
      if (keyed.has_host_keys()) keyed.check_hosts(listed_hosts(hosts, registry), registry);
      options.push_back(keyed.options);
    }
    Bytes request = encode(parsing::make_request(registry, options));
    if (request.size() > protocol::request_quota) throw protocol::over_request_quota();
    return request;
  };
  return {place, file, registry.parameters().duration(parameter::spawn_timeout)};
}

}  // namespace muster::head
