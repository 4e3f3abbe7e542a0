#include "mapping.hpp"

#include <span>

#include "request.hpp"

namespace muster::simple {
namespace {

constexpr std::size_t longest_mapping = longest_value - 64;  // leaves room for the rest of the reply

/// "(vector,(FIRST HOST,HOSTS,RANKS ON EACH),...)"
std::optional<std::string> as_blocks(std::span<const std::uint32_t> hosts) {
  std::size_t next = 0;
  auto run_length = [&] {
    std::size_t end = next;
    while (end < hosts.size() && hosts[end] == hosts[next]) ++end;
    return end - next;
  };
  std::string text = "(vector";
  while (next < hosts.size()) {
    const std::uint32_t first = hosts[next];
    const std::size_t each = run_length();
    std::uint32_t count = 0;
    for (; next < hosts.size() && hosts[next] == first + count && run_length() == each; next += each) ++count;
    text += concat(",(", first, ',', count, ',', each, ')');
    if (text.size() > longest_mapping) return std::nullopt;
  }
  return text + ')';
}

/// The length of the shortest start that, repeated, gives the whole sequence (by the Knuth-Morris-Pratt table).
std::size_t period_of(const std::vector<std::uint32_t>& hosts) {
  std::vector<std::size_t> border(hosts.size());
  for (std::size_t index = 1, length = 0; index < hosts.size(); ++index) {
    while (length > 0 && hosts[index] != hosts[length]) length = border[length - 1];
    if (hosts[index] == hosts[length]) ++length;
    border[index] = length;
  }
  return hosts.size() - border.back();
}

}  // namespace

std::optional<std::string> process_mapping(const std::vector<std::uint32_t>& hosts) {
  if (auto whole = as_blocks(hosts)) return whole;
  // Clients repeat the blocks until they have placed every rank.
  return as_blocks(std::span(hosts).first(period_of(hosts)));
}

std::optional<std::string> process_mapping(const Job& job) {
  std::vector<std::uint32_t> hosts(job.size());
  for (std::uint32_t host = 0; host < job.host_count(); ++host) {
    for (const Rank rank : job.ranks_on(host)) hosts[rank] = host;
  }
  return process_mapping(hosts);
}

}  // namespace muster::simple
