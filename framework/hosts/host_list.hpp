// An ordered list of host names, in which numbered runs such as node0000 to node0999 take the room of one name.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <string>
#include <vector>

namespace muster {

class HostList {
 public:
  /// Any name comes back exactly as it was given.
  void push_back(std::string_view name);
  std::uint32_t size() const { return runs_.empty() ? 0 : runs_.back().start + runs_.back().count; }
  std::string operator[](std::uint32_t index) const;
  /// For people: "n[01-16],login".
  std::string to_string() const;

  void encode(Writer& writer) const;
  static HostList decode(Reader& reader);

 private:
  /// Names that differ only in one number, which counts upwards.
  struct Run {
    std::string first;
    std::uint32_t start = 0;  ///< the index of `first` in the list
    std::uint32_t count = 1;
    /// Where the number stands in `first`. Unknown while the run has one name.
    std::uint32_t digits_at = 0;
    std::uint32_t width = 0;

    std::string_view prefix() const { return std::string_view(first).substr(0, digits_at); }
    std::string_view suffix() const { return std::string_view(first).substr(digits_at + width); }
    std::string number(std::uint32_t offset) const;
    std::string name(std::uint32_t offset) const;
    bool extend(std::string_view next);
  };

  std::vector<Run> runs_;
};

}  // namespace muster
