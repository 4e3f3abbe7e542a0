// Gives the ranks the soft resource limits and the umask of the command that has submitted their job. The hard limits
// stay each host's own, as under Slurm, so that a rank's script can still raise a limit.
#include <sys/resource.h>

#include <array>
#include <muster/jobhook.hpp>
#include <muster/shell.hpp>

namespace muster::jobhook_limits {
namespace {

struct Resource {
  int number;
  std::string_view name;
};

/// All but RLIMIT_LOCKS, in which Muster marks whose descendant a process is.
constexpr auto resources = std::to_array<Resource>({{RLIMIT_AS, "as"},
                                                    {RLIMIT_CORE, "core"},
                                                    {RLIMIT_CPU, "cpu"},
                                                    {RLIMIT_DATA, "data"},
                                                    {RLIMIT_FSIZE, "fsize"},
                                                    {RLIMIT_MEMLOCK, "memlock"},
                                                    {RLIMIT_MSGQUEUE, "msgqueue"},
                                                    {RLIMIT_NICE, "nice"},
                                                    {RLIMIT_NOFILE, "nofile"},
                                                    {RLIMIT_NPROC, "nproc"},
                                                    {RLIMIT_RSS, "rss"},
                                                    {RLIMIT_RTPRIO, "rtprio"},
                                                    {RLIMIT_RTTIME, "rttime"},
                                                    {RLIMIT_SIGPENDING, "sigpending"},
                                                    {RLIMIT_STACK, "stack"}});

constexpr auto parameters = std::to_array<muster_parameter>(
    {{"except", MUSTER_LIST, "", "Limits that stay each host's own, named as by prlimit: memlock, nproc and so on"},
     {}});

std::vector<std::string> exceptions_of(hook::Job job) {
  std::string list = job.parameter("except");
  std::ranges::replace(list, ',', ' ');
  std::ranges::transform(list, list.begin(), [](unsigned char letter) { return std::tolower(letter); });
  auto names = split_words(list);
  for (const std::string& name : names) {
    if (std::ranges::count(resources, name, &Resource::name) > 0) continue;
    throw usage_error(concat("jobhook_limits_except names '", name, "', which is no limit"),
                      "give names such as memlock, nofile or stack");
  }
  return names;
}

struct Limits {
  std::array<std::uint64_t, resources.size()> limits;
  std::array<bool, resources.size()> is_passed_on;
  std::uint32_t umask;
  bool knows_submitter;

  /// On a host, this also drops the limits that a rank would inherit from the daemon anyway.
  bool wants(hook::Job job) {
    if (job->local_size == 0) return true;
    for (std::size_t index = 0; index < resources.size(); ++index) {
      const auto [number, name] = resources[index];
      rlimit own{};
      if (!is_passed_on[index] || ::getrlimit(number, &own) != 0) continue;
      if (limits[index] > own.rlim_max) job.log(verbosity::choice, name, " is cut to ", own.rlim_max);
      // The daemon has raised its own limit of descriptors.
      is_passed_on[index] = number == RLIMIT_NOFILE || limits[index] != own.rlim_cur;
    }
    return knows_submitter;
  }

  void job_submitted(hook::Job job) {
    const muster_submitter_facts& submitter = job.submitter();
    const auto exceptions = exceptions_of(job);
    for (std::size_t index = 0; index < resources.size(); ++index) {
      const auto [number, name] = resources[index];
      is_passed_on[index] = std::cmp_less(number, submitter.limit_count) && std::ranges::count(exceptions, name) == 0;
      if (is_passed_on[index]) limits[index] = submitter.limits[number].soft;
    }
    umask = submitter.umask;
    knows_submitter = submitter.limit_count > 0;
  }

  void rank_starting(hook::Job /*job*/, hook::Rank rank) const {
    for (std::size_t index = 0; index < resources.size(); ++index) {
      if (is_passed_on[index]) rank.set_limit(resources[index].number, {limits[index], UINT64_MAX});
    }
    rank.set_umask(umask);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(limits, Limits, .priority = 90, .summary = "gives the ranks the submitter's limits and umask",
                     .parameters = parameters.data());

}  // namespace muster::jobhook_limits
