// An ordered list of host names, in which numbered runs such as node0000 to node0999 take the room of one name.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <string>

namespace muster {

class HostList {
 public:
  /// Any name comes back exactly as it was given.
  void push_back(std::string_view name);
  std::uint32_t size() const;
  std::string operator[](std::uint32_t index) const;
  /// For people: "n[01-16],login".
  std::string to_string() const;

  void encode(Writer& writer) const;
  static HostList decode(Reader& reader);
};

}  // namespace muster
