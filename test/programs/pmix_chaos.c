// Usage: pmix_chaos ROUNDS SPAWN_PERIOD SIGNALS
// A job whose output shows whatever was lost or doubled. In each round rank 0 copies a line of its input, and all ranks
// fence and print the round's number. Every SPAWN_PERIOD rounds the last rank spawns an `echo` on its host. At the end
// each rank waits for SIGNALS of SIGRTMIN, and prints how many have come. A line begins with the name of its series.
#include <signal.h>
#include <unistd.h>

#include "pmix_client.h"

static void fence(void) { require(PMIx_Fence(NULL, 0, NULL, 0), "fence"); }

static void copy_input(void) {
  char line[100];
  if (!fgets(line, sizeof line, stdin)) require(PMIX_ERROR, "reading the input");
  printf("input %s", line);
}

static void spawn_echo(int round) {
  char host[256], text[32];
  gethostname(host, sizeof host);
  snprintf(text, sizeof text, "spawn%d ran", round);
  pmix_info_t here = {0};
  PMIx_Info_load(&here, PMIX_HOST, host, PMIX_STRING);
  const pmix_app_t echo = {
      .cmd = "echo", .argv = (char*[]){"echo", text, NULL}, .maxprocs = 1, .info = &here, .ninfo = 1};
  pmix_nspace_t name;
  require(PMIx_Spawn(NULL, 0, &echo, 1, name), "spawn");
}

static int count_signals(const sigset_t* signals, int expected) {
  int count = 0;
  while (count < expected) count += sigwaitinfo(signals, NULL) > 0;
  fence();
  while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0) ++count;
  return count;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  // Real-time signals queue while they are blocked, so two never merge into one.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  setvbuf(stdout, NULL, _IOLBF, 0);

  const unsigned size = join_job();
  fence();
  if (me.rank == 0) printf("job %s\n", strchr(me.nspace, '@') + 1);  // From now on signals may come.
  for (int round = 0; round < (int)strtol(argv[1], NULL, 10); ++round) {
    if (me.rank == 0) copy_input();
    fence();
    printf("rank%u %d\n", me.rank, round);
    if (me.rank == size - 1 && round % (int)strtol(argv[2], NULL, 10) == 0) spawn_echo(round);
  }
  printf("signals%u %d\n", me.rank, count_signals(&signals, (int)strtol(argv[3], NULL, 10)));
  require(PMIx_Finalize(NULL, 0), "finalize");
  return 0;
}
