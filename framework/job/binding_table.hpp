// The bindings of a job's ranks, host by host. Hosts that are alike share a pattern, and a regular pattern takes a few
// bytes.
#pragma once

#include <cstdint>
#include <map>
#include <muster/codec.hpp>
#include <span>
#include <vector>

namespace muster {

/// A rank's CPUs.
struct Binding {
  enum class Kind : std::uint8_t {
    /// No option named hardware, and no other job is on the host: see default_binding().
    by_default,
    none,
    given,
  };
  Kind kind = Kind::by_default;
  /// Logical numbers of hardware threads, when given.
  IdSet pus;

  bool operator==(const Binding&) const = default;
};

/// What Kind::by_default comes to. A rank has a core if the host's ranks are exactly as many as its `cores`, and
/// otherwise it is not bound. The daemon can tell that alone, so the head need not wait to learn the cores.
inline IdSet default_binding(const std::vector<IdSet>& cores, std::size_t ranks, std::size_t local_rank) {
  return ranks == cores.size() ? cores[local_rank] : IdSet();
}

class BindingTable {
 public:
  /// Returns the pattern's number. A host with more ranks than its pattern starts it again.
  std::uint32_t add_pattern(std::span<const Binding> bindings);
  /// As add_pattern(), for all ranks of a host. Bindings that an earlier call has had get the same pattern again.
  std::uint32_t pattern_of(std::vector<Binding> bindings);
  void add_host(std::uint32_t pattern);

  std::uint32_t host_count() const { return groups_.empty() ? 0 : groups_.back().end; }
  std::vector<Binding> on(std::uint32_t host, std::uint32_t ranks) const;

  void encode(Writer& writer) const;
  static BindingTable decode(Reader& reader);

 private:
  struct Repetition {
    std::uint32_t count = 0;
    std::uint32_t stride = 0;
    bool operator==(const Repetition&) const = default;
  };
  /// One shape, moved along the hardware threads by nested loops, the innermost first.
  struct Run {
    std::uint32_t shape = 0;
    std::uint32_t offset = 0;
    std::vector<Repetition> loops;
  };
  using Pattern = std::vector<Run>;
  /// Consecutive hosts that have one pattern: from the `end` of the group before, up to this group's.
  struct Group {
    std::uint32_t end = 0;
    std::uint32_t pattern = 0;
  };

  Run run_of(const Binding& binding);
  static Pattern fold(const Pattern& runs);
  void expand(const Run& run, std::uint32_t ranks, std::vector<Binding>& bindings) const;
  Pattern read_pattern(Reader& reader, std::uint32_t length) const;

  std::vector<Binding> shapes_;  // each begins at hardware thread 0
  std::vector<Pattern> patterns_;
  std::vector<Group> groups_;
  /// For pattern_of(), by their encoded bindings.
  std::map<Bytes, std::uint32_t> known_;
};

}  // namespace muster
