// Back-to-back PMIx fences. Rank 0 prints "size N" once all ranks have checked all data.
//   -n FENCES   how many (1)
//   -b BYTES    what each rank puts before each fence, and gets from every participant after it (0: plain barriers)
//   -d          fences carry no data, so that it is fetched on demand
//   -a          a get may ask the server for what the fence brought, which PRRTE 3 needs
//   -g GROUPS   ranks that are equal modulo GROUPS fence among themselves (1)
//   -o          starts all fences, which must be plain barriers, before waiting for any
//   -l          each put replaces the one before, and only the last is got and checked, after the timing
//   -t          also prints "fence_us MICROSECONDS", the mean time of a fence, after one to warm up
//   -x RANK     that rank exits with status 3 before it connects; -X RANK: after it has connected
//   -k          after a failed fence prints "rank R: fence failed" and finalizes; else "rank R: fence passed"
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "pmix_client.h"

static struct {
  int fences, groups, on_demand, may_ask, overlap, last_only, timed, early_exit, late_exit, tolerant;
  size_t bytes;
} options = {.fences = 1, .groups = 1, .early_exit = -1, .late_exit = -1};

static unsigned size;
static pmix_proc_t* group;  // null for the whole job
static size_t group_size;

static void read_options(int argc, char** argv) {
  for (int option; (option = getopt(argc, argv, "n:b:adg:oltx:X:k")) != -1;) {
    if (option == 'n') options.fences = (int)strtol(optarg, NULL, 10);
    if (option == 'b') options.bytes = strtoul(optarg, NULL, 10);
    if (option == 'a') options.may_ask = 1;
    if (option == 'd') options.on_demand = options.may_ask = 1;
    if (option == 'g') options.groups = (int)strtol(optarg, NULL, 10);
    if (option == 'o') options.overlap = 1;
    if (option == 'l') options.last_only = 1;
    if (option == 't') options.timed = 1;
    if (option == 'x') options.early_exit = (int)strtol(optarg, NULL, 10);
    if (option == 'X') options.late_exit = (int)strtol(optarg, NULL, 10);
    if (option == 'k') options.tolerant = 1;
    if (option == '?') exit(2);
  }
}

// Bytes that differ by rank and round, and do not compress.
static void fill(char* bytes, unsigned rank, int round) {
  uint64_t state = rank * 1000003ULL + round;
  for (size_t i = 0; i < options.bytes; ++i) bytes[i] = (state = state * 6364136223846793005ULL + 1) >> 56;
}

static void put(const char* key, int round, char* scratch) {
  fill(scratch, me.rank, round);
  pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {scratch, options.bytes}};
  require(PMIx_Put(PMIX_GLOBAL, key, &value), "put");
  require(PMIx_Commit(), "commit");
}

static void check_all(const char* key, int round, char* scratch) {
  // With PMIX_IMMEDIATE a get fails unless the fence itself has brought the data.
  pmix_info_t immediate = {0};
  PMIx_Info_load(&immediate, PMIX_IMMEDIATE, NULL, PMIX_BOOL);
  for (unsigned rank = me.rank % options.groups; rank < size; rank += options.groups) {
    const pmix_proc_t owner = peer(rank);
    pmix_value_t* value;
    require(PMIx_Get(&owner, key, options.may_ask ? NULL : &immediate, !options.may_ask, &value), "get");
    fill(scratch, rank, round);
    if (value->data.bo.size != options.bytes || memcmp(value->data.bo.bytes, scratch, options.bytes) != 0)
      require(PMIX_ERROR, "comparing the data");
    PMIX_VALUE_RELEASE(value);
  }
}

static pmix_status_t exchange(int round, char* scratch) {
  if (options.bytes == 0) return PMIx_Fence(group, group_size, NULL, 0);
  pmix_key_t key;
  snprintf(key, sizeof key, "round%d", options.last_only ? 0 : round);
  put(key, round, scratch);
  pmix_info_t collect = {0};
  const bool with_data = !options.on_demand;
  PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &with_data, PMIX_BOOL);
  const pmix_status_t status = PMIx_Fence(group, group_size, &collect, 1);
  if (status == PMIX_SUCCESS && !options.last_only) check_all(key, round, scratch);
  return status;
}

static pmix_status_t run_in_turn(char* scratch) {
  pmix_status_t status = PMIX_SUCCESS;
  for (int round = 0; round < options.fences && status == PMIX_SUCCESS; ++round) status = exchange(round, scratch);
  return status;
}

static void count_fence(pmix_status_t status, void* finished) {
  require(status, "fence");
  sem_post(finished);
}

static pmix_status_t run_overlapped(void) {
  static sem_t finished;
  sem_init(&finished, 0, 0);
  for (int round = 0; round < options.fences; ++round)
    require(PMIx_Fence_nb(group, group_size, NULL, 0, count_fence, &finished), "starting a fence");
  for (int round = 0; round < options.fences; ++round) sem_wait(&finished);
  return PMIX_SUCCESS;
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  read_options(argc, argv);
  if (options.early_exit >= 0 && options.early_exit == (int)strtol(getenv("PMIX_RANK"), NULL, 10)) return 3;
  size = join_job();
  if (options.late_exit == (int)me.rank) _exit(3);
  if (options.groups > 1) {
    group = calloc(size, sizeof *group);
    for (unsigned rank = me.rank % options.groups; rank < size; rank += options.groups)
      group[group_size++] = peer(rank);
  }

  char* scratch = malloc(options.bytes + 1);
  if (options.timed) require(PMIx_Fence(NULL, 0, NULL, 0), "fence");
  const double start = microseconds();
  const pmix_status_t status = options.overlap ? run_overlapped() : run_in_turn(scratch);
  const double each = (microseconds() - start) / options.fences;
  if (options.last_only && options.bytes > 0 && status == PMIX_SUCCESS)
    check_all("round0", options.fences - 1, scratch);
  free(scratch);

  if (options.tolerant) {
    printf("rank %u: fence %s\n", me.rank, status == PMIX_SUCCESS ? "passed" : "failed");
  } else {
    require(status, "fence");
    require(PMIx_Fence(NULL, 0, NULL, 0), "fence");
    if (me.rank == 0) printf("size %u\n", size);
    if (me.rank == 0 && options.timed) printf("fence_us %.1f\n", each);
  }
  require(PMIx_Finalize(NULL, 0), "finalize");
  return 0;
}
