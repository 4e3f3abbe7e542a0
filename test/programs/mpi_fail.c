// Usage: mpi_fail abort|early|unfinalized|crash RANK CODE
// One rank calls MPI_Abort, exits before MPI_Init, exits without MPI_Finalize, or dies of signal CODE.
// The others wait to be ended. All ranks must share their working directory.
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A file by which a rank says that it is outside MPI, which might otherwise notice the loss and fail first.
static const char* sign_of(int rank) {
  static char name[32];
  snprintf(name, sizeof name, "mpi_fail.%d", rank);
  return name;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const char* how = argv[1];
  const int rank = (int)strtol(getenv("OMPI_COMM_WORLD_RANK"), NULL, 10), chosen = (int)strtol(argv[2], NULL, 10),
            code = (int)strtol(argv[3], NULL, 10);
  if (rank == chosen && strcmp(how, "early") == 0) return code;

  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank != chosen) {
    close(creat(sign_of(rank), 0600));
    for (;;) pause();
  }
  for (int other = 0; other < size; ++other) {
    while (other != rank && unlink(sign_of(other)) != 0) usleep(10000);
  }
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, code);
  if (strcmp(how, "crash") == 0) {
    signal(code, SIG_DFL);
    raise(code);
  }
  _exit(code);
}
