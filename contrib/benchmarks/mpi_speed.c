/* library_speed.cpp's twin: mpi_speed round-trip|bandwidth COUNT */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 20, BLOCKS_AT_ONCE = 16 };

static void round_trip(int rank) {
  long long word = 0;
  if (rank == 0) MPI_Send(&word, 1, MPI_LONG_LONG, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(&word, 1, MPI_LONG_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&word, 1, MPI_LONG_LONG, 0, 0, MPI_COMM_WORLD);
}

static void stream_blocks(int rank, char* block) {
  MPI_Request requests[BLOCKS_AT_ONCE];
  MPI_Status statuses[BLOCKS_AT_ONCE];
  for (int next = 0; next < BLOCKS_AT_ONCE; ++next) {
    if (rank == 0) MPI_Isend(block, BLOCK_SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[next]);
    if (rank == 1) MPI_Irecv(block, BLOCK_SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[next]);
  }
  MPI_Waitall(BLOCKS_AT_ONCE, requests, statuses);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static void work(int rank, char* block, long count) {
  for (long done = 0; done < count; done += block == NULL ? 1 : BLOCKS_AT_ONCE)
    block == NULL ? round_trip(rank) : stream_blocks(rank, block);
}

int main(int count, char** arguments) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (count != 3 || size != 2) MPI_Abort(MPI_COMM_WORLD, 2);
  const long repeats = strtol(arguments[2], NULL, 10);
  char* block = strcmp(arguments[1], "bandwidth") == 0 ? malloc(BLOCK_SIZE) : NULL;
  if (block != NULL) memset(block, 'b', BLOCK_SIZE);

  work(rank, block, repeats / 10);
  const double began = MPI_Wtime();
  work(rank, block, repeats);
  if (rank == 0) printf("{\"ranks\": %d, \"each_us\": %g}\n", size, (MPI_Wtime() - began) * 1e6 / (double)repeats);
  free(block);
  return MPI_Finalize();
}
