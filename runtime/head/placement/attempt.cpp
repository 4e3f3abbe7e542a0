#include "runtime/head/placement/attempt.hpp"

#include <algorithm>

#include "framework/hosts/host_list.hpp"
#include "runtime/head/placement/capacity.hpp"
#include "runtime/head/placement/cycle.hpp"
#include "runtime/head/placement/device_dealer.hpp"
#include "runtime/head/placement/partial_placement.hpp"
#include "runtime/head/placement/ranking.hpp"
#include "runtime/head/placement/refusal.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

using parsing::Mapper;
using protocol::ProgramRequest;
using BindKind = protocol::BindPolicy::Kind;

Error no_free_cores() { return Error("other jobs hold all its cores"); }

class ProgramPlacer {
 public:
  ProgramPlacer(mca::Registry& registry, const Mapper& mapper, PartialPlacement& partial, const ProgramRequest& program,
                Candidates& candidates, const Environment& submitters_gpu_lists)
      : registry_(registry),
        partial_(partial),
        program_(program),
        candidates_(candidates),
        binder_(program, partial.binding_store),
        dealer_(program, submitters_gpu_lists, partial, binder_),
        mapper_(mapper),
        shows_topology_(program.names_hardware() || mapper_.needs_topology(program.map, program.qualifiers)) {}

  /// Adds the program's ranks to the partial placement and returns their number.
  std::uint32_t place() {
    work_out_capacities();
    if (program_.takes_turns()) turn_lines_ = deal_turns(turns(), candidates_.used_lines, program_.count);
    Mapping mapping = map();
    rank_mapping(mapping, program_.rank_by, hosts_);
    bind(mapping);
    if (program_.count == 0 && program_.devices.is_wanted()) warn_of_idle_devices();
    for (const Seat seat : mapping.seats) partial_.position_of_rank.push_back(candidates_.hosts[seat.host].position);
    const auto size = static_cast<std::uint32_t>(mapping.seats.size());
    if (program_.has_lines()) candidates_.used_lines += size;
    return size;
  }

 private:
  /// Ranks that are bound keep off the cores that other jobs hold.
  const AvailableCpus& available_on(const Node& node, const HostBindings* earlier, bool binds) try {
    if (!shows_topology_ && !binds) return binder_.available_cpus(nullptr, {}, earlier);
    if (!node.topology) throw TopologyUnknown();
    return binder_.available_cpus(node.topology.get(),
                                  binds && partial_.occupancy != Occupancy::idle ? node.held_pus() : IdSet(), earlier);
  } catch (const Error& error) {
    throw error.at(node.host.name);
  }

  void work_out_capacities() {
    std::uint64_t by_slots = 0;
    capacities_.reserve(candidates_.hosts.size());
    for (const Candidate& candidate : candidates_.hosts) {
      const Node& node = partial_.nodes[candidate.position];
      const PartialPlacement::OnNode& so_far = partial_.on_node[candidate.position];
      // A rank that follows its GPU does not wait for the cores beside that GPU, so held cores do not limit it.
      const AvailableCpus& available =
          available_on(node, so_far.bindings, program_.bind.binds() && !program_.binds_to_share());
      const DeviceStock* stock = program_.devices.is_wanted() ? &dealer_.stock_on(candidate.position) : nullptr;
      capacities_.push_back(capacity_of(program_, candidate, node, available, stock, so_far.ranks, partial_.occupancy));
      by_slots += capacities_.back().slots;
      limit_by_memory(capacities_.back(), program_, partial_.memory_per_rank, so_far.ranks, partial_.occupancy);
      default_count_ += capacities_.back().slots;
    }
    if (program_.count == 0 && default_count_ < by_slots) {
      partial_.warnings.push_back(concat("the hosts have memory for only ", wording::counted(default_count_, "rank"),
                                         " of ", wording::size(partial_.memory_per_rank), ", on ", by_slots, " slots"));
    }
  }

  /// Without -n, the job is smaller than the user expects if a host has lost its GPUs, or if the scheduler has given
  /// a host fewer slots than it has GPUs.
  void warn_of_idle_devices() const {
    HostList without_devices;
    HostList short_of_slots;
    for (const HostCapacity& capacity : capacities_) {
      if (capacity.barred) continue;
      if (!capacity.stock->has_devices()) without_devices.push_back(capacity.node->host.name);
      if (program_.per_host == 0 && maps_by_slots() && capacity.granted < capacity.stock->default_count())
        short_of_slots.push_back(capacity.node->host.name);
    }
    const std::string_view word = device_word(program_.devices);
    if (without_devices.size() > 0) {
      partial_.warnings.push_back(
          concat("no rank is placed on ", without_devices.to_string(), ", for lack of a ", word));
    }
    if (short_of_slots.size() > 0) {
      partial_.warnings.push_back(concat("some ", word, "s of ", short_of_slots.to_string(),
                                         " get no rank, for lack of slots; give those hosts a slot or task for each"));
    }
  }

  /// Whether ranks that outnumber the CPUs may stay unbound. That needs a binding that the user has not asked for, and
  /// no other jobs to keep apart from.
  bool may_unbind(const HostCapacity& capacity) const {
    if (partial_.occupancy == Occupancy::other_jobs) return false;
    return program_.bind.kind == BindKind::preferred ||
           (program_.bind.kind == BindKind::implied &&
            (program_.oversubscribe || capacity.granted == MapHost::unlimited));
  }

  bool maps_by_slots() const { return !program_.is_pattern() && candidates_.lines.empty() && !program_.takes_turns(); }

  /// If the request names no hosts, each host's turn has its free slots, or one rank for an idle host without a count.
  std::vector<Candidates::Turn> turns() const {
    auto turns = candidates_.turns;
    for (std::uint32_t host = 0; host < capacities_.size() && candidates_.turns.empty(); ++host) {
      const bool is_uncounted =
          capacities_[host].node->has_slot_for_each_core() && partial_.occupancy == Occupancy::idle;
      const std::uint32_t earlier = partial_.on_node[candidates_.hosts[host].position].ranks;
      const std::uint32_t slots =
          partial_.occupancy == Occupancy::idle ? capacities_[host].node->slots() : capacities_[host].slots + earlier;
      turns.push_back({host, is_uncounted ? 1 : slots});
    }
    for (auto& turn : turns) {
      if (program_.per_host > 0) turn.ranks = program_.per_host;
      if (capacities_[turn.host].barred) turn.ranks = 0;
    }
    return turns;
  }

  /// The host as the mapper sees it. `beyond_cpus` lifts the limit that its CPUs set, where ranks may stay unbound.
  MapHost map_host_of(const HostCapacity& capacity, std::uint32_t placed, bool beyond_cpus) const {
    MapHost host{.name = capacity.node->host.name, .placed = placed, .topology = capacity.available->whole};
    if (capacity.barred || capacity.available->room.empty()) return host;
    host.room = capacity.available->room;
    const bool ignores_cpus = program_.bind.kind == BindKind::preferred && may_unbind(capacity);
    host.limit = ignores_cpus || (beyond_cpus && may_unbind(capacity)) ? capacity.limit : capacity.room();
    if (maps_by_slots() && (program_.per_host > 0 || program_.count == 0))
      host.limit = std::min(host.limit, capacity.slots);
    host.slots = std::min(capacity.slots, ignores_cpus ? capacity.limit : capacity.room());
    if (program_.traits.is_default && capacity.granted != MapHost::unlimited) host.remainder = std::max(host.slots, 1U);
    return host;
  }

  /// Returns the most ranks that the hosts take together.
  std::uint64_t describe_hosts(bool beyond_cpus) {
    std::uint64_t total = 0;
    hosts_.resize(capacities_.size());
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      hosts_[host] =
          map_host_of(capacities_[host], partial_.on_node[candidates_.hosts[host].position].ranks, beyond_cpus);
      total += hosts_[host].limit;
    }
    return total;
  }

  bool fits_slots(std::uint64_t count) const {
    std::uint64_t slots = 0;
    for (const MapHost& host : hosts_) slots += std::min(host.slots, host.limit);
    return count <= slots;
  }

  Error no_room_for(std::uint64_t count) const {
    if (partial_.occupancy != Occupancy::idle) return obstacle(program_, capacities_, count);
    return shortage(program_, capacities_, count, static_cast<std::uint32_t>(partial_.position_of_rank.size()));
  }

  void check_size(std::uint64_t count) const {
    if (count + partial_.position_of_rank.size() > max_ranks) {
      throw usage_error(concat("the job would have ", count + partial_.position_of_rank.size(),
                               " ranks, past the limit of ", max_ranks),
                        "lower -n");
    }
  }

  Mapping map() {
    const std::uint64_t wanted = program_.count > 0 ? program_.count : default_count_;
    const bool by_slots = maps_by_slots();
    if (by_slots || program_.count > 0) check_size(wanted);
    const bool is_short = describe_hosts(false) < wanted;
    if (!partial_.has_all_hosts && !fits_slots(wanted)) throw Error("it needs further hosts");
    if (is_short || !by_slots) describe_hosts(true);
    if (program_.traits.overfills_evenly && wanted > default_count_) {
      for (MapHost& host : hosts_) host.slots = host.limit;
    }

    const MapRequest request{
        .policy = program_.map,
        .count = program_.count,
        .default_count = static_cast<std::uint32_t>(std::min<std::uint64_t>(default_count_, max_ranks)),
        .hosts = hosts_,
        .lines = program_.takes_turns()
                     ? std::span(turn_lines_)
                     : std::span(candidates_.lines)
                           .subspan(std::min<std::size_t>(candidates_.used_lines, candidates_.lines.size()))};
    if (program_.takes_turns() && turn_lines_.empty()) throw no_room_for(program_.count);
    Mapping mapping = mapper_.map(request, program_.qualifiers);
    const std::uint64_t least = program_.count > 0 || (by_slots && mapping.pus.empty()) ? wanted : 0;
    if (mapping.seats.empty() || mapping.seats.size() < least) throw no_room_for(least);
    check_size(mapping.seats.size());
    if (!is_valid(mapping))
      throw Error(concat("the rmaps component ", mapper_.name(), " gave seats that were not on offer"));
    registry_.log(Rmaps::framework)
        .at(verbosity::choice, wording::counted(mapping.seats.size(), "rank"), " placed by ", mapper_.name());
    return mapping;
  }

  bool is_valid(const Mapping& mapping) const {
    return (program_.count == 0 || mapping.seats.size() == program_.count) &&
           (mapping.pus.empty() || mapping.pus.size() == mapping.seats.size()) &&
           std::ranges::all_of(mapping.seats, [this](Seat seat) {
             return seat.host < hosts_.size() && (seat.object == 0 || seat.object < hosts_[seat.host].room.size());
           });
  }

  const HostBindings* bind_beside_devices(const HostCapacity& capacity, std::uint32_t position, std::uint32_t ranks) {
    const AvailableCpus& free = available_on(*capacity.node, capacity.available->earlier, true);
    if (const HostBindings* bound = dealer_.deal_and_bind(position, ranks, free)) return bound;
    if (program_.binds_to_share() || may_unbind(capacity))
      return binder_.leave_unbound(free, ranks, Binding::Kind::none);
    throw free.cpus.empty() ? no_free_cores() : overloaded(program_, ranks, free, 0);
  }

  const HostBindings* bind_host(const HostCapacity& capacity, const Candidate& candidate,
                                const std::vector<std::uint32_t>& objects, std::span<const IdSet> pus) try {
    const AvailableCpus& available = *capacity.available;
    const auto ranks = static_cast<std::uint32_t>(objects.size());
    const auto& of_program = program_.bind.cycle;
    if (const auto* cycle = candidate.binding != nullptr ? candidate.binding : of_program ? &*of_program : nullptr) {
      const AvailableCpus& free = available_on(*capacity.node, available.earlier, true);
      const HostBindings*& known = cycled_[{&free, cycle, ranks}];
      const std::uint32_t placed = partial_.on_node[candidate.position].ranks;
      if (known == nullptr)
        known = binder_.pin(free, follow_cycle(*cycle, *capacity.node->topology, free.usable, placed, ranks));
      return known;
    }
    if (program_.bind.kind == BindKind::by_default) {
      if (pus.empty()) return binder_.leave_unbound(available, ranks, Binding::Kind::by_default);
      return binder_.pin(available_on(*capacity.node, available.earlier, true), pus);
    }
    const bool oversubscribed = may_unbind(capacity) && (ranks > capacity.granted || is_any_overfull_);
    if (!program_.bind.binds() || !available.can_bind || oversubscribed)
      return binder_.leave_unbound(available, ranks, Binding::Kind::none);
    if (capacity.stock != nullptr && pus.empty() && program_.map.level == Level::host)
      return bind_beside_devices(capacity, candidate.position, ranks);
    if (available.cpus.empty()) throw no_free_cores();
    return pus.empty() ? binder_.bind(available, objects, may_unbind(capacity)) : binder_.pin(available, pus);
  } catch (const Error& error) {
    throw error.at(capacity.node->host.name);
  }

  void bind(const Mapping& mapping) {
    std::vector<std::vector<std::uint32_t>> objects(capacities_.size());
    std::vector<std::vector<IdSet>> pus(mapping.pus.empty() ? 0 : capacities_.size());
    for (std::size_t at = 0; at < mapping.seats.size(); ++at) {
      const Seat seat = mapping.seats[at];
      objects[seat.host].push_back(seat.object);
      if (!pus.empty()) pus[seat.host].push_back(mapping.pus[at]);
    }
    for (std::size_t host = 0; host < capacities_.size() && program_.bind.kind == BindKind::preferred; ++host)
      is_any_overfull_ = is_any_overfull_ || (program_.oversubscribe && objects[host].size() > capacities_[host].slots);
    for (std::size_t host = 0; host < capacities_.size(); ++host) {
      const auto ranks = static_cast<std::uint32_t>(objects[host].size());
      if (ranks == 0) continue;
      if (ranks > capacities_[host].limit) {
        if (partial_.occupancy != Occupancy::idle) throw no_room_for(mapping.seats.size());
        throw over_limit(program_, capacities_[host], ranks);
      }
      Candidate& candidate = candidates_.hosts[host];
      PartialPlacement::OnNode& on_node = partial_.on_node[candidate.position];
      on_node.bindings =
          bind_host(capacities_[host], candidate, objects[host], pus.empty() ? std::span<IdSet>() : pus[host]);
      if (program_.devices.is_wanted() && on_node.devices.size() <= on_node.ranks)
        dealer_.deal(candidate.position, *on_node.bindings);
      on_node.ranks += ranks;
      candidate.taken += ranks;
    }
  }

  mca::Registry& registry_;
  PartialPlacement& partial_;
  const ProgramRequest& program_;
  Candidates& candidates_;
  Binder binder_;
  DeviceDealer dealer_;
  const Mapper& mapper_;
  bool shows_topology_;
  std::vector<HostCapacity> capacities_;
  std::vector<MapHost> hosts_;
  std::vector<MapLine> turn_lines_;
  std::map<std::tuple<const AvailableCpus*, const protocol::BindingCycle*, std::uint32_t>, const HostBindings*> cycled_;
  std::uint64_t default_count_ = 0;
  /// Some host has more ranks than slots. A preferred binding is then dropped on all hosts.
  bool is_any_overfull_ = false;
};

}  // namespace

const Mapper& JobPlacer::mapper_of(const ProgramRequest& program) {
  return mappers_.try_emplace(&program, registry_, program.map).first->second;
}

Placement JobPlacer::place_programs(std::span<const ProgramRequest> programs, std::span<const Node> nodes,
                                    Occupancy occupancy, NodeRange range) {
  Reader::require(!programs.empty(), "a job has no program");
  std::vector<Candidates> choices = candidates_for(request_, nodes, registry_.services());
  PartialPlacement partial{nodes, occupancy, std::vector<PartialPlacement::OnNode>(nodes.size())};
  partial.memory_per_rank = request_.memory_per_rank;
  partial.has_all_hosts = range == NodeRange::all;
  Placement placement;
  for (const ProgramRequest& program : programs) {
    Reader::require(program.choice < choices.size() && program.map.level <= Level::host &&
                        program.bind.level <= Level::host && program.devices.interleave <= Level::host &&
                        program.devices.per_rank > 0 && program.devices.ranks_each > 0,
                    "a program's placement is out of range");
    ProgramPlacer placer(registry_, mapper_of(program), partial, program, choices[program.choice],
                         request_.submitters_gpu_lists);
    placement.program_sizes.push_back(placer.place());
    placement.cpus_per_rank.push_back(program.cpus_per_rank);
  }
  complete_placement(std::move(partial), placement);
  return placement;
}

bool JobPlacer::takes_first_hosts() {
  const auto fills_in_order_for = [&](const ProgramRequest& program) {
    // A host whose slots are busy may still have a free device or hardware thread.
    if (program.count == 0 || program.devices.is_wanted() || program.map.hwthread_cpus) return false;
    bool fills_in_order = false;
    // If no mapper can be selected, the attempt reports that.
    (void)mca::guard({}, [&] { fills_in_order = mapper_of(program).fills_hosts_in_order(program.map); });
    return fills_in_order;
  };
  return request_.choices.empty() && !request_.own_host_first && request_.programs.size() == 1 &&
         fills_in_order_for(request_.programs[0]) && std::ranges::all_of(request_.programs_of_pair, fills_in_order_for);
}

Result<Placement> JobPlacer::attempt(std::span<const Node> nodes, Occupancy occupancy, NodeRange range) try {
  Placement placement = place_programs(request_.programs, nodes, occupancy, range);
  if (placement.map.size() > 2 || request_.programs_of_pair.empty()) return placement;
  return place_programs(request_.programs_of_pair, nodes, occupancy, range);
} catch (const Error& error) {
  return error;
}

}  // namespace muster::placement
