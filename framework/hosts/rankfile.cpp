#include "framework/hosts/rankfile.hpp"

#include <algorithm>

#include "framework/hardware/topology.hpp"
#include "framework/hosts/entry_lines.hpp"
#include "framework/hosts/host_identity.hpp"
#include "framework/hosts/named_hosts.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

constexpr const char* rankfile_usage = "write each line as in: rank 0=node1 slot=0-3";

struct RankEntry {
  std::uint32_t rank = 0;
  Host host;
  std::vector<MapLine::Cpus> cpus;
};

std::vector<IdSet::Range> parse_cpu_ranges(std::string_view text) {
  std::vector<IdSet::Range> ranges;
  for (const std::string& item : split(text, ',')) {
    const auto [low, high] = range_ends(item);
    const std::uint32_t first = parse_number(low, "a CPU", 0, max_pus - 1);
    const std::uint32_t last = parse_number(high, "a range's end", first, max_pus - 1);
    ranges.push_back({first, last + 1});
  }
  if (ranges.empty()) throw usage_error("expected a list of CPUs such as 0-3,8, but found nothing");
  return ranges;
}

/// CPUS, PACKAGE:CPUS, or SPACKAGE or PPACKAGE for a whole package. CPUS may be *.
MapLine::Cpus parse_slot_item(std::string_view item) {
  MapLine::Cpus cpus;
  const bool lettered = item.find_first_of("SsPp") == 0;
  if (const std::size_t colon = item.find(':'); lettered || colon != std::string_view::npos) {
    cpus.package = parse_number(item.substr(0, colon).substr(lettered ? 1 : 0), "a package", 0, max_pus - 1);
    item = colon == std::string_view::npos ? "*" : item.substr(colon + 1);
  }
  if (item == "*") return cpus;
  for (const auto range : parse_cpu_ranges(item)) cpus.numbers.insert(range);
  return cpus;
}

Host only_host(const std::string& text) {
  NamedHosts named;
  try {
    named = parse_host_options({text});
  } catch (const Error& error) {
    throw usage_error(error.cause(), error.remedy());
  }
  if (named.listed.size() != 1 || !named.excluded.empty() || named.listed[0].slots_are_limit)
    throw usage_error(concat("expected one host, but found ", in_quotes(text)), rankfile_usage);
  return std::move(named.listed[0]);
}

RankEntry parse_rank_entry(std::span<const EntryWord> words, const std::string& place) {
  if (!is_rank_entry(words))
    throw usage_error(concat("expected rank N=HOST, but found ", in_quotes(words[0].text)), rankfile_usage);
  RankEntry entry{parse_number(words[1].text, "the rank", 0, max_ranks - 1), only_host(*words[1].value)};
  entry.host.origin = place;
  const std::string key = words.size() == 3 ? lower_case(words[2].text) : "";
  if ((key != "slot" && key != "slots") || words[2].value.value_or("").empty())
    throw usage_error("expected slot=CPUS, and nothing else, after the host", rankfile_usage);
  for (const std::string& item : split(*words[2].value, ';')) entry.cpus.push_back(parse_slot_item(item));
  if (entry.cpus.empty()) throw usage_error("expected CPUs after slot=", rankfile_usage);
  return entry;
}

}  // namespace

RankLines sequence_of(const std::vector<Host>& listed, const ThisHost& own) {
  HostFinder finder(own);
  RankLines sequence;
  for (const Host& host : listed) {
    const std::uint32_t number = finder.add(host, static_cast<std::uint32_t>(sequence.hosts.size()));
    if (number == sequence.hosts.size())
      sequence.hosts.push_back({.name = host.name, .user = host.user, .port = host.port, .origin = host.origin});
    ++sequence.hosts[number].slots;
    sequence.lines.push_back({.host = number, .place = host.origin});
  }
  return sequence;
}

RankLines parse_rankfile(const std::vector<TextLine>& lines, const std::string& file, const ThisHost& own) {
  std::vector<RankEntry> entries;
  for_each_entry(lines, file,
                 [&](auto words, const std::string& place) { entries.push_back(parse_rank_entry(words, place)); });
  if (entries.empty()) throw usage_error("expected at least one rank", rankfile_usage).at(file);
  std::ranges::stable_sort(entries, {}, &RankEntry::rank);

  std::vector<Host> listed;
  for (RankEntry& entry : entries) {
    if (entry.rank != listed.size()) {
      throw usage_error(entry.rank < listed.size()
                            ? concat("rank ", entry.rank, " was already placed at ", listed.back().origin)
                            : concat("rank ", entry.rank, " is placed, but rank ", listed.size(), " is not"),
                        "give each rank from 0 upwards one line")
          .at(entry.host.origin);
    }
    listed.push_back(std::move(entry.host));
  }
  RankLines ranks = sequence_of(listed, own);
  for (RankEntry& entry : entries) ranks.lines[entry.rank].cpus = std::move(entry.cpus);
  return ranks;
}

std::vector<std::uint32_t> parse_cpu_list(std::string_view text) {
  std::vector<std::uint32_t> numbers;
  IdSet seen;
  for (const auto range : parse_cpu_ranges(text)) {
    IdSet fresh = IdSet::between(range.first, range.end);
    fresh.erase(seen);
    for (const auto number : fresh) numbers.push_back(number);
    seen.insert(range);
  }
  return numbers;
}

}  // namespace muster
