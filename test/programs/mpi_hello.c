// Rank 0 prints "size N" once every rank has seen the right result of a reduction.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  long mine = rank + 1, sum = 0;
  MPI_Allreduce(&mine, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (sum != (long)size * (size + 1) / 2) {
    fprintf(stderr, "rank %d of %d: wrong sum %ld\n", rank, size, sum);
    MPI_Abort(MPI_COMM_WORLD, 99);
  }
  if (rank == 0) printf("size %d\n", size);
  return MPI_Finalize();
}
