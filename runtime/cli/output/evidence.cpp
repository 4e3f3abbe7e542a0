#include "runtime/cli/output/evidence.hpp"

#include <span>

#include "framework/toolbox/words.hpp"
#include "runtime/protocol/output.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::cli {

namespace {

constexpr std::size_t most_bytes_of_job = std::size_t{16} << 20;
constexpr std::size_t shortest_tail = 256;
constexpr std::size_t longest_tail = 4096;
constexpr std::size_t most_tail_lines = 10;

/// As backtrace_symbols() writes it. Open MPI puts dozens of these behind a rank's own last words.
bool is_raw_frame(const std::string& line) {
  return line.ends_with(']') && (line.find(")[0x") != std::string::npos || line.find(") [0x") != std::string::npos);
}

std::string fate_of_core(const std::string& place) {
  if (place.empty()) return "no core dumped (see `ulimit -c`)";
  if (!place.starts_with('|')) return "core dumped to " + place;
  return concat("core handed to ", place.substr(1), place == "|systemd-coredump" ? " (see `coredumpctl`)" : "");
}

}  // namespace

void LastLines::add(JobId job, std::uint32_t size, Rank rank, const std::string& file, BytesView bytes) {
  const std::size_t most = std::clamp(most_bytes_of_job / std::max(size, 1U), shortest_tail, longest_tail);
  Tail& tail = tails_[job][rank];
  tail.file = file;
  tail.is_cut = tail.bytes.size() + bytes.size() > most;
  tail.bytes += bytes.substr(bytes.size() - std::min(bytes.size(), most));
  tail.bytes.erase(0, tail.bytes.size() - std::min(tail.bytes.size(), most));
}

std::string LastLines::of(const protocol::Evidence& evidence) const {
  const auto job = tails_.find(evidence.job);
  if (job == tails_.end() || !job->second.contains(evidence.rank)) return {};
  const Tail& tail = job->second.at(evidence.rank);
  std::string text = tail.bytes;
  std::ranges::replace_if(text, protocol::is_line_end, '\n');
  auto lines = split(text, '\n');
  if (tail.is_cut && !lines.empty()) lines.front().insert(0, "...");
  std::erase_if(lines, [](const std::string& line) { return line.empty() || is_raw_frame(line); });
  if (lines.empty()) return {};
  std::string shown = concat("its last lines in ", tail.file, ':');
  for (const std::string& line : std::span(lines).last(std::min(lines.size(), most_tail_lines)))
    shown += "\n  " + printable(line);
  return shown;
}

void LastLines::forget(JobId job) { tails_.erase(job); }

std::string lines_of(const protocol::Evidence& evidence, const std::string& last_lines) {
  std::string text = concat("\npid ", evidence.pid, ", peak memory ", wording::size(evidence.peak_bytes));
  if (evidence.core) text += ", " + fate_of_core(*evidence.core);
  if (!last_lines.empty()) text += '\n' + last_lines;
  std::vector<std::string> followers;
  followers.reserve(evidence.followers.size());
  for (const auto& [status, ranks] : evidence.followers)
    followers.push_back(concat(wording::ranks(ranks), " with status ", status));
  return followers.empty() ? text : concat(text, "\nfailed after it: ", join(followers, "; "));
}

}  // namespace muster::cli
