// Where a job's ranks run. A regular map has the same size, in memory and encoded, whatever the number of ranks.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <muster/job.hpp>
#include <vector>

namespace muster {

/// A rank's CPUs.
struct Binding {
  enum class Kind : std::uint8_t {
    /// No option named hardware: the daemon binds one rank to a core if they are exactly as many as its cores.
    by_default,
    none,
    given,
  };
  Kind kind = Kind::by_default;
  /// Logical numbers of hardware threads, when given.
  IdSet pus;
};

class RankMap {
 public:
  std::uint32_t size() const;
  std::uint32_t host_count() const;
  std::uint32_t host_of(Rank rank) const;
  IdSet ranks_on(std::uint32_t host) const;
  /// One for each of ranks_on(host), in order.
  std::vector<Binding> bindings_on(std::uint32_t host) const;

  void encode(Writer& writer) const;
  /// Refuses a map that is not consistent.
  static RankMap decode(Reader& reader);
};

}  // namespace muster
