// Finalizes, and then leaves without running the handlers of atexit().
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  _exit(MPI_Finalize());
}
