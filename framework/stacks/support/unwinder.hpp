// Turns snapshots into frames.
#pragma once

#include "framework/stacks/snapshot.hpp"
#include "framework/stacks/support/symbols.hpp"

namespace muster::stacks {

class Unwinder {
 public:
  /// Debug information is slow to read, so it is read only for the frames that are to be shown.
  enum class Lines : std::uint8_t { none, of_program, all };

  explicit Unwinder(Lines lines) : lines_(lines) {}

  /// The frames of each of the process's threads.
  std::vector<Frames> unwind(const ProcessSnapshot& process);

 private:
  const Frames& frames_at(const std::shared_ptr<Dwfl>& session, Dwarf_Addr address);

  Lines lines_;
  /// By the path and the mapping's size.
  std::map<std::pair<std::string, Dwarf_Addr>, Symbols> modules_;
  /// For code that was compiled while the program ran.
  const Frames unknown_{{.function = "??"}};
};

}  // namespace muster::stacks
