// Host names with ranges in them, such as rack[1-2]n[01-16,20]. Mistakes throw usage errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

/// The most names in one list of hosts.
inline constexpr std::uint32_t max_hosts = 1'000'000;

inline constexpr std::string_view decimal_digits = "0123456789";

std::string zero_padded(std::uint64_t number, std::size_t width);

/// Digits alone, within the bounds. `what` names the number in the error.
std::uint32_t parse_number(std::string_view text, std::string_view what, std::uint32_t least, std::uint32_t most);

/// Refuses what ssh could take for an option, or a shell for its own syntax. `kind` is "host" or "user".
void check_name(std::string_view name, std::string_view kind, std::string_view punctuation);

/// Whether the name is +nK, the Kth host of the allocation.
inline bool is_relative_host(std::string_view name) { return name.starts_with("+n"); }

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
