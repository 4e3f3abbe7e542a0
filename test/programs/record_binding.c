// Preloaded into a launcher that believes in a machine with more CPUs than there are: instead of binding a process,
// it lists the CPUs in the file BINDINGS/PID.
#define _GNU_SOURCE
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTNEXTLINE(*-parameter-name): those of the C library are reserved.
int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t* cpus) {
  (void)thread;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d", getenv("BINDINGS"), getpid());
  FILE* file = fopen(path, "w");
  if (!file) return -1;
  for (size_t cpu = 0; cpu < size * CHAR_BIT; ++cpu) {
    if (CPU_ISSET_S(cpu, size, cpus)) fprintf(file, " %zu", cpu);
  }
  return fclose(file);
}
