#include "runtime/daemon/system/memory_poll.hpp"

#include <algorithm>
#include <csignal>
#include <muster/codec.hpp>

#include "framework/os/memory.hpp"
#include "framework/os/offload.hpp"
#include "framework/os/proc.hpp"

namespace muster::daemon {

namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(20);
constexpr Duration longest_pause = std::chrono::seconds(2);
/// So the looks take about a fiftieth of a core.
constexpr int pause_per_look = 50;
constexpr Duration time_to_confirm = std::chrono::seconds(10);

}  // namespace

void MemoryPoll::watch(Rank rank, pid_t pid) {
  watched_[rank] = pid;
  if (!next_step_) look_later(loop_.now());
}

std::optional<std::uint64_t> MemoryPoll::forget(Rank rank) {
  watched_.erase(rank);
  const auto killed = killed_.extract(rank);
  return killed ? std::optional(killed.mapped()) : std::nullopt;
}

void MemoryPoll::look() {
  next_step_.reset();
  const Duration began = loop_.now();
  std::map<Rank, std::vector<pid_t>> suspects;
  for (const auto& [rank, pid] : watched_) {
    auto tree = proc::tree_of(pid);
    std::ranges::transform(tree, tree.begin(), proc::living_thread_of);
    if (resident_memory(tree) > limit_) suspects[rank] = std::move(tree);
  }
  if (!suspects.empty()) return confirm(std::move(suspects), began);
  if (!watched_.empty()) look_later(began);
}

/// Measures again with shared pages divided, since forked workers, and ranks that share a segment, hold far less than
/// the sum of their resident sizes.
void MemoryPoll::confirm(std::map<Rank, std::vector<pid_t>> suspects, Duration began) {
  using Sizes = std::map<Rank, std::uint64_t>;
  const auto measure = [suspects = std::move(suspects)] {
    Sizes sizes;
    for (const auto& [rank, tree] : suspects) sizes[rank] = proportional_memory(tree);
    return encode(sizes);
  };
  next_step_ =
      offload(loop_, processes_, {measure, "/proc", time_to_confirm}, [this, began](const Result<Bytes>& sizes) {
        if (!sizes.ok() && warn_)
          std::exchange(
              warn_, nullptr)("a rank may be over its memory limit, but cannot be measured: " + sizes.error().cause());
        for (const auto& [rank, size] : sizes.ok() ? decode<Sizes>(sizes.value()) : Sizes()) {
          if (size <= limit_ || !watched_.contains(rank)) continue;
          killed_[rank] = size;
          for (const pid_t process : proc::tree_of(watched_.extract(rank).mapped())) ::kill(process, SIGKILL);
        }
        look_later(began);
      });
}

void MemoryPoll::look_later(Duration began) {
  next_step_ = loop_.after(std::clamp((loop_.now() - began) * pause_per_look, shortest_pause, longest_pause),
                           [this] { look(); });
}

}  // namespace muster::daemon
