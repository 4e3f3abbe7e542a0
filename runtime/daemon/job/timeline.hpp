// When the stages of a job began and ended on this host, for --timing.
#pragma once

#include "runtime/protocol/jobs.hpp"

namespace muster::daemon {

class Timeline {
 public:
  void add(std::string name, Duration start, Duration end) { stages_.push_back({std::move(name), {start, end}}); }

  /// After the first few, fences are taken together.
  void add_fence(Duration start, Duration end) {
    constexpr unsigned shown = 12;
    if (++fences_ <= shown) return stages_.push_back({concat("fence ", fences_), {start, end}, true});
    if (!stages_.empty() && stages_.back().name == later_fences) {
      stages_.back().period.end = end;
    } else {
      add(later_fences, start, end);
    }
  }

  const std::vector<protocol::HostStage>& stages() const { return stages_; }

 private:
  static constexpr const char* later_fences = "later fences";

  std::vector<protocol::HostStage> stages_;
  std::uint64_t fences_ = 0;
};

}  // namespace muster::daemon
