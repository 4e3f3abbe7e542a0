// What the threads, the client and the worker share of one execution.
#pragma once

#include <atomic>

#include "runtime/library/messaging/messages.hpp"

namespace muster::library {

/// One execution's job on one rank.
struct ExecutionState {
  Rank client = 0;
  ExecutionId id = 0;
  std::uint32_t count = 0;
  /// The job, or why this rank cannot compute it.
  Result<std::unique_ptr<detail::Work>> work;
  std::atomic<bool> cancelled = false;
};

/// A fragment, as a job sees it.
class FragmentView final : public Fragment {
 public:
  struct Place {
    Rank rank;
    const std::string& host;
    std::function<void(LogLine)> log;
  };

  FragmentView(const ExecutionState& execution, std::uint32_t index, std::span<char> buffer, const Place& place)
      : execution_(execution), index_(index), buffer_(buffer), place_(place) {}

  std::uint32_t index() const override { return index_; }
  std::uint32_t count() const override { return execution_.count; }
  Rank rank() const override { return place_.rank; }
  const std::string& host() const override { return place_.host; }
  std::span<char> buffer() const override { return buffer_; }
  void log(Severity severity, std::string_view line) const override { place_.log({severity, std::string(line)}); }
  bool cancelled() const override { return execution_.cancelled; }

 private:
  const ExecutionState& execution_;
  std::uint32_t index_;
  std::span<char> buffer_;
  const Place& place_;
};

}  // namespace muster::library
