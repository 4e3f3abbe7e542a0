#include "framework/os/memory.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <muster/text.hpp>

#include "framework/os/cgroups.hpp"
#include "framework/os/proc.hpp"
#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/system_files.hpp"

namespace muster {

namespace {

constexpr const char* own_oom_score = "/proc/self/oom_score_adj";

template <class Number>
std::optional<Number> number_in(const std::string& file) {
  return whole_number<Number>(proc::value_in_file(file));
}

/// The sum of these fields, which are in kibibytes.
std::uint64_t bytes_in(std::string_view text, std::initializer_list<std::string_view> fields) {
  std::uint64_t sum = 0;
  for (const std::string_view field : fields) sum += proc::field_in(text, field).value_or(0) << 10;
  return sum;
}

std::string raised_score(int own) {
  // In thousandths of all memory. That is more than a daemon holds, but lets a large outside process die first.
  constexpr int handicap = 200;
  constexpr int highest = 1000;
  return std::to_string(std::min(std::max(own, 0) + handicap, highest));
}

}  // namespace

std::uint64_t usable_memory() {
  struct sysinfo host {};
  ::sysinfo(&host);
  std::uint64_t least = std::uint64_t{host.totalram} * host.mem_unit;
  for (std::string cgroup = own_cgroup(); !cgroup.empty(); cgroup.resize(cgroup.rfind('/')))
    least = std::min(least, number_in<std::uint64_t>(cgroup + "/memory.max").value_or(least));
  const std::string cgroup_v1 = own_memory_cgroup_v1();
  if (cgroup_v1.empty()) return least;
  return std::min(least, proc::field_in_file(cgroup_v1 + "/memory.stat", "hierarchical_memory_limit").value_or(least));
}

std::uint64_t resident_memory(std::span<const pid_t> processes) {
  std::uint64_t sum = 0;
  for (const pid_t process : processes) sum += bytes_in(proc::file_of(process, "status"), {"RssAnon", "RssShmem"});
  return sum;
}

std::uint64_t proportional_memory(std::span<const pid_t> processes) {
  std::uint64_t sum = 0;
  for (const pid_t process : processes) {
    const std::string totals = proc::file_of(process, "smaps_rollup");
    // Before Linux 5.3 the share is not split by kind. A process that may not be traced does not show it at all.
    if (proc::field_in(totals, "Pss_Anon")) {
      sum += bytes_in(totals, {"Pss_Anon", "Pss_Shmem"});
    } else {
      const std::uint64_t resident = resident_memory({&process, 1});
      sum += totals.empty() ? resident : std::min(resident, bytes_in(totals, {"Pss"}));
    }
  }
  return sum;
}

/// A child inherits the score. It cannot set its own before exec, when it still shares its parent's memory.
class OomExposure::RaisedScore {
 public:
  RaisedScore() {
    if (before) write_setting(own_oom_score, raised_score(*before));
  }
  RaisedScore(const RaisedScore&) = delete;
  RaisedScore& operator=(const RaisedScore&) = delete;
  ~RaisedScore() {
    if (before) write_setting(own_oom_score, std::to_string(*before));
  }

  const std::optional<int> before = number_in<int>(own_oom_score);
};

Handle OomExposure::of_new_children() {
  struct Share final : Interface {
    std::shared_ptr<RaisedScore> raised;
  };
  auto share = std::make_unique<Share>();
  raised_ = share->raised = raised_.expired() ? std::make_shared<RaisedScore>() : raised_.lock();
  return share;
}

void OomExposure::expose(pid_t child) const {
  const auto own = raised_.expired() ? number_in<int>(own_oom_score) : raised_.lock()->before;
  if (!own) return;
  for (const pid_t process : proc::tree_of(child)) {
    // A process with another score has set that score itself.
    const std::string file = concat("/proc/", process, "/oom_score_adj");
    if (number_in<int>(file) == own) write_setting(file, raised_score(*own));
  }
}

OomCounter::OomCounter() {
  // A cgroup without the memory controller is counted in the nearest one above that has it.
  for (std::string cgroup = own_cgroup(); !cgroup.empty(); cgroup.resize(cgroup.rfind('/'))) {
    file_ = cgroup + "/memory.events";
    if (read()) return;
  }
  file_ = own_memory_cgroup_v1() + "/memory.oom_control";
  if (!read()) file_ = host_wide;
}

std::optional<std::uint64_t> OomCounter::read() const { return proc::field_in_file(file_, "oom_kill"); }

}  // namespace muster
