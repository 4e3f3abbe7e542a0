// One stream of a job, held back until the job has ended. What several sources write alike is kept once.
//
// The texts form a tree: a source follows a branch for as long as it writes the same, and forks a new one at the first
// byte that differs. Each branch ends with some source, so there are no more branches than sources.
#pragma once

#include <functional>
#include <map>
#include <muster/id_set.hpp>
#include <vector>

#include "runtime/cli/output/spill_store.hpp"

namespace muster::cli {

/// Its members may block on a file, and throw.
class HeldOutput {
 public:
  using Source = IdSet::Id;
  using Write = std::function<void(BytesView)>;

  /// After it has thrown once, later calls do nothing.
  void add(Source source, BytesView bytes);
  /// Writes each different text once, in the order of their first sources. With `heading`, each text stands under a
  /// heading, and gets a final newline if it lacks one.
  void write_all(const Write& write, const std::function<std::string(const IdSet& sources)>& heading = {}) const;

 private:
  struct Position {
    std::uint32_t branch = 0;
    /// Among the branch's own bytes.
    std::uint64_t offset = 0;

    auto operator<=>(const Position&) const = default;
  };

  struct Branch {
    Position fork;
    std::uint64_t size = 0;
    /// Where its bytes lie in the store. Each extent is twice as long as the one before.
    std::vector<std::uint64_t> extents;
  };

  void advance(Position& at, BytesView bytes);
  void append(Branch& branch, BytesView bytes);
  /// Some of the bytes from there on, and no more than `most`.
  Bytes read(Position from, std::uint64_t most) const;
  /// Returns the last byte.
  char write_text(Position end, const Write& write) const;

  SpillStore store_;
  std::vector<Branch> branches_ = std::vector<Branch>(1);
  std::map<std::pair<Position, char>, std::uint32_t> forks_;
  std::map<Source, Position> positions_;
  bool is_broken_ = false;
};

}  // namespace muster::cli
