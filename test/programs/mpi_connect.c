// Usage: mpi_connect accept|connect SERVICE [ROUNDS]
//        mpi_connect open FILE [SECONDS before it accepts] | call FILE
// Two jobs find each other by a published name, or by a port in a file. Rank 0 prints "published" when it is, and "met
// N" for each peer job.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void say(int rank, const char* format, int number) {
  if (rank == 0) printf(format, number);
  fflush(stdout);
}

static void meet(MPI_Comm others, int rank) {
  int one = 1, counted = 0, size;
  MPI_Comm_remote_size(others, &size);
  MPI_Allreduce(&one, &counted, 1, MPI_INT, MPI_SUM, others);
  if (counted != size) MPI_Abort(MPI_COMM_WORLD, 99);
  say(rank, "met %d\n", size);
  MPI_Comm_disconnect(&others);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  char port[MPI_MAX_PORT_NAME] = "";
  int rank;
  MPI_Comm others;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "accept") == 0) {
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    if (rank == 0) MPI_Publish_name(argv[2], MPI_INFO_NULL, port);
    say(rank, "published\n", 0);
    for (int round = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 1; round > 0; --round) {
      MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
      meet(others, rank);
    }
    if (rank == 0) MPI_Unpublish_name(argv[2], MPI_INFO_NULL, port);
    if (rank == 0) MPI_Close_port(port);
  } else if (strcmp(argv[1], "open") == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    FILE* file = fopen(argv[2], "w");
    fputs(port, file);
    fclose(file);
    say(rank, "published\n", 0);
    sleep(argc > 3 ? (unsigned)strtol(argv[3], NULL, 10) : 0);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    meet(others, rank);
  } else {
    if (strcmp(argv[1], "call") == 0) {
      FILE* file = fopen(argv[2], "r");
      if (!fgets(port, sizeof port, file)) return 2;
      fclose(file);
    } else if (rank == 0) {
      MPI_Lookup_name(argv[2], MPI_INFO_NULL, port);
    }
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    meet(others, rank);
  }
  return MPI_Finalize();
}
