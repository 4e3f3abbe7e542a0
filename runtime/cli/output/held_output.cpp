#include "runtime/cli/output/held_output.hpp"

#include <algorithm>
#include <bit>

namespace muster::cli {

namespace {

constexpr std::uint64_t first_extent = 64;
constexpr std::uint64_t longest_read = std::uint64_t{256} << 10;

struct ExtentPosition {
  std::size_t extent;
  std::uint64_t offset;
  std::uint64_t room;
};

ExtentPosition locate(std::uint64_t offset) {
  const auto extent = static_cast<std::size_t>(std::bit_width(offset / first_extent + 1) - 1);
  const std::uint64_t size = first_extent << extent;
  const std::uint64_t within = offset - (size - first_extent);
  return {extent, within, size - within};
}

}  // namespace

void HeldOutput::add(Source source, BytesView bytes) {
  if (bytes.empty() || std::exchange(is_broken_, true)) return;
  advance(positions_[source], bytes);
  is_broken_ = false;
}

void HeldOutput::advance(Position& at, BytesView bytes) {
  while (!bytes.empty()) {
    if (Branch& branch = branches_[at.branch]; at.offset == branch.size) {
      append(branch, bytes);
      at.offset = branch.size;
      return;
    }
    const Bytes known = read(at, bytes.size());
    const auto alike = static_cast<std::size_t>(std::ranges::mismatch(known, bytes).in1 - known.begin());
    at.offset += alike;
    bytes.remove_prefix(alike);
    if (alike == known.size()) continue;
    const auto [fork, is_new] = forks_.try_emplace({at, bytes[0]}, static_cast<std::uint32_t>(branches_.size()));
    if (is_new) branches_.push_back({at});
    at = {fork->second};
  }
}

void HeldOutput::append(Branch& branch, BytesView bytes) {
  while (!bytes.empty()) {
    const auto [extent, offset, room] = locate(branch.size);
    if (offset == 0) branch.extents.push_back(store_.reserve(room));
    const BytesView part = bytes.substr(0, room);
    store_.write(branch.extents[extent] + offset, part);
    branch.size += part.size();
    bytes.remove_prefix(part.size());
  }
}

Bytes HeldOutput::read(Position from, std::uint64_t most) const {
  const Branch& branch = branches_[from.branch];
  const auto [extent, offset, room] = locate(from.offset);
  return store_.read(branch.extents[extent] + offset, std::min({most, room, branch.size - from.offset, longest_read}));
}

char HeldOutput::write_text(Position end, const Write& write) const {
  std::vector<Position> ends{end};
  while (ends.back().branch != 0) ends.push_back(branches_[ends.back().branch].fork);
  // A short text is written at once, so that no other process comes between its parts.
  Bytes block;
  for (; !ends.empty(); ends.pop_back()) {
    for (Position at{ends.back().branch}; at != ends.back();) {
      if (block.size() >= longest_read) write(std::exchange(block, {}));
      const Bytes part = read(at, ends.back().offset - at.offset);
      at.offset += part.size();
      block += part;
    }
  }
  write(block);
  return block.empty() ? '\n' : block.back();
}

void HeldOutput::write_all(const Write& write, const std::function<std::string(const IdSet&)>& heading) const {
  std::map<Position, IdSet> alike;
  for (const auto& [source, end] : positions_) alike[end].insert(source);
  for (const auto& [source, end] : positions_) {
    const auto sources = alike.extract(end);
    if (!sources) continue;
    if (heading) write(heading(sources.mapped()));
    if (write_text(end, write) != '\n' && heading) write("\n");
  }
}

}  // namespace muster::cli
