// Acts around a job. This one gives each rank a variable, and counts the ranks that exit on each host. Delete the
// callbacks that you do not need; <muster/jobhook.h> has the others.
#include <array>
#include <muster/jobhook.hpp>

namespace {

using muster::hook::Job;
using muster::hook::Rank;

// Users set it with `--plugin_name-label TEXT` or `--mca jobhook_plugin_name_label TEXT`.
constexpr auto parameters = std::to_array<muster_parameter>(
    {{"label", MUSTER_STRING, "plugin_name", "What the ranks find in HOOKED_BY; empty turns the hook off",
      "--plugin_name-label", nullptr},
     {}});

// One for each job and host. Its members are plain data, and start as zeros.
struct PluginClass {
  int exits;

  static bool wants(Job job) { return !job.parameter("label").empty(); }

  static void rank_starting(Job job, Rank rank) { rank.command().setenv("HOOKED_BY", job.parameter("label")); }

  void rank_exited(Job /*job*/, Rank /*rank*/) { ++exits; }

  // This and the next run in a process of their own, and may block.
  void job_ending(Job job) const { job.report(muster::concat(exits, " exits")); }

  // On the head. `--mca jobhook_base_verbose 10` shows the lines.
  static void job_finished(Job job) {
    for (std::uint32_t index = 0; index < job->host_count; ++index)
      job.log(muster::verbosity::choice, job.host(index)->name, " had ", job.host(index)->report);
  }
};

}  // namespace

MUSTER_JOBHOOK_CLASS(plugin_name, PluginClass, .summary = "labels the ranks, and counts their exits",
                     .parameters = parameters.data());
