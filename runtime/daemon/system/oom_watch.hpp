// Tells whether the kernel's out-of-memory killer has struck of late. An old kill says nothing of a rank that dies now.
#pragma once

#include <algorithm>
#include <muster/loop.hpp>

#include "framework/os/memory.hpp"
#include "runtime/job/verdict.hpp"

namespace muster::daemon {

class OomWatch {
 public:
  explicit OomWatch(Loop& loop) : loop_(loop) {}

  /// Each job holds the result while it runs. Kills from before the first of the running jobs explain nothing. The
  /// counter is first read after a delay, so a short job never reads it.
  [[nodiscard]] std::shared_ptr<Interface> keep_watching() {
    auto readings = readings_.lock();
    if (readings) return readings;
    counter_.reset();
    readings_ = readings = std::make_shared<Readings>();
    readings->next = loop_.after(first_delay, [this] { read(); });
    return readings;
  }

  /// Uses up one recent kill, if there is any: each explains one death.
  std::optional<verdict::MemoryKill> explain_death() {
    using Kind = verdict::MemoryKill::Kind;
    if (!counter_ || counter_->read().value_or(0) <= explained_) return std::nullopt;
    ++explained_;
    return verdict::MemoryKill{counter_->is_host_wide() ? Kind::on_host : Kind::in_cgroup};
  }

 private:
  struct Readings final : Interface {
    Handle next;
  };

  static constexpr Duration first_delay = std::chrono::milliseconds(20);
  /// A kill counts as recent for one to two periods, since a large process is slow to die.
  static constexpr Duration period = std::chrono::seconds(30);

  void read() {
    if (const auto count = counter_ ? counter_->read() : std::nullopt) {
      explained_ = std::max(explained_, std::exchange(last_, *count));
    } else {
      // This is the first reading, or the cgroup that this daemon was in has gone with the run that made it.
      explained_ = last_ = counter_.emplace().read().value_or(0);
    }
    readings_.lock()->next = loop_.after(period, [this] { read(); });
  }

  Loop& loop_;
  std::weak_ptr<Readings> readings_;
  std::optional<OomCounter> counter_;
  std::uint64_t last_ = 0;
  std::uint64_t explained_ = 0;
};

}  // namespace muster::daemon
