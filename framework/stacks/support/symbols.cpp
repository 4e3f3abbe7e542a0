#include "framework/stacks/support/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <muster/text.hpp>
#include <span>
#include <utility>

namespace muster::stacks {

namespace {

template <class Value>
using Malloced = std::unique_ptr<Value, decltype([](void* memory) { std::free(memory); })>;  // NOLINT(*-no-malloc)

/// Among the names of one function, the one that programs call has the greatest merit: MPI_Send beside PMPI_Send, and
/// nanosleep beside __GI___nanosleep.
auto merit_of(std::string_view name) {
  return std::tuple(name.starts_with("MPI_"), !name.starts_with('_'), -std::ssize(name), name);
}

/// A demangled name without its return type, template arguments and parameters.
std::string bare_name(std::string_view whole) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const char letter = whole[at];
    if (whole.substr(at).starts_with(anonymous)) {
      at += anonymous.size() - 1;
    } else if (depth == 0 && name.ends_with("operator")) {
      return name.append(whole.substr(at, whole.find('(', at + 1) - at));
    } else if (letter == '<' || letter == '(' || letter == '[') {
      ++depth;
    } else if (letter == '>' || letter == ')' || letter == ']') {
      --depth;
    } else if (depth == 0 && letter == ' ') {
      // What came before is the return type, unless `const` or a clone's suffix follows the parameters.
      if (whole[at - 1] != ')' && !whole.substr(at).starts_with(" [")) name.clear();
      if (whole.substr(at).starts_with(" const")) at += std::string_view("const").size();
    } else if (depth == 0) {
      name += letter;
    }
  }
  return name;
}

std::string readable_name(std::string_view symbol) {
  // Drops a symbol's version, and the compiler's suffix for a part or a copy of the function.
  std::string name(symbol.substr(0, symbol.find_first_of("@.", 1)));
  if (name.starts_with("PMPI_")) return name.substr(1);
  // gfortran's name for a module's procedure.
  if (const auto at = name.find("_MOD_"); name.starts_with("__") && at != std::string::npos && at > 2)
    return concat(name.substr(2, at - 2), "::", name.substr(at + std::string_view("_MOD_").size()));
  if (!name.starts_with("_Z")) return name;
  const Malloced<char> demangled(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  return demangled ? bare_name(demangled.get()) : name;
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute{};
  const char* name = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&function);
  return name != nullptr ? readable_name(name) : "";
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

/// The inlined functions around an address, the innermost first.
std::vector<Dwarf_Die> inlined_at(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Die* scopes = nullptr;
  if (dwarf_getscopes(&unit, address, &scopes) <= 0) return {};
  // dwarf_getscopes() continues with the scopes in which an inlined function was defined, and dwarf_getscopes_die()
  // with those in which it was called.
  const Malloced<Dwarf_Die> innermost(scopes);
  const int count = dwarf_getscopes_die(innermost.get(), &scopes);
  if (count <= 0) return {};
  const Malloced<Dwarf_Die> all(scopes);
  std::vector<Dwarf_Die> inlined;
  for (Dwarf_Die& scope : std::span(all.get(), static_cast<std::size_t>(count))) {
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) inlined.push_back(scope);
  }
  return inlined;
}

}  // namespace

Symbols::Symbols(std::shared_ptr<Dwfl> session, Dwfl_Module* module, std::string name, bool with_lines)
    : session_(std::move(session)), module_(module), name_(std::move(name)), with_lines_(with_lines) {
  dwfl_module_info(module_, nullptr, &start_, nullptr, nullptr, nullptr, nullptr, nullptr);
  for (int index = dwfl_module_getsymtab(module_) - 1; index > 0; --index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* text = dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (text != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
      functions_.push_back({address - start_, address - start_ + symbol.st_size, text});
  }
  std::ranges::sort(functions_, [](const Symbol& one, const Symbol& other) {
    return one.start != other.start ? one.start < other.start : merit_of(one.name) < merit_of(other.name);
  });
}

const Frames& Symbols::frames_at(Dwarf_Addr offset) {
  Frames& frames = known_[offset];
  if (!frames.empty()) return frames;
  frames.push_back({.function = function_at(offset), .module = name_});
  if (with_lines_) add_lines(start_ + offset, frames);
  return frames;
}

std::string Symbols::function_at(Dwarf_Addr offset) const {
  const auto after = std::ranges::upper_bound(functions_, offset, {}, &Symbol::start);
  if (after != functions_.begin() && offset < (after - 1)->end) return readable_name((after - 1)->name);
  return fmt::format("{}+{:#x}", name_, offset);
}

/// Clang writes no index of the units' addresses, so all units may have to be searched.
Dwarf_Die* Symbols::unit_at(Dwarf_Addr address, Dwarf_Addr& bias) const {
  Dwarf_Die* unit = dwfl_module_addrdie(module_, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

void Symbols::add_lines(Dwarf_Addr address, Frames& frames) const {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(address, bias);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  Dwarf_Files* files = nullptr;
  int number = 0;
  if (line == nullptr || dwarf_lineno(line, &number) != 0 || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return;
  frames.back().file = text_or_empty(dwarf_linesrc(line, nullptr, nullptr));
  frames.back().line = static_cast<std::uint32_t>(number);
  for (Dwarf_Die& inlined : inlined_at(*unit, address - bias)) {
    frames.push_back({std::exchange(frames.back().function, name_of(inlined)),
                      text_or_empty(dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr)),
                      static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line)), name_});
  }
}

}  // namespace muster::stacks
