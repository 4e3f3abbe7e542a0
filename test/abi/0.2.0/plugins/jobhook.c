// Acts around a job. This one gives each rank a variable, and counts the ranks that exit on each host. Delete the
// callbacks that you do not need; <muster/jobhook.h> has the others.
#include <muster/jobhook.h>
#include <stdio.h>

// Users set it with `--plugin_name-label TEXT` or `--mca jobhook_plugin_name_label TEXT`.
static const muster_parameter parameters[] = {{.name = "label",
                                               .type = MUSTER_STRING,
                                               .default_value = "plugin_name",
                                               .help = "What the ranks find in HOOKED_BY; empty turns the hook off",
                                               .option = "--plugin_name-label"},
                                              {0}};

// One for each job and host.
struct state {
  int exits;
};

static int wants(muster_job* job) { return *muster_job_parameter(job, "label") != '\0'; }

static void rank_starting(muster_job* job, muster_rank* rank) {
  muster_command_setenv(muster_rank_command(rank), "HOOKED_BY", muster_job_parameter(job, "label"));
}

static void rank_exited(muster_job* job, muster_rank* rank) {
  (void)rank;
  struct state* state = muster_job_state(job);
  ++state->exits;
}

// This and the next run in a process of their own, and may block.
static void job_ending(muster_job* job) {
  const struct state* state = muster_job_state(job);
  char report[32];
  (void)snprintf(report, sizeof report, "%d exits", state->exits);
  muster_job_report(job, report);
}

// On the head. `--mca jobhook_base_verbose 10` shows the lines.
static void job_finished(muster_job* job) {
  for (uint32_t index = 0; index < muster_job_about(job)->host_count; ++index) {
    const muster_host_facts* host = muster_job_host(job, index);
    char line[256];
    (void)snprintf(line, sizeof line, "%s had %s", host->name, host->report);
    muster_job_log(job, 10, line);
  }
}

MUSTER_JOBHOOK(plugin_name, .summary = "labels the ranks, and counts their exits", .parameters = parameters,
               .state_size = sizeof(struct state), .wants = wants, .rank_starting = rank_starting,
               .rank_exited = rank_exited, .job_ending = job_ending, .job_finished = job_finished);
