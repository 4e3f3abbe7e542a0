#include "runtime/head/spawning.hpp"

#include <unistd.h>

#include "framework/os/spawn.hpp"
#include "runtime/head/placement/policy.hpp"
#include "runtime/head/placement/request.hpp"
#include "runtime/parameters/all.hpp"

namespace muster::head {

namespace {

const protocol::Program& program_of_parent(const Job& parent, const pmi_call::Spawn& spawn) {
  return parent.request().spec.programs.at(parent.view()->program_of(spawn.parent));
}

}  // namespace

client::Submit spawned_request(const Job& parent, const pmi_call::Spawn& spawn) {
  if (spawn.programs.empty()) throw Error("a spawn names no program");
  const protocol::Program& model = program_of_parent(parent, spawn);
  client::Submit request{.spec = parent.request().spec};
  request.spec.programs.clear();
  request.spec.streams.input = protocol::StreamOptions::Input::none;
  for (const SpawnProgram& wanted : spawn.programs) {
    if (wanted.arguments.empty() || wanted.count == 0) throw Error("a spawn names no program, or no ranks");
    protocol::Program& program = request.spec.programs.emplace_back(model);
    program.arguments = wanted.arguments;
    program.variables.overlay(wanted.environment);
    if (!wanted.directory.empty()) {
      program.directory =
          wanted.directory.starts_with('/') ? wanted.directory : concat(model.directory, '/', wanted.directory);
    }
  }
  return request;
}

BlockingWork spawned_placement(const Job& parent, const pmi_call::Spawn& spawn) {
  mca::Registry& registry = parent.registry();
  std::vector<placement::Options> options;
  std::string file;
  for (const SpawnProgram& wanted : spawn.programs) {
    options.push_back({.count = wanted.count,
                       .map_by = wanted.map_by,
                       .oversubscribe = parent.request().placement.programs.at(0).oversubscribe});
    if (!wanted.hosts.empty()) options.back().hosts = {wanted.hosts};
    auto own = placement::parse_policy(options.back(), registry).file;
    // A relative one needs the directory too.
    if (!own.empty() && (file.empty() || !own.starts_with('/'))) file = std::move(own);
  }
  const std::string directory = file.empty() ? "" : program_of_parent(parent, spawn).directory;
  auto place = [&registry, options = std::move(options), directory, is_relative = !file.starts_with('/')] {
    if (!directory.empty() && is_relative && ::chdir(directory.c_str()) != 0) throw directory_error(directory, errno);
    Bytes request = encode(placement::make_request(registry, options));
    if (request.size() > protocol::request_quota) throw protocol::over_request_quota();
    return request;
  };
  return {place, file, registry.parameters().duration(parameter::spawn_patience)};
}

}  // namespace muster::head
