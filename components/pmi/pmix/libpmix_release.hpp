// A release of libpmix.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace muster::pmix {

struct LibpmixRelease {
  std::array<unsigned, 3> numbers{};

  /// Reads the first three numbers of a text such as "OpenPMIx 4.2.2rc2 (PMIx Standard: 4.2)".
  static LibpmixRelease parse(std::string_view text) {
    LibpmixRelease release;
    const char* const end = text.data() + text.size();
    const char* next = text.data() + std::min(text.find_first_of("0123456789"), text.size());
    for (unsigned& number : release.numbers) {
      next = std::from_chars(next, end, number).ptr;
      if (next == end || *next++ != '.') break;
    }
    return release;
  }

  bool is_before(unsigned major, unsigned minor = 0, unsigned patch = 0) const {
    return numbers < std::array{major, minor, patch};
  }
  /// Whether the relay knows this release's protocol, as a client or as a server.
  bool suits_relay() const { return !is_before(2, 1) && is_before(6, 2); }
};

}  // namespace muster::pmix
