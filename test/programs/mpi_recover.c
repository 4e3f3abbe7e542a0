// Usage: mpi_recover kill|exit|wait|respawn VICTIM
// One rank dies, or with "wait" says so and waits to be ended. The others revoke, shrink and agree, and the first
// prints "survivors N". With "respawn" they then replace it, print "mended N", and survive the replacement's death too.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Of Open MPI 5's mpi-ext.h.
int MPIX_Comm_revoke(MPI_Comm comm);
int MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm);
int MPIX_Comm_agree(MPI_Comm comm, int* flag);

static void count(MPI_Comm comm, const char* what) {
  int one = 1, sum = 0, rank;
  if (MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS) sum = -1;
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) printf("%s %d\n", what, sum);
  fflush(stdout);
}

// Waits for a message that the victim will never send.
static MPI_Comm outlive(MPI_Comm comm, int victim) {
  MPI_Comm survivors;
  int flag = 1;
  if (MPI_Recv(&flag, 1, MPI_INT, victim, 0, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS) exit(90);
  MPIX_Comm_revoke(comm);
  if (MPIX_Comm_shrink(comm, &survivors) != MPI_SUCCESS) exit(91);
  if (MPIX_Comm_agree(survivors, &flag) != MPI_SUCCESS || flag != 1) exit(92);
  count(survivors, "survivors");
  return survivors;
}

static MPI_Comm merge(MPI_Comm others, int is_child) {
  MPI_Comm all;
  MPI_Intercomm_merge(others, is_child, &all);
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  count(all, "mended");
  int flag = 1;
  MPIX_Comm_agree(all, &flag);
  return all;
}

int main(int argc, char** argv) {
  MPI_Comm others;
  int rank, size, flag = 1;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    merge(others, 1);
    raise(SIGKILL);
  }
  const int victim = (int)strtol(argv[2], NULL, 10);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
  if (rank == victim && strcmp(argv[1], "exit") == 0) exit(3);
  if (rank == victim && strcmp(argv[1], "wait") == 0 && puts("waiting") >= 0 && fflush(stdout) == 0) pause();
  if (rank == victim) raise(SIGKILL);

  MPI_Comm survivors = outlive(MPI_COMM_WORLD, victim);
  if (strcmp(argv[1], "respawn") == 0) {
    if (MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, survivors, &others, MPI_ERRCODES_IGNORE) != MPI_SUCCESS)
      exit(93);
    outlive(merge(others, 0), size - 1);
  }
  return MPI_Finalize();
}
