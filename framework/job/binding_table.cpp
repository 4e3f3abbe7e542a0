#include "framework/job/binding_table.hpp"

#include <algorithm>
#include <optional>

#include "framework/hardware/topology.hpp"

namespace muster {

namespace {

/// A run's shape and its number of loops share one number on the wire.
constexpr std::uint32_t loop_bits = 2;
constexpr std::uint32_t most_loops = (1U << loop_bits) - 1;

/// A group's first number carries two flags: that a count of hosts follows, and that its pattern does. The bits above
/// them hold the length of the pattern that follows, or else the number of an earlier pattern.
constexpr std::uint32_t counts_hosts = 1;
constexpr std::uint32_t brings_pattern = 2;
constexpr std::uint32_t group_flag_bits = 2;

Binding moved(const Binding& binding, std::int64_t distance) {
  Binding result{binding.kind};
  for (const auto range : binding.pus.ranges())
    result.pus.insert({static_cast<IdSet::Id>(range.first + distance), static_cast<IdSet::Id>(range.end + distance)});
  return result;
}

}  // namespace

BindingTable::Run BindingTable::run_of(const Binding& binding) {
  const std::uint32_t offset = binding.pus.empty() ? 0 : binding.pus[0];
  Binding shape = moved(binding, -std::int64_t{offset});
  const auto number = static_cast<std::uint32_t>(std::ranges::find(shapes_, shape) - shapes_.begin());
  if (number == shapes_.size()) shapes_.push_back(std::move(shape));
  return {number, offset};
}

// Puts one more loop around neighbours that are alike and evenly spaced.
BindingTable::Pattern BindingTable::fold(const Pattern& runs) {
  Pattern folded;
  for (std::size_t at = 0, end = 1; at < runs.size(); at = end++) {
    Run& run = folded.emplace_back(runs[at]);
    if (end == runs.size() || runs[end].offset < run.offset) continue;
    const std::uint32_t stride = runs[end].offset - run.offset;
    while (end < runs.size() && runs[end].shape == run.shape && runs[end].loops == run.loops &&
           runs[end].offset == runs[end - 1].offset + stride)
      ++end;
    if (end - at > 1) run.loops.push_back({static_cast<std::uint32_t>(end - at), stride});
  }
  return folded;
}

std::uint32_t BindingTable::add_pattern(std::span<const Binding> bindings) {
  Pattern pattern;
  for (const Binding& binding : bindings) pattern.push_back(run_of(binding));
  for (std::uint32_t pass = 0; pass < most_loops && pattern.size() > 1; ++pass) pattern = fold(pattern);
  patterns_.push_back(std::move(pattern));
  return static_cast<std::uint32_t>(patterns_.size() - 1);
}

std::uint32_t BindingTable::pattern_of(std::vector<Binding> bindings) {
  if (std::ranges::count(bindings, bindings[0]) == std::ssize(bindings)) bindings.resize(1);
  const auto [known, fresh] = known_.try_emplace(muster::encode(bindings));
  if (fresh) known->second = add_pattern(bindings);
  return known->second;
}

void BindingTable::add_host(std::uint32_t pattern) {
  if (groups_.empty() || groups_.back().pattern != pattern) groups_.push_back({host_count(), pattern});
  ++groups_.back().end;
}

void BindingTable::expand(const Run& run, std::uint32_t ranks, std::vector<Binding>& bindings) const {
  for (std::uint32_t turn = 0; bindings.size() < ranks; ++turn) {
    std::uint32_t offset = run.offset;
    std::uint32_t outer = turn;
    for (const Repetition loop : run.loops) {
      offset += outer % loop.count * loop.stride;
      outer /= loop.count;
    }
    if (outer > 0) return;
    bindings.push_back(moved(shapes_[run.shape], offset));
  }
}

std::vector<Binding> BindingTable::on(std::uint32_t host, std::uint32_t ranks) const {
  std::vector<Binding> bindings;
  if (host >= host_count()) return bindings;
  bindings.reserve(ranks);
  const Pattern& pattern = patterns_[std::ranges::upper_bound(groups_, host, {}, &Group::end)->pattern];
  for (std::size_t run = 0; bindings.size() < ranks; ++run) expand(pattern[run % pattern.size()], ranks, bindings);
  return bindings;
}

void BindingTable::encode(Writer& writer) const {
  writer.write(shapes_, groups_.size());
  std::vector<std::optional<std::size_t>> numbers(patterns_.size());
  std::size_t written = 0;
  std::uint32_t start = 0;
  for (const Group group : groups_) {
    const std::uint32_t hosts = group.end - std::exchange(start, group.end);
    auto& number = numbers[group.pattern];
    writer.write(number.value_or(patterns_[group.pattern].size()) << group_flag_bits | (number ? 0 : brings_pattern) |
                 (hosts > 1 ? counts_hosts : 0));
    if (hosts > 1) writer.write(hosts);
    if (number) continue;
    number = written++;
    for (const Run& run : patterns_[group.pattern]) {
      writer.write(run.shape << loop_bits | run.loops.size(), run.offset);
      for (const Repetition loop : run.loops) writer.write(loop);
    }
  }
}

BindingTable::Pattern BindingTable::read_pattern(Reader& reader, std::uint32_t length) const {
  Pattern pattern;
  while (pattern.size() < length) {
    const auto head = reader.read<std::uint32_t>();
    Run run{head >> loop_bits, reader.read<std::uint32_t>()};
    Reader::require(run.shape < shapes_.size() && run.offset < max_pus, "a binding is out of range");
    while (run.loops.size() < (head & most_loops)) {
      const Repetition loop = run.loops.emplace_back(reader.read<Repetition>());
      Reader::require(loop.count > 0 && std::uint64_t{loop.count - 1} * loop.stride < max_pus,
                      "a run of bindings is out of range");
    }
    pattern.push_back(std::move(run));
  }
  Reader::require(!pattern.empty(), "a pattern of bindings is empty");
  return pattern;
}

BindingTable BindingTable::decode(Reader& reader) {
  BindingTable table;
  table.shapes_ = reader.read<std::vector<Binding>>();
  for (const Binding& shape : table.shapes_) {
    Reader::require(shape.pus.empty() ? shape.kind < Binding::Kind::given
                                      : shape.kind == Binding::Kind::given && shape.pus.ranges().back().end <= max_pus,
                    "a binding is impossible");
  }
  for (auto left = reader.read_count(); left > 0; --left) {
    const auto head = reader.read<std::uint32_t>();
    const auto hosts = (head & counts_hosts) != 0 ? reader.read<std::uint32_t>() : 1;
    std::uint32_t pattern = head >> group_flag_bits;
    if ((head & brings_pattern) != 0) {
      table.patterns_.push_back(table.read_pattern(reader, pattern));
      pattern = static_cast<std::uint32_t>(table.patterns_.size() - 1);
    }
    Reader::require(hosts > 0 && hosts <= max_ranks - table.host_count() && pattern < table.patterns_.size(),
                    "a group of hosts is impossible");
    table.groups_.push_back({table.host_count() + hosts, pattern});
  }
  return table;
}

}  // namespace muster
