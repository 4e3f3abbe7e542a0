// Puts the writer's pieces where they belong, and never over what an earlier run has left there. Only the writer's
// thread uses it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <muster/descriptor.hpp>
#include <set>
#include <vector>

#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

class Sink {
 public:
  using Piece = OutputWriter::Piece;

  /// `writes` counts the calls that have written something, for another thread to see.
  explicit Sink(std::atomic<std::uint64_t>& writes) : writes_(writes) {}

  /// The pieces have one destination and one action. A destination fails once, and takes nothing afterwards.
  std::optional<Error> take(std::vector<Piece>& pieces);

 private:
  /// A folder that is a job's own, and how to find it again when a later run has put it aside.
  struct Claim {
    /// Where it would be then, less the number.
    std::string aside;
    /// What moves, within the folder; empty for all of it.
    std::string marker;
    /// The marker's, once it has been made.
    ino_t inode = 0;
  };

  std::optional<Error> write(std::vector<Piece>& pieces);
  int file(const Destination& to);
  std::string folder_now(const std::string& folder) const;
  std::optional<Error> claim(const Piece& piece);
  void claim_results_in(const std::string& folder);
  void close_files();
  std::optional<Error> perform(const Piece& piece);
  void widen_when_busy(std::size_t bytes);

  std::atomic<std::uint64_t>& writes_;
  std::map<std::string, Descriptor> open_;
  /// The first failure of a close, which is when a file server may first tell of a failed write.
  std::optional<Error> close_failure_;
  /// The files that are this process's own, outside of claimed folders.
  std::set<std::string> made_;
  std::map<std::string, Claim> claimed_;
  std::vector<Destination> failed_;
  std::size_t bytes_out_ = 0;
};

}  // namespace muster::cli
