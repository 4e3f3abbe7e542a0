#include "runtime/head/placement/allocation.hpp"

#include "framework/hosts/host_list.hpp"
#include "framework/mca/guard.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/parsing/host_choice.hpp"

namespace muster::placement {

namespace {

/// The hosts that any program names, and whether the job can use no others.
std::pair<std::vector<Host>, bool> named_hosts(const protocol::PlacementRequest& request, const ThisHost& own) {
  std::vector<Host> hosts;
  bool complete = !request.choices.empty();
  for (const protocol::HostChoice& choice : request.choices) {
    hosts.insert(hosts.end(), choice.hosts.begin(), choice.hosts.end());
    complete = complete && !choice.hosts.empty();
  }
  complete = std::erase_if(hosts, [](const Host& host) { return is_relative_host(host.name); }) == 0 && complete;
  return {request.choices.size() > 1 ? merge_hosts(hosts, own) : std::move(hosts), complete};
}

/// Keeps the named hosts, with the scheduler's slots. The counts that the user gave apply later, to each job.
std::vector<Host> filter_allocation(const std::vector<Host>& allocation, const std::vector<Host>& named,
                                    const ThisHost& own) {
  HostFinder finder(own);
  for (std::uint32_t number = 0; number < allocation.size(); ++number) finder.add(allocation[number], number);
  std::vector<Host> kept;
  IdSet seen;
  for (const Host& host : named) {
    const auto number = finder.find(host);
    if (!number) throw not_among(host, allocation);
    if (!seen.contains(*number)) kept.push_back(allocation[*number]);
    seen.insert(*number);
  }
  return kept;
}

}  // namespace

Error not_among(const Host& host, const std::vector<Host>& hosts) {
  constexpr std::size_t most_shown = 200;
  HostList names;
  for (const Host& other : hosts) names.push_back(other.name);
  const std::string all = names.to_string();
  return usage_error(concat(host.name, " is not among the hosts that this job can use (", all.substr(0, most_shown),
                            all.size() > most_shown ? "...)" : ")"),
                     is_relative_host(host.name)
                         ? "+nK counts from 0, among the hosts of -H, a hostfile or an allocation"
                         : "name only those hosts, spelled as they are here")
      .at(host.origin);
}

std::string scheduler_job(mca::Registry& registry) {
  std::string job;
  // If no ras can be selected, allocate() reports that.
  (void)mca::guard({}, [&] {
    const auto ras = registry.select<Ras>();
    const std::string id = mca::guarded({Ras::framework, ras.name}, [&] {
      const auto* scheduler = ras.component->extension<SchedulerRas>();
      return scheduler != nullptr ? scheduler->job_id() : "";
    });
    if (!id.empty()) job = concat(ras.name, '-', id);
  });
  return job;
}

std::vector<Host> allocate(mca::Registry& registry, const protocol::PlacementRequest& request) {
  mca::Services& services = registry.services();
  auto [named, complete] = named_hosts(request, ThisHost(services));
  if (const auto path = registry.parameters().string(parameter::default_hostfile); named.empty() && !path.empty()) {
    const Dialect& dialect = dialect_named(registry.parameters().string(parameter::dialect));
    named = parsing::HostChooser(services, dialect).read_hostfile(path, "default hostfile");
  }

  const auto ras = registry.select<Ras>();
  std::vector<Host> hosts =
      mca::guarded({Ras::framework, ras.name}, [&, &wanted = named] { return ras.component->allocate(wanted); });
  for (Host& host : hosts) {
    if (host.origin.empty()) host.origin = concat("the ", ras.name, " allocation");
  }
  if (ras.component->extension<SchedulerRas>() != nullptr) note_own_long_name(hosts, services);
  const ThisHost own(services);
  hosts = merge_hosts(hosts, own);
  if (complete) hosts = filter_allocation(hosts, named, own);
  if (request.choices.size() == 1) exclude_hosts(hosts, request.choices[0].excluded, own);
  if (hosts.empty()) throw usage_error("every host is excluded", "take a ^ out of the list of hosts");
  return hosts;
}

}  // namespace muster::placement
