// Gives ranks their CPUs. Each rank claims the first free ones of its object, and is bound to what contains them.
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

/// What a job has so far on one host. Like hosts share one, so a regular job is worked out once, not once a host.
struct Claims {
  /// By hardware thread, the ranks that claim it.
  std::vector<std::uint32_t> loads;
  /// Those of the last program, by local rank, and what the programs before it have.
  std::vector<Binding> bindings;
  const Claims* earlier = nullptr;
};

/// A host's CPUs as one program finds them.
struct Layout {
  /// Null, like the rest is empty, where the program names no hardware.
  const Topology* whole = nullptr;
  const Claims* claims = nullptr;
  /// Without what other jobs hold and --cpu-list leaves out.
  Topology usable;
  /// The CPUs, in the order in which they are given out, and for each object of the mapping's level those in it.
  std::vector<IdSet> cpus;
  std::vector<std::vector<std::uint32_t>> cpus_in;
  /// MapHost::room, and the ranks that the whole host has CPUs for.
  std::vector<std::uint32_t> room;
  std::uint32_t capacity = MapHost::unlimited;
  /// False where if-supported finds no such object.
  bool can_bind = true;
  /// Whether no two ranks may claim one CPU.
  bool exclusive = false;
};

/// Serves one program. Its mistakes are usage errors, which the caller places at a host.
class Binder {
 public:
  /// New claims go into `store`.
  Binder(const protocol::ProgramRequest& program, std::deque<Claims>& store) : program_(program), store_(store) {}

  const Layout& layout(const Topology* topology, const IdSet& held, const Claims* claims);
  /// Adds a rank for each of the objects. If they do not fit, they stay unbound where `may_unbind`.
  const Claims* bind(const Layout& layout, const std::vector<std::uint32_t>& objects, bool may_unbind);
  /// Adds ranks whose hardware threads are chosen already.
  const Claims* pin(const Layout& layout, std::span<const IdSet> pus);
  /// The same for free ones, with each rank bound to the objects of --bind-to that contain its own.
  const Claims* pin_and_widen(const Layout& layout, std::span<const IdSet> pus);
  const Claims* leave_unbound(const Layout& layout, std::uint32_t ranks, Binding::Kind kind);

 private:
  Level cpu_level() const { return program_.map.hwthread_cpus ? Level::hwthread : Level::core; }
  std::uint32_t cpus_per_rank() const { return std::max(program_.cpus_per_rank, 1U); }
  void choose_cpus(Layout& layout, const IdSet& held) const;
  void measure(Layout& layout) const;
  std::vector<std::uint32_t> next_cpus(const Layout& layout, std::uint32_t object, const Claims& claims) const;
  bool claim(const Layout& layout, std::uint32_t object, Claims& claims) const;
  void add_rank(const Layout& layout, IdSet pus, Claims& claims) const;
  Claims& copy_of(const Layout& layout);

  const protocol::ProgramRequest& program_;
  std::deque<Claims>& store_;
  std::map<std::tuple<const Topology*, std::string, const Claims*>, Layout> layouts_;
  std::map<std::tuple<const Layout*, std::vector<std::uint32_t>, bool>, const Claims*, std::less<>> bound_;
  std::map<std::tuple<const Layout*, std::uint32_t, Binding::Kind>, const Claims*> unbound_;
};

/// How many ranks claim the CPU.
std::uint32_t load_of(const IdSet& cpu, const Claims* claims);
/// "core" or "hardware thread".
std::string_view cpu_word(const protocol::ProgramRequest& program);

}  // namespace muster::placement
