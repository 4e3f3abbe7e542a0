// Names the addresses of one program or library. All processes that have the file share it, since reading symbols and
// lines costs far more than unwinding.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <memory>

#include "framework/stacks/stack.hpp"

namespace muster::stacks {

class Symbols {
 public:
  /// `module` belongs to `session`, which is libdw's view of one of the processes that have mapped the file.
  Symbols(std::shared_ptr<Dwfl> session, Dwfl_Module* module, std::string name, bool with_lines);

  /// The frames at an offset from the module's start: several where functions were inlined.
  const Frames& frames_at(Dwarf_Addr offset);

 private:
  struct Symbol {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    std::string_view name;
  };

  std::string function_at(Dwarf_Addr offset) const;
  Dwarf_Die* unit_at(Dwarf_Addr address, Dwarf_Addr& bias) const;
  void add_lines(Dwarf_Addr address, Frames& frames) const;

  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_;
  std::string name_;
  bool with_lines_;
  Dwarf_Addr start_ = 0;
  /// By their start, and among aliases with the best name last.
  std::vector<Symbol> functions_;
  std::map<Dwarf_Addr, Frames> known_;
};

}  // namespace muster::stacks
