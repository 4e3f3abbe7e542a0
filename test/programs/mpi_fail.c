// Usage: mpi_fail abort|early|unfinalized|crash RANK CODE
// One rank calls MPI_Abort, exits before MPI_Init, exits without MPI_Finalize, or dies of signal CODE.
// The others wait for it.
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const char* how = argv[1];
  const int chosen = atoi(argv[2]) == atoi(getenv("OMPI_COMM_WORLD_RANK"));
  const int code = atoi(argv[3]);
  if (chosen && strcmp(how, "early") == 0) return code;

  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  if (!chosen) {
    for (;;) pause();  // Outside MPI, which might notice the loss and fail first.
  }
  usleep(100000);  // Lets the others leave the barrier.
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, code);
  if (strcmp(how, "crash") == 0) {
    signal(code, SIG_DFL);
    raise(code);
  }
  _exit(code);
}
