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
std::uint64_t sum_over(std::span<const HostCapacity> capacities, Measure measure) {
  std::uint64_t sum = 0;
  for (const HostCapacity& capacity : capacities) sum += std::invoke(measure, capacity);
  return sum;
}

/// "a has ..., b has ...", for the first few hosts.
template <class Describe>
std::string some_hosts(std::span<const HostCapacity> capacities, Describe describe) {
  constexpr std::size_t most_shown = 4;
  std::vector<std::string> parts;
  for (const HostCapacity& capacity : capacities.first(std::min(capacities.size(), most_shown)))
    parts.push_back(concat(capacity.node->host.name, " has ", describe(capacity)));
  if (capacities.size() > most_shown)
    parts.push_back(concat("and ", counted(capacities.size() - most_shown, "more host")));
  return join(parts, ", ");
}

bool is_limited_by_devices(const HostCapacity& capacity) {
  return capacity.stock != nullptr && !capacity.barred && capacity.limit == capacity.stock->room();
}

/// The first host whose memory sets its limit, or null.
const HostCapacity* short_of_memory(std::span<const HostCapacity> capacities) {
  const auto found =
      std::ranges::find_if(capacities, [](const HostCapacity& capacity) { return capacity.limiting_memory > 0; });
  return found != capacities.end() ? &*found : nullptr;
}

std::string limit_and_origin(const HostCapacity& capacity) {
  if (is_limited_by_devices(capacity)) return capacity.stock->describe();
  if (capacity.limiting_memory > 0) {
    return concat(wording::size(capacity.node->memory), " of memory, for ", counted(capacity.limit, "rank"), " of ",
                  wording::size(capacity.limiting_memory));
  }
  const Host* host = capacity.limited_by;
  if (host == nullptr)
    return capacity.node->host.slots_are_limit && capacity.node->host.slots == 0 ? "none" : "none (NOLOCAL)";
  const std::uint32_t count = capacity.by_max_slots ? host->max_slots : host->slots;
  return concat(capacity.by_max_slots ? "at most " : "", counted(count, "slot"),
                host->origin.empty() ? "" : concat(" (from ", host->origin, ')'));
}

std::string remedy_for_slots(const HostCapacity& capacity) {
  if (capacity.limiting_memory > 0) return "ask for fewer ranks, add hosts, or lower --mem-per-rank";
  if (capacity.limited_by == nullptr) return "name another host";
  if (capacity.by_max_slots) return "ask for fewer ranks, or raise that limit";
  return "ask for fewer ranks, give the hosts more slots, or add --oversubscribe";
}

std::string remedy_for_cpus(const ProgramRequest& program) {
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

Error cpu_shortage(const ProgramRequest& program, std::span<const HostCapacity> capacities, const std::string& needed) {
  const bool divided = program.map.level > Level::core && program.map.level != Level::host;
  const auto describe = [&](const HostCapacity& capacity) {
    return concat(counted(capacity.available->cpus.size(), cpu_word(program)),
                  divided ? concat(" in ", counted(capacity.available->room.size(), name_of(program.map.level))) : "");
  };
  return usage_error(concat(needed, " with ", each_needs(program), ", but there is room for ",
                            sum_over(capacities, &HostCapacity::room), ": ", some_hosts(capacities, describe),
                            program.cpu_list.empty() ? " (from the allowed CPUs)" : " (from --cpu-list)"),
                     remedy_for_cpus(program));
}

std::uint64_t room_on_devices(std::span<const HostCapacity> capacities) {
  return sum_over(capacities, [](const HostCapacity& capacity) {
    return capacity.stock != nullptr ? capacity.stock->room() : max_ranks;
  });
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

std::string remedy_for_devices(const protocol::DeviceRequest& devices, std::span<const HostCapacity> capacities) {
  const bool has_any =
      std::ranges::any_of(capacities, [](const HostCapacity& capacity) { return capacity.stock->has_devices(); });
  if (devices.kind == protocol::DeviceRequest::Kind::named && !has_any)
    return "give gpu, network, a card's name such as mlx5_0, or a GPU's number";
  if (devices.kind != protocol::DeviceRequest::Kind::gpu)
    return has_any ? "ask for fewer ranks, or add :SHARED" : "see what `lstopo` finds there";
  return has_any ? "ask for fewer, add hosts, or let ranks share with --map-by ppr:N:gpu"
                 : "use hosts that have GPUs, ask the scheduler for them, or check CUDA_VISIBLE_DEVICES and its kin";
}

Error device_shortage(const ProgramRequest& program, std::span<const HostCapacity> capacities,
                      const std::string& needed) {
  const auto describe = [](const HostCapacity& capacity) { return capacity.stock->describe(); };
  return usage_error(concat(needed, ' ', with_devices(program.devices), ", but there is room for ",
                            room_on_devices(capacities), ": ", some_hosts(capacities, describe)),
                     remedy_for_devices(program.devices, capacities));
}

}  // namespace

Error shortage(const ProgramRequest& program, std::span<const HostCapacity> capacities, std::uint64_t count,
               std::uint32_t placed) {
  if (capacities.empty()) return usage_error("every host is excluded", "take a ^ out of the list of hosts");
  const std::uint64_t slots = sum_over(capacities, &HostCapacity::limit);
  const bool lacks_devices = room_on_devices(capacities) < std::max<std::uint64_t>(count, 1);
  if (count == 0 && placed > 0 && !lacks_devices)
    return usage_error("the programs before this one leave it no slot", "give each program its own -n");
  count = std::max<std::uint64_t>(count, 1);
  const std::string after = placed > 0 ? concat(" after the ", placed, " of earlier programs") : "";
  const std::string needed = concat("the job needs ", counted(count, "rank"), after);
  if (lacks_devices) return device_shortage(program, capacities, needed);
  if (program.per_host > 0 && count > std::uint64_t{program.per_host} * capacities.size()) {
    return usage_error(concat(needed, ", but -N ", program.per_host, " on ", counted(capacities.size(), "host"),
                              " gives ", program.per_host * capacities.size()),
                       "lower -n, raise -N, or add hosts");
  }
  if (const HostCapacity* small = short_of_memory(capacities); small != nullptr && slots < count) {
    return usage_error(
        concat(needed, ", but there is room for ", slots, ": ", some_hosts(capacities, limit_and_origin)),
        remedy_for_slots(*small));
  }
  if (slots < count) {
    const auto limited =
        std::ranges::find_if(capacities, [](const HostCapacity& capacity) { return capacity.limited_by != nullptr; });
    return usage_error(concat(needed, ", but its hosts have ", counted(slots, "slot"), placed > 0 ? " left: " : ": ",
                              some_hosts(capacities, limit_and_origin)),
                       remedy_for_slots(limited != capacities.end() ? *limited : capacities[0]));
  }
  if (program.names_hardware()) return cpu_shortage(program, capacities, needed);
  return usage_error(concat(needed, ", but the mapping by ", program.map.by, " placed fewer"), "lower -n");
}

Error obstacle(const ProgramRequest& program, std::span<const HostCapacity> capacities, std::uint64_t count) {
  const std::uint64_t slots = sum_over(capacities, &HostCapacity::limit);
  if (room_on_devices(capacities) < count) {
    return Error(concat("it needs ", counted(count, "rank"), ' ', with_devices(program.devices),
                        "; other jobs leave room for ", room_on_devices(capacities)));
  }
  if (const HostCapacity* small = short_of_memory(capacities); small != nullptr && slots < count) {
    return Error(concat("it needs ", wording::size(small->limiting_memory), " of memory each for ",
                        counted(count, "rank"), "; other jobs leave enough for ", slots));
  }
  if (slots < count) return Error(concat("it needs ", counted(count, "slot"), "; its hosts have ", slots, " free"));
  if (sum_over(capacities, &HostCapacity::room) < count) {
    return Error(concat("it needs ", each_needs(program), " for ", counted(count, "rank"),
                        "; other jobs leave enough for ", sum_over(capacities, &HostCapacity::room)));
  }
  return Error("other jobs hold slots or cores that its placement names");
}

Error over_limit(const ProgramRequest& program, const HostCapacity& capacity, std::uint32_t ranks) {
  if (is_limited_by_devices(capacity))
    return device_shortage(program, {&capacity, 1},
                           concat(capacity.node->host.name, " would get ", counted(ranks, "rank")));
  return usage_error(
      concat(capacity.node->host.name, " would get ", counted(ranks, "rank"), ", but has ", limit_and_origin(capacity)),
      remedy_for_slots(capacity));
}

Error overloaded(const ProgramRequest& program, std::uint64_t ranks, const AvailableCpus& available,
                 std::uint32_t object) {
  const std::string what =
      program.map.level == Level::host ? "the host" : concat(name_of(program.map.level), ' ', object);
  return usage_error(concat(what, " would get ", counted(ranks, "rank"), " with ", each_needs(program), ", but has ",
                            counted(available.cpus_in[object].size(), cpu_word(program)),
                            available.earlier != nullptr ? ", and earlier programs' ranks too" : ""),
                     remedy_for_cpus(program));
}

}  // namespace muster::placement
