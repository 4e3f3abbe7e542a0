// Appends one line a job to a file, with each host's CPU time and memory:
//
//   2026-03-01T09:30:00Z job=7 status=0 seconds=12.50 ranks=8 program=./a.out n1:cpu=49.20,kib=81920 n2:cpu=...
//
// A host's memory is the sum of its ranks' peaks. A host that was lost shows as n2:unknown.
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <muster/jobhook.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct totals {
  int is_wanted;
  double cpu_seconds;
  uint64_t peak_bytes;
};

static const muster_parameter parameters[] = {
    {.name = "file", .type = MUSTER_PATH, .help = "Append a line for each job to this file", .option = "--account-to"},
    {0}};

// The head decides for the hosts, since a site may name the file on the head's host alone.
static int wants(muster_job* job) {
  struct totals* totals = muster_job_state(job);
  if (muster_job_about(job)->local_size == 0) totals->is_wanted = *muster_job_parameter(job, "file") != '\0';
  return totals->is_wanted;
}

static void rank_exited(muster_job* job, muster_rank* rank) {
  struct totals* totals = muster_job_state(job);
  totals->cpu_seconds += muster_rank_about(rank)->cpu_seconds;
  totals->peak_bytes += muster_rank_about(rank)->peak_bytes;
  char report[80];
  (void)snprintf(report, sizeof report, "cpu=%.2f,kib=%" PRIu64, totals->cpu_seconds, totals->peak_bytes / 1024);
  muster_job_report(job, report);
}

static void describe(muster_job* job, FILE* line) {
  const muster_job_facts* facts = muster_job_about(job);
  const time_t now = time(NULL);
  char date[32];
  (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
  (void)fprintf(line, "%s job=%" PRIu32 " status=%d seconds=%.2f ranks=%" PRIu32 " program=", date, facts->id,
                facts->status, facts->elapsed, facts->size);
  for (const char* next = muster_command_arguments(muster_job_program(job, 0))[0]; *next != '\0'; ++next)
    (void)fputc(isspace((unsigned char)*next) ? '_' : *next, line);
  for (uint32_t index = 0; index < facts->host_count; ++index) {
    const muster_host_facts* host = muster_job_host(job, index);
    (void)fprintf(line, " %s:%s", host->name, *host->report != '\0' ? host->report : "unknown");
  }
  (void)fputc('\n', line);
}

// One write, so that the lines of jobs that end together do not mix. A relative path starts at the job's directory.
static int append(muster_job* job, const char* path, const char* text, size_t size) {
  if (path[0] != '/' && chdir(muster_command_directory(muster_job_program(job, 0))) != 0) return 0;
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT, 0666);
  return file >= 0 && write(file, text, size) == (ssize_t)size && close(file) == 0;
}

// It runs in a process of its own, so it may wait for a file server.
static void job_finished(muster_job* job) {
  const char* path = muster_job_parameter(job, "file");
  char* text = NULL;
  size_t size = 0;
  FILE* line = open_memstream(&text, &size);
  if (line != NULL) describe(job, line);
  if (line == NULL || fclose(line) != 0 || !append(job, path, text, size)) {
    char cause[1024];
    (void)snprintf(cause, sizeof cause, "cannot write to '%s': %s", path, strerror(errno));
    muster_job_fail(job, cause, "give jobhook_accounting_file another");
  }
  free(text);
}

MUSTER_JOBHOOK(accounting, .summary = "writes one line a job, with each host's CPU time and memory",
               .parameters = parameters, .state_size = sizeof(struct totals), .wants = wants,
               .rank_exited = rank_exited, .job_finished = job_finished);
