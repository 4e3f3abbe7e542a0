// A job hook that writes down each of its callbacks, and misbehaves in one on request. Build it with -DNAME=a name and
// -DPRIORITY=a number.
#define _GNU_SOURCE
#include <fcntl.h>
#include <muster/jobhook.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef NAME
#define NAME probe
#define PRIORITY 0
#endif
#define TEXT(WORD) #WORD
#define TEXT_OF(MACRO) TEXT(MACRO)
#define HOOK(HOOK_NAME, ...) MUSTER_JOBHOOK(HOOK_NAME, __VA_ARGS__)

static const muster_parameter parameters[] = {
    {.name = "trace", .type = MUSTER_PATH, .help = "Gets a line for each callback"},
    {.name = "act",
     .type = MUSTER_ENUMERATION,
     .default_value = "none",
     .help = "What to do",
     .option = "--" TEXT_OF(NAME) "-act",
     .choices = "none,fail,refuse,crash,hang,gate,edit,misuse,contain,introduce"},
    {.name = "in", .type = MUSTER_STRING, .help = "The callback to act in", .option = "--" TEXT_OF(NAME) "-in"},
    {.name = "on", .type = MUSTER_STRING, .help = "The host to act on; all if empty"},
    {0}};

struct state {
  int token;
  int exit_codes;
};

static void edit(muster_job* job) {
  muster_command* program = muster_job_program(job, 0);
  muster_command_erase(program, 0);
  muster_command_insert(program, 0, "sh");
  muster_command_insert(program, 100, "added word");
  muster_command_setenv(program, "NEW", muster_command_getenv(program, "OLD"));
  muster_command_setenv(program, "OLD", NULL);
  muster_command_set_directory(program, "/usr");
  if (muster_job_about(job)->local_size == 0) muster_job_set_time_limit(job, muster_job_about(job)->time_limit / 1000);
}

static void introduce(muster_job* job) {
  const muster_host_facts* last = muster_job_host(job, muster_job_about(job)->host_count - 1);
  char text[128];
  (void)snprintf(text, sizeof text, "%s:%u", last->name, last->local_size);
  muster_command_setenv(muster_job_program(job, 0), "LAST_HOST", text);
}

static void act(muster_job* job, const char* what) {
  if (strcmp(what, "fail") == 0) muster_job_fail(job, "out of luck", "try later");
  if (strcmp(what, "refuse") == 0) muster_job_refuse(job, "not on my cluster", NULL);
  if (strcmp(what, "crash") == 0) abort();
  if (strcmp(what, "hang") == 0) pause();
  if (strcmp(what, "edit") == 0) edit(job);
  if (strcmp(what, "introduce") == 0) introduce(job);
  if (strcmp(what, "misuse") == 0) muster_job_set_time_limit(job, 1);
  if (strcmp(what, "contain") == 0 && (unshare(CLONE_NEWUTS) != 0 || sethostname("boxed", 5) != 0))
    muster_job_fail(job, "cannot make a namespace", NULL);
  if (strcmp(what, "gate") != 0) return;
  char gate[4096];
  (void)snprintf(gate, sizeof gate, "%s.open", muster_job_parameter(job, "trace"));
  while (access(gate, F_OK) != 0) usleep(10000);
}

static void visit(muster_job* job, const char* callback, const char* detail) {
  const char* host = muster_job_about(job)->host;
  const int trace = open(muster_job_parameter(job, "trace"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (trace >= 0) {
    dprintf(trace, "%s %s %s%s\n", host, TEXT_OF(NAME), callback, detail);
    close(trace);
  }
  const char* chosen = muster_job_parameter(job, "on");
  if (strcmp(muster_job_parameter(job, "in"), callback) == 0 && (*chosen == '\0' || strcmp(chosen, host) == 0))
    act(job, muster_job_parameter(job, "act"));
}

static struct state* state_of(muster_job* job) { return muster_job_state(job); }

static void job_submitted(muster_job* job) {
  state_of(job)->token = 40;
  if (muster_job_about(job)->requested_size > 1000) muster_job_refuse(job, "too large", NULL);
  visit(job, __func__, "");
}

static void job_starting(muster_job* job) {
  state_of(job)->token += 2;
  visit(job, __func__, "");
}

static void rank_starting(muster_job* job, muster_rank* rank) {
  (void)rank;
  visit(job, __func__, "");
}

static void rank_forked(muster_job* job, muster_rank* rank) {
  (void)rank;
  visit(job, __func__, "");
}

static void rank_exited(muster_job* job, muster_rank* rank) {
  state_of(job)->exit_codes += muster_rank_about(rank)->code;
  visit(job, __func__, "");
}

static void job_ending(muster_job* job) {
  char report[32];
  (void)snprintf(report, sizeof report, "%d/%d", state_of(job)->token, state_of(job)->exit_codes);
  muster_job_report(job, report);
  visit(job, __func__, "");
}

static void job_finished(muster_job* job) {
  char detail[1024];
  size_t used = (size_t)snprintf(detail, sizeof detail, " %d", muster_job_about(job)->status);
  const muster_host_facts* host = NULL;
  for (uint32_t index = 0; (host = muster_job_host(job, index)) != NULL && used < sizeof detail; ++index)
    used += (size_t)snprintf(detail + used, sizeof detail - used, " %s=%s", host->name, host->report);
  visit(job, __func__, detail);
}

HOOK(NAME, .priority = PRIORITY, .parameters = parameters, .state_size = sizeof(struct state),
     .job_submitted = job_submitted, .job_starting = job_starting, .rank_starting = rank_starting,
     .rank_forked = rank_forked, .rank_exited = rank_exited, .job_ending = job_ending, .job_finished = job_finished);
