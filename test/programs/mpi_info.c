// Rank 0 prints MPI_INFO_ENV, as KEY=VALUE lines.
#include <mpi.h>
#include <stdio.h>

int main(void) {
  int rank, count, found;
  char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Info_get_nkeys(MPI_INFO_ENV, &count);
  for (int index = 0; rank == 0 && index < count; ++index) {
    MPI_Info_get_nthkey(MPI_INFO_ENV, index, key);
    MPI_Info_get(MPI_INFO_ENV, key, MPI_MAX_INFO_VAL, value, &found);
    printf("%s=%s\n", key, value);
  }
  return MPI_Finalize();
}
