/* Usage: mpi_hang MODE. Prints "ready" on each rank. All ranks but one then wait in MPI for that one, which is rank 1.
 *   sleep     it sleeps for ever
 *   compute   it computes for so many seconds as the next word says, and then joins the others
 *   thread    the same in a second thread, while the first sleeps
 *   reduce    the same inside an operation of MPI_Allreduce, on whichever ranks call that
 * In these two, all ranks are alike.
 *   exchange  they take turns at two collectives of large messages for that long
 *   poll      they probe and test for a message that never comes
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds;

static void refine(void) {
  const struct timespec long_time = {1000, 0};
  nanosleep(&long_time, NULL); /* the sleep */
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void* compute(void* nothing) {
  for (const double end = now() + seconds; now() < end;) continue;
  return nothing;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI prescribes the type */
static void slow_operation(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)in, (void)count, (void)type;
  compute(in_out);
}

static void exchange(void) {
  enum { length = 1 << 22 };
  static int numbers[length];
  for (const double end = now() + seconds; numbers[0] == 0;) {
    MPI_Allreduce(MPI_IN_PLACE, numbers + 1, length / 8, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    numbers[0] = now() > end;
    MPI_Bcast(numbers, length, MPI_INT, 0, MPI_COMM_WORLD);
  }
}

static void poll_in_vain(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
  for (int has_come = 0; !has_come;) {
    MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  seconds = count > 2 ? strtod(words[2], NULL) : 0;
  MPI_Op operation = MPI_SUM;
  if (strcmp(words[1], "reduce") == 0) MPI_Op_create(slow_operation, 1, &operation);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("ready %d of %d\n", rank, size);
  (void)fflush(stdout);

  if (strcmp(words[1], "exchange") == 0) exchange();
  if (strcmp(words[1], "poll") == 0) poll_in_vain();
  if (rank == 1 && strcmp(words[1], "sleep") == 0) refine(); /* the call of refine */
  if (rank == 1 && strcmp(words[1], "compute") == 0) compute(NULL);
  if (rank == 1 && strcmp(words[1], "thread") == 0) {
    pthread_t thread = 0;
    pthread_create(&thread, NULL, compute, NULL);
    pthread_join(thread, NULL);
  }
  MPI_Allreduce(&rank, &size, 1, MPI_INT, operation, MPI_COMM_WORLD); /* the reduction */
  MPI_Finalize();
  return 0;
}
