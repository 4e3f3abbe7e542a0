#include "runtime/head/placement/attempt.hpp"

#include <algorithm>

#include "framework/hosts/host_list.hpp"
#include "runtime/head/placement/cycle.hpp"
#include "runtime/head/placement/device_dealer.hpp"
#include "runtime/head/placement/draft.hpp"
#include "runtime/head/placement/offer.hpp"
#include "runtime/head/placement/ranking.hpp"
#include "runtime/head/placement/refusal.hpp"
#include "runtime/parsing/mapper.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

using parsing::Mapper;
using protocol::ProgramRequest;
using BindKind = protocol::BindPolicy::Kind;

class ProgramPlacer {
 public:
  ProgramPlacer(mca::Registry& registry, Draft& draft, const ProgramRequest& program, Candidates& candidates,
                const Environment& submitters_gpu_lists)
      : registry_(registry),
        draft_(draft),
        program_(program),
        candidates_(candidates),
        binder_(program, draft.claims),
        dealer_(program, submitters_gpu_lists, draft, binder_),
        mapper_(registry, program.map),
        shows_topology_(program.names_hardware() || mapper_.needs_topology(program.map, program.qualifiers)) {}

  /// Adds the program's ranks to the draft and returns their number.
  std::uint32_t place() {
    make_offers();
    if (program_.takes_turns()) turn_lines_ = deal_turns(turns(), candidates_.used_lines, program_.count);
    Mapping mapping = map();
    rank_mapping(mapping, program_.rank_by, hosts_);
    bind(mapping);
    if (program_.count == 0 && program_.devices.is_wanted()) note_idle_devices();
    for (const Seat seat : mapping.seats) draft_.position_of_rank.push_back(candidates_.hosts[seat.host].position);
    const auto size = static_cast<std::uint32_t>(mapping.seats.size());
    if (program_.has_lines()) candidates_.used_lines += size;
    return size;
  }

 private:
  /// Ranks that are bound keep off the cores that other jobs hold.
  const Layout& layout_of(const Node& node, const Claims* claims, bool binds) try {
    if (!shows_topology_ && !binds) return binder_.layout(nullptr, {}, claims);
    if (!node.topology) throw TopologyUnknown();
    return binder_.layout(node.topology.get(), binds && draft_.company != Company::none ? node.held_pus() : IdSet(),
                          claims);
  } catch (const Error& error) {
    throw error.at(node.host.name);
  }

  void make_offers() {
    std::uint64_t by_slots = 0;
    offers_.reserve(candidates_.hosts.size());
    for (const Candidate& candidate : candidates_.hosts) {
      const Node& node = draft_.nodes[candidate.position];
      const Draft::OnNode& so_far = draft_.on_node[candidate.position];
      // A free GPU does not wait for the cores beside it.
      const Layout& layout = layout_of(node, so_far.claims, program_.bind.binds() && !program_.binds_to_share());
      const DeviceStock* stock = program_.devices.is_wanted() ? &dealer_.stock_on(candidate.position) : nullptr;
      offers_.push_back(make_offer(program_, candidate, node, layout, stock, so_far.ranks, draft_.company));
      by_slots += offers_.back().slots;
      limit_by_memory(offers_.back(), program_, draft_.memory_per_rank, so_far.ranks, draft_.company);
      default_count_ += offers_.back().slots;
    }
    if (program_.count == 0 && default_count_ < by_slots) {
      draft_.warnings.push_back(concat("the hosts have memory for only ", wording::counted(default_count_, "rank"),
                                       " of ", wording::size(draft_.memory_per_rank), ", on ", by_slots, " slots"));
    }
  }

  /// Without -n, a host whose GPUs have gone, or a scheduler's one task a node, would shrink the job in silence.
  void note_idle_devices() const {
    HostList bare;
    HostList short_of_slots;
    for (const Offer& offer : offers_) {
      if (offer.barred) continue;
      if (!offer.stock->has_devices()) bare.push_back(offer.node->host.name);
      if (program_.per_host == 0 && maps_by_slots() && offer.granted < offer.stock->fill())
        short_of_slots.push_back(offer.node->host.name);
    }
    const std::string_view word = device_word(program_.devices);
    if (bare.size() > 0)
      draft_.warnings.push_back(concat("no rank is placed on ", bare.to_string(), ", for lack of a ", word));
    if (short_of_slots.size() > 0) {
      draft_.warnings.push_back(concat("some ", word, "s of ", short_of_slots.to_string(),
                                       " get no rank, for lack of slots; give those hosts a slot or task for each"));
    }
  }

  /// A binding that nobody asked for gives way where more ranks than slots are allowed.
  bool may_unbind(const Offer& offer) const {
    if (draft_.company == Company::other_jobs) return false;
    return program_.bind.kind == BindKind::preferred ||
           (program_.bind.kind == BindKind::implied && (program_.oversubscribe || offer.granted == MapHost::unlimited));
  }

  bool maps_by_slots() const { return !program_.is_pattern() && candidates_.lines.empty() && !program_.takes_turns(); }

  /// Where no hosts are named, each has a turn with its free slots. An idle one without a count has one rank a turn.
  std::vector<Candidates::Turn> turns() const {
    auto turns = candidates_.turns;
    for (std::uint32_t host = 0; host < offers_.size() && candidates_.turns.empty(); ++host) {
      const bool is_uncounted = offers_[host].node->has_slot_for_each_core() && draft_.company == Company::none;
      const std::uint32_t earlier = draft_.on_node[candidates_.hosts[host].position].ranks;
      const std::uint32_t slots =
          draft_.company == Company::none ? offers_[host].node->slots() : offers_[host].slots + earlier;
      turns.push_back({host, is_uncounted ? 1 : slots});
    }
    for (auto& turn : turns) {
      if (program_.per_host > 0) turn.ranks = program_.per_host;
      if (offers_[turn.host].barred) turn.ranks = 0;
    }
    return turns;
  }

  MapHost describe(const Offer& offer, std::uint32_t placed, bool beyond_cpus) const {
    MapHost host{.name = offer.node->host.name, .placed = placed, .topology = offer.layout->whole};
    if (offer.barred || offer.layout->room.empty()) return host;
    host.room = offer.layout->room;
    const bool ignores_cpus = program_.bind.kind == BindKind::preferred && may_unbind(offer);
    host.limit = ignores_cpus || (beyond_cpus && may_unbind(offer)) ? offer.limit : offer.room();
    if (maps_by_slots() && (program_.per_host > 0 || program_.count == 0))
      host.limit = std::min(host.limit, offer.slots);
    host.slots = std::min(offer.slots, ignores_cpus ? offer.limit : offer.room());
    if (program_.traits.is_default && offer.granted != MapHost::unlimited) host.remainder = std::max(host.slots, 1U);
    return host;
  }

  /// Returns the most ranks that the hosts take together.
  std::uint64_t describe_hosts(bool beyond_cpus) {
    std::uint64_t total = 0;
    hosts_.resize(offers_.size());
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      hosts_[host] = describe(offers_[host], draft_.on_node[candidates_.hosts[host].position].ranks, beyond_cpus);
      total += hosts_[host].limit;
    }
    return total;
  }

  bool fits_slots(std::uint64_t count) const {
    std::uint64_t slots = 0;
    for (const MapHost& host : hosts_) slots += std::min(host.slots, host.limit);
    return count <= slots;
  }

  Error too_few(std::uint64_t count) const {
    if (draft_.company != Company::none) return obstacle(program_, offers_, count);
    return shortage(program_, offers_, count, static_cast<std::uint32_t>(draft_.position_of_rank.size()));
  }

  void check_size(std::uint64_t count) const {
    if (count + draft_.position_of_rank.size() > max_ranks) {
      throw usage_error(concat("the job would have ", count + draft_.position_of_rank.size(),
                               " ranks, past the limit of ", max_ranks),
                        "lower -n");
    }
  }

  Mapping map() {
    const std::uint64_t wanted = program_.count > 0 ? program_.count : default_count_;
    const bool by_slots = maps_by_slots();
    if (by_slots || program_.count > 0) check_size(wanted);
    const bool is_short = describe_hosts(false) < wanted;
    if (!draft_.has_all_hosts && !fits_slots(wanted)) throw Error("it needs further hosts");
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
    if (program_.takes_turns() && turn_lines_.empty()) throw too_few(program_.count);
    Mapping mapping = mapper_.map(request, program_.qualifiers);
    const std::uint64_t least = program_.count > 0 || (by_slots && mapping.pus.empty()) ? wanted : 0;
    if (mapping.seats.empty() || mapping.seats.size() < least) throw too_few(least);
    check_size(mapping.seats.size());
    if (!is_sound(mapping))
      throw Error(concat("the rmaps component ", mapper_.name(), " gave seats that were not on offer"));
    registry_.log(Rmaps::framework)
        .at(verbosity::choice, wording::counted(mapping.seats.size(), "rank"), " placed by ", mapper_.name());
    return mapping;
  }

  bool is_sound(const Mapping& mapping) const {
    return (program_.count == 0 || mapping.seats.size() == program_.count) &&
           (mapping.pus.empty() || mapping.pus.size() == mapping.seats.size()) &&
           std::ranges::all_of(mapping.seats, [this](Seat seat) {
             return seat.host < hosts_.size() && (seat.object == 0 || seat.object < hosts_[seat.host].room.size());
           });
  }

  const Claims* bind_beside_devices(const Offer& offer, std::uint32_t position, std::uint32_t ranks) {
    const Layout& free = layout_of(*offer.node, offer.layout->claims, true);
    if (const Claims* claims = dealer_.deal_and_bind(position, ranks, free)) return claims;
    if (!program_.binds_to_share() && !may_unbind(offer)) throw overloaded(program_, ranks, free, 0);
    return binder_.leave_unbound(free, ranks, Binding::Kind::none);
  }

  const Claims* bind_host(const Offer& offer, const Candidate& candidate, const std::vector<std::uint32_t>& objects,
                          std::span<const IdSet> pus) try {
    const Layout& layout = *offer.layout;
    const auto ranks = static_cast<std::uint32_t>(objects.size());
    const auto& of_program = program_.bind.cycle;
    if (const auto* cycle = candidate.binding != nullptr ? candidate.binding : of_program ? &*of_program : nullptr) {
      const Layout& free = layout_of(*offer.node, layout.claims, true);
      const Claims*& known = cycled_[{&free, cycle, ranks}];
      const std::uint32_t earlier = draft_.on_node[candidate.position].ranks;
      return known = known != nullptr
                         ? known
                         : binder_.pin(free, follow_cycle(*cycle, *offer.node->topology, free.usable, earlier, ranks));
    }
    if (program_.bind.kind == BindKind::by_default) {
      if (pus.empty()) return binder_.leave_unbound(layout, ranks, Binding::Kind::by_default);
      return binder_.pin(layout_of(*offer.node, layout.claims, true), pus);
    }
    const bool oversubscribed = may_unbind(offer) && (ranks > offer.granted || is_any_overfull_);
    if (!program_.bind.binds() || !layout.can_bind || oversubscribed)
      return binder_.leave_unbound(layout, ranks, Binding::Kind::none);
    if (offer.stock != nullptr && pus.empty() && program_.map.level == Level::host)
      return bind_beside_devices(offer, candidate.position, ranks);
    if (layout.cpus.empty()) throw Error("other jobs hold all its cores");
    return pus.empty() ? binder_.bind(layout, objects, may_unbind(offer)) : binder_.pin(layout, pus);
  } catch (const Error& error) {
    throw error.at(offer.node->host.name);
  }

  void bind(const Mapping& mapping) {
    std::vector<std::vector<std::uint32_t>> objects(offers_.size());
    std::vector<std::vector<IdSet>> pus(mapping.pus.empty() ? 0 : offers_.size());
    for (std::size_t at = 0; at < mapping.seats.size(); ++at) {
      const Seat seat = mapping.seats[at];
      objects[seat.host].push_back(seat.object);
      if (!pus.empty()) pus[seat.host].push_back(mapping.pus[at]);
    }
    for (std::size_t host = 0; host < offers_.size() && program_.bind.kind == BindKind::preferred; ++host)
      is_any_overfull_ = is_any_overfull_ || (program_.oversubscribe && objects[host].size() > offers_[host].slots);
    for (std::size_t host = 0; host < offers_.size(); ++host) {
      const auto ranks = static_cast<std::uint32_t>(objects[host].size());
      if (ranks == 0) continue;
      if (ranks > offers_[host].limit)
        throw draft_.company == Company::none ? over_limit(program_, offers_[host], ranks)
                                              : too_few(mapping.seats.size());
      Candidate& candidate = candidates_.hosts[host];
      Draft::OnNode& on_node = draft_.on_node[candidate.position];
      on_node.claims = bind_host(offers_[host], candidate, objects[host], pus.empty() ? std::span<IdSet>() : pus[host]);
      if (program_.devices.is_wanted() && on_node.devices.size() <= on_node.ranks)
        dealer_.deal(candidate.position, *on_node.claims);
      on_node.ranks += ranks;
      candidate.taken += ranks;
    }
  }

  mca::Registry& registry_;
  Draft& draft_;
  const ProgramRequest& program_;
  Candidates& candidates_;
  Binder binder_;
  DeviceDealer dealer_;
  Mapper mapper_;
  bool shows_topology_;
  std::vector<Offer> offers_;
  std::vector<MapHost> hosts_;
  std::vector<MapLine> turn_lines_;
  std::map<std::tuple<const Layout*, const protocol::BindingCycle*, std::uint32_t>, const Claims*> cycled_;
  std::uint64_t default_count_ = 0;
  /// A preferred binding is then dropped on all hosts.
  bool is_any_overfull_ = false;
};

Placement place_programs(mca::Registry& registry, std::span<const Node> nodes,
                         const protocol::PlacementRequest& request, std::span<const ProgramRequest> programs,
                         Company company, Offered offered) {
  Reader::require(!programs.empty(), "a job has no program");
  std::vector<Candidates> choices = candidates_for(request, nodes, registry.services());
  Draft draft{nodes, company, std::vector<Draft::OnNode>(nodes.size())};
  draft.memory_per_rank = request.memory_per_rank;
  draft.has_all_hosts = offered == Offered::all;
  Placement placement;
  for (const ProgramRequest& program : programs) {
    Reader::require(program.choice < choices.size() && program.map.level <= Level::host &&
                        program.bind.level <= Level::host && program.devices.interleave <= Level::host &&
                        program.devices.per_rank > 0 && program.devices.ranks_each > 0,
                    "a program's placement is out of range");
    placement.program_sizes.push_back(
        ProgramPlacer(registry, draft, program, choices[program.choice], request.submitters_gpu_lists).place());
    placement.cpus_per_rank.push_back(program.cpus_per_rank);
  }
  finish(std::move(draft), placement);
  return placement;
}

}  // namespace

bool takes_first_hosts(mca::Registry& registry, const protocol::PlacementRequest& request) {
  const auto does_so = [&](const ProgramRequest& program) {
    // A host whose slots are busy may still have a free device or hardware thread.
    if (program.count == 0 || program.devices.is_wanted() || program.map.hwthread_cpus) return false;
    bool fills_in_order = false;
    // A mapper that cannot be had is reported when it is to map.
    (void)mca::guard({}, [&] { fills_in_order = Mapper(registry, program.map).fills_hosts_in_order(program.map); });
    return fills_in_order;
  };
  return request.choices.empty() && !request.own_host_first && request.programs.size() == 1 &&
         does_so(request.programs[0]) && std::ranges::all_of(request.programs_of_pair, does_so);
}

Result<Placement> attempt_placement(mca::Registry& registry, std::span<const Node> nodes,
                                    const protocol::PlacementRequest& request, Company company, Offered offered) try {
  Placement placement = place_programs(registry, nodes, request, request.programs, company, offered);
  if (placement.map.size() > 2 || request.programs_of_pair.empty()) return placement;
  return place_programs(registry, nodes, request, request.programs_of_pair, company, offered);
} catch (const Error& error) {
  return error;
}

}  // namespace muster::placement
