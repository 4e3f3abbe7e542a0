// Prints "started", and waits for SIGUSR1. Then it joins its job, prints "joined size RANKS init_us MICROSECONDS", and
// stays until it is killed, so that its memory and its server's can be read.
#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int fail(const char* call, pmix_status_t status) {
  fprintf(stderr, "%s: %s\n", call, PMIx_Error_string(status));
  return 1;
}

int main(void) {
  alarm(900);
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go, NULL);
  setlinebuf(stdout);
  puts("started");
  sigwaitinfo(&go, NULL);

  pmix_proc_t job;
  const double began = microseconds();
  pmix_status_t status = PMIx_Init(&job, NULL, 0);
  const double took = microseconds() - began;
  if (status != PMIX_SUCCESS) return fail("PMIx_Init", status);

  job.rank = PMIX_RANK_WILDCARD;
  pmix_value_t* size = NULL;
  status = PMIx_Get(&job, PMIX_JOB_SIZE, NULL, 0, &size);
  if (status != PMIX_SUCCESS) return fail("PMIx_Get", status);
  printf("joined size %u init_us %.0f\n", size->data.uint32, took);
  pause();
}
