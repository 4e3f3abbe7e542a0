#include "runtime/head/placement/refusal.hpp"

#include <algorithm>
#include <functional>

#include "framework/hardware/topology.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::placement {

namespace {

using protocol::ProgramRequest;
using wording::counted;

template <class Measure>
std::uint64_t sum_over(std::span<const Offer> offers, Measure measure) {
  std::uint64_t sum = 0;
  for (const Offer& offer : offers) sum += std::invoke(measure, offer);
  return sum;
}

/// What the first few hosts have.
template <class Describe>
std::string some_hosts(std::span<const Offer> offers, Describe describe) {
  constexpr std::size_t most_shown = 4;
  std::vector<std::string> parts;
  for (const Offer& offer : offers.first(std::min(offers.size(), most_shown)))
    parts.push_back(concat(offer.node->host.name, " has ", describe(offer)));
  if (offers.size() > most_shown) parts.push_back(concat("and ", counted(offers.size() - most_shown, "more host")));
  return join(parts, ", ");
}

bool is_limited_by_devices(const Offer& offer) {
  return offer.stock != nullptr && !offer.barred && offer.limit == offer.stock->room();
}

/// The first of them, or null.
const Offer* short_of_memory(std::span<const Offer> offers) {
  const auto found = std::ranges::find_if(offers, [](const Offer& offer) { return offer.limiting_memory > 0; });
  return found != offers.end() ? &*found : nullptr;
}

std::string limit_and_origin(const Offer& offer) {
  if (is_limited_by_devices(offer)) return offer.stock->describe();
  if (offer.limiting_memory > 0) {
    return concat(wording::size(offer.node->memory), " of memory, for ", counted(offer.limit, "rank"), " of ",
                  wording::size(offer.limiting_memory));
  }
  const Host* host = offer.limited_by;
  if (host == nullptr)
    return offer.node->host.slots_are_limit && offer.node->host.slots == 0 ? "none" : "none (NOLOCAL)";
  const std::uint32_t count = offer.by_max_slots ? host->max_slots : host->slots;
  return concat(offer.by_max_slots ? "at most " : "", counted(count, "slot"),
                host->origin.empty() ? "" : concat(" (from ", host->origin, ')'));
}

std::string more_slots(const Offer& offer) {
  if (offer.limiting_memory > 0) return "ask for fewer ranks, add hosts, or lower --mem-per-rank";
  if (offer.limited_by == nullptr) return "name another host";
  if (offer.by_max_slots) return "ask for fewer ranks, or raise that limit";
  return "ask for fewer ranks, give the hosts more slots, or add --oversubscribe";
}

std::string more_cpus(const ProgramRequest& program) {
  const Level level = program.bind.level;
  return concat("ask for fewer ranks", program.cpus_per_rank > 1 ? " or a smaller PE" : "",
                program.map.hwthread_cpus ? "" : ", count hardware threads with --use-hwthread-cpus",
                ", or give --bind-to ", name_of(level == Level::host ? Level::core : level),
                ":overload-allowed or --bind-to none");
}

std::string each_needs(const ProgramRequest& program) {
  return concat(counted(std::max(program.cpus_per_rank, 1U), cpu_word(program)), " each",
                program.cpus_per_rank > 0 ? concat(" (PE=", program.cpus_per_rank, ')') : "");
}

Error cpu_shortage(const ProgramRequest& program, std::span<const Offer> offers, const std::string& needed) {
  const bool divided = program.map.level > Level::core && program.map.level != Level::host;
  const auto describe = [&](const Offer& offer) {
    return concat(counted(offer.layout->cpus.size(), cpu_word(program)),
                  divided ? concat(" in ", counted(offer.layout->room.size(), name_of(program.map.level))) : "");
  };
  return usage_error(concat(needed, " with ", each_needs(program), ", but there is room for ",
                            sum_over(offers, &Offer::room), ": ", some_hosts(offers, describe),
                            program.cpu_list.empty() ? " (from the allowed CPUs)" : " (from --cpu-list)"),
                     more_cpus(program));
}

std::uint64_t room_on_devices(std::span<const Offer> offers) {
  return sum_over(offers, [](const Offer& offer) { return offer.stock != nullptr ? offer.stock->room() : max_ranks; });
}

/// "with 2 GPUs each", "with at most 2 on a GPU".
std::string with_devices(const protocol::DeviceRequest& devices) {
  if (devices.kind == protocol::DeviceRequest::Kind::named) return "beside " + devices.name;
  if (devices.ranks_each == 1 || devices.is_shared_by_any())
    return concat("with ", counted(devices.per_rank, device_word(devices)), " each");
  return concat(
      "with at most ", devices.ranks_each, " on ",
      devices.per_rank == 1 ? concat("a ", device_word(devices)) : counted(devices.per_rank, device_word(devices)));
}

std::string more_devices(const protocol::DeviceRequest& devices, std::span<const Offer> offers) {
  const bool has_any = std::ranges::any_of(offers, [](const Offer& offer) { return offer.stock->has_devices(); });
  if (devices.kind == protocol::DeviceRequest::Kind::named && !has_any)
    return "give gpu, network, a card's name such as mlx5_0, or a GPU's number";
  if (devices.kind != protocol::DeviceRequest::Kind::gpu)
    return has_any ? "ask for fewer ranks, or add :SHARED" : "see what `lstopo` finds there";
  return has_any ? "ask for fewer, add hosts, or let ranks share with --map-by ppr:N:gpu"
                 : "use hosts that have GPUs, ask the scheduler for them, or check CUDA_VISIBLE_DEVICES and its kin";
}

Error device_shortage(const ProgramRequest& program, std::span<const Offer> offers, const std::string& needed) {
  const auto describe = [](const Offer& offer) { return offer.stock->describe(); };
  return usage_error(concat(needed, ' ', with_devices(program.devices), ", but there is room for ",
                            room_on_devices(offers), ": ", some_hosts(offers, describe)),
                     more_devices(program.devices, offers));
}

}  // namespace

Error shortage(const ProgramRequest& program, std::span<const Offer> offers, std::uint64_t count,
               std::uint32_t placed) {
  if (offers.empty()) return usage_error("every host is excluded", "take a ^ out of the list of hosts");
  const std::uint64_t slots = sum_over(offers, &Offer::limit);
  const bool lacks_devices = room_on_devices(offers) < std::max<std::uint64_t>(count, 1);
  if (count == 0 && placed > 0 && !lacks_devices)
    return usage_error("the programs before this one leave it no slot", "give each program its own -n");
  count = std::max<std::uint64_t>(count, 1);
  const std::string after = placed > 0 ? concat(" after the ", placed, " of earlier programs") : "";
  const std::string needed = concat("the job needs ", counted(count, "rank"), after);
  if (lacks_devices) return device_shortage(program, offers, needed);
  if (program.per_host > 0 && count > std::uint64_t{program.per_host} * offers.size()) {
    return usage_error(concat(needed, ", but -N ", program.per_host, " on ", counted(offers.size(), "host"), " gives ",
                              program.per_host * offers.size()),
                       "lower -n, raise -N, or add hosts");
  }
  if (const Offer* small = short_of_memory(offers); small != nullptr && slots < count) {
    return usage_error(concat(needed, ", but there is room for ", slots, ": ", some_hosts(offers, limit_and_origin)),
                       more_slots(*small));
  }
  if (slots < count) {
    const auto limited = std::ranges::find_if(offers, [](const Offer& offer) { return offer.limited_by != nullptr; });
    return usage_error(concat(needed, ", but its hosts have ", counted(slots, "slot"), placed > 0 ? " left: " : ": ",
                              some_hosts(offers, limit_and_origin)),
                       more_slots(limited != offers.end() ? *limited : offers[0]));
  }
  if (program.names_hardware()) return cpu_shortage(program, offers, needed);
  return usage_error(concat(needed, ", but the mapping by ", program.map.by, " placed fewer"), "lower -n");
}

Error obstacle(const ProgramRequest& program, std::span<const Offer> offers, std::uint64_t count) {
  const std::uint64_t slots = sum_over(offers, &Offer::limit);
  if (room_on_devices(offers) < count) {
    return Error(concat("it needs ", counted(count, "rank"), ' ', with_devices(program.devices),
                        "; other jobs leave room for ", room_on_devices(offers)));
  }
  if (const Offer* small = short_of_memory(offers); small != nullptr && slots < count) {
    return Error(concat("it needs ", wording::size(small->limiting_memory), " of memory each for ",
                        counted(count, "rank"), "; other jobs leave enough for ", slots));
  }
  if (slots < count) return Error(concat("it needs ", counted(count, "slot"), "; its hosts have ", slots, " free"));
  if (sum_over(offers, &Offer::room) < count) {
    return Error(concat("it needs ", each_needs(program), " for ", counted(count, "rank"),
                        "; other jobs leave enough for ", sum_over(offers, &Offer::room)));
  }
  return Error("other jobs hold slots or cores that its placement names");
}

Error over_limit(const ProgramRequest& program, const Offer& offer, std::uint32_t ranks) {
  if (is_limited_by_devices(offer))
    return device_shortage(program, {&offer, 1}, concat(offer.node->host.name, " would get ", counted(ranks, "rank")));
  return usage_error(
      concat(offer.node->host.name, " would get ", counted(ranks, "rank"), ", but has ", limit_and_origin(offer)),
      more_slots(offer));
}

Error overloaded(const ProgramRequest& program, std::uint64_t ranks, const Layout& layout, std::uint32_t object) {
  const std::string what =
      program.map.level == Level::host ? "the host" : concat(name_of(program.map.level), ' ', object);
  return usage_error(concat(what, " would get ", counted(ranks, "rank"), " with ", each_needs(program), ", but has ",
                            counted(layout.cpus_in[object].size(), cpu_word(program)),
                            layout.claims != nullptr ? ", and earlier programs' ranks too" : ""),
                     more_cpus(program));
}

}  // namespace muster::placement
