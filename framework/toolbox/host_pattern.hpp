// Host names with ranges in them, such as rack[1-2]n[01-16,20]. Mistakes throw usage errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/toolbox/numbers.hpp"

namespace muster {

/// The most names in one list of hosts.
inline constexpr std::uint32_t max_hosts = 1'000'000;

/// Refuses what ssh could take for an option, or a shell for its own syntax. `kind` is "host" or "user".
void check_name(std::string_view name, std::string_view kind, std::string_view punctuation);

/// Whether the name is +nK, the Kth host of the allocation.
inline bool is_relative_host(std::string_view name) { return name.starts_with("+n"); }

/// The parts of a list between its commas, but for those inside brackets.
std::vector<std::string_view> host_items(std::string_view list);

class HostPattern {
 public:
  /// A name, a pattern, an IPv6 address with or without brackets, or +nK.
  explicit HostPattern(std::string_view text);

  /// How many names it stands for, or some number above max_hosts.
  std::uint64_t size() const;
  std::vector<std::string> expand() const;

 private:
  struct Numbers {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::size_t width = 0;
  };
  /// A pair of brackets and the text after it.
  struct Group {
    std::vector<Numbers> ranges;
    std::string after;
  };

  static Numbers parse_range(std::string_view text);
  void parse_groups(std::string_view text);

  std::string start_;
  std::vector<Group> groups_;
};

}  // namespace muster
