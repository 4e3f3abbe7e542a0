// Gives ranks their CPUs. Each rank claims the first free CPUs of the object that it is mapped to, and is bound to the
// objects of --bind-to that contain those CPUs.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "framework/job/binding_table.hpp"
#include "runtime/protocol/placement_request.hpp"

namespace muster::placement {

/// A job's bindings so far on one host. Like hosts share one instance, so a regular job is worked out only once.
struct HostBindings {
  /// For each hardware thread, how many ranks of all programs so far claim it.
  std::vector<std::uint32_t> loads;
  /// The bindings of the latest program's ranks on this host, in order.
  std::vector<Binding> of_ranks;
  /// What the programs before that one have here, or null.
  const HostBindings* earlier = nullptr;
};

/// A host's CPUs as one program finds them.
struct AvailableCpus {
  /// Null if the program names no hardware. `usable`, `cpus` and `cpus_in` are then empty.
  const Topology* whole = nullptr;
  /// What the job's earlier programs have here, or null.
  const HostBindings* earlier = nullptr;
  /// The topology without the CPUs that other jobs hold or that --cpu-list leaves out.
  Topology usable;
  /// The usable CPUs, in the order in which they are given out.
  std::vector<IdSet> cpus;
  /// For each object of the mapping's level, its CPUs as positions in `cpus`.
  std::vector<std::vector<std::uint32_t>> cpus_in;
  /// See MapHost::room.
  std::vector<std::uint32_t> room;
  /// How many ranks the whole host has free CPUs for.
  std::uint32_t total_room = MapHost::unlimited;
  /// False if the host lacks the object to map by or bind to, which `if-supported` allows.
  bool can_bind = true;
  /// Whether no two ranks may claim one CPU.
  bool exclusive = false;
};

/// Binds one program's ranks, and caches each result for like hosts. It throws usage errors, to which the caller adds
/// the host's name.
class Binder {
 public:
  /// `store` owns the HostBindings that are returned.
  Binder(const protocol::ProgramRequest& program, std::deque<HostBindings>& store) : program_(program), store_(store) {}

  /// `held` are the hardware threads of other jobs.
  const AvailableCpus& available_cpus(const Topology* topology, const IdSet& held, const HostBindings* earlier);
  /// Adds a rank for each of the objects. If the ranks do not fit, all stay unbound if `may_unbind`, or it throws.
  const HostBindings* bind(const AvailableCpus& available, const std::vector<std::uint32_t>& objects, bool may_unbind);
  /// Adds ranks whose hardware threads are chosen already.
  const HostBindings* pin(const AvailableCpus& available, std::span<const IdSet> pus);
  /// As pin(), for threads that are known to be free. Each binding is widened to the objects of --bind-to.
  const HostBindings* pin_and_widen(const AvailableCpus& available, std::span<const IdSet> pus);
  const HostBindings* leave_unbound(const AvailableCpus& available, std::uint32_t ranks, Binding::Kind kind);

 private:
  Level cpu_level() const { return program_.map.hwthread_cpus ? Level::hwthread : Level::core; }
  std::uint32_t cpus_per_rank() const { return std::max(program_.cpus_per_rank, 1U); }
  void choose_cpus(AvailableCpus& available, const IdSet& held) const;
  void count_room(AvailableCpus& available) const;
  std::vector<std::uint32_t> next_cpus(const AvailableCpus& available, std::uint32_t object,
                                       const HostBindings& bound) const;
  bool bind_rank(const AvailableCpus& available, std::uint32_t object, HostBindings& bound) const;
  void add_rank(const AvailableCpus& available, IdSet pus, HostBindings& bound) const;
  HostBindings& start_bindings(const AvailableCpus& available);

  const protocol::ProgramRequest& program_;
  std::deque<HostBindings>& store_;
  std::map<std::tuple<const Topology*, std::string, const HostBindings*>, AvailableCpus> available_;
  std::map<std::tuple<const AvailableCpus*, std::vector<std::uint32_t>, bool>, const HostBindings*, std::less<>>
      bound_to_objects_;
  std::map<std::tuple<const AvailableCpus*, std::uint32_t, Binding::Kind>, const HostBindings*> unbound_;
};

/// How many ranks claim the CPU.
std::uint32_t load_of(const IdSet& cpu, const HostBindings* bound);
/// "core" or "hardware thread".
std::string_view cpu_word(const protocol::ProgramRequest& program);

}  // namespace muster::placement
