/* A tool as it is written with plain MPI: it gathers the lengths of the host names and then the names, prints the plan,
 * passes a barrier, and runs a worker chosen by name, which polls its requests. Usage: mpi_resource_plan greeter */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_plan(int rank, int size) {
  char own[MPI_MAX_PROCESSOR_NAME] = "";
  int length = 0;
  MPI_Get_processor_name(own, &length);
  ++length;

  int* lengths = calloc(size, sizeof *lengths);
  int* offsets = calloc(size + 1, sizeof *offsets);
  MPI_Allgather(&length, 1, MPI_INT, lengths, 1, MPI_INT, MPI_COMM_WORLD);
  for (int other = 0; other < size; ++other) offsets[other + 1] = offsets[other] + lengths[other];
  char* names = malloc(offsets[size]);
  MPI_Allgatherv(own, length, MPI_CHAR, names, lengths, offsets, MPI_CHAR, MPI_COMM_WORLD);
  for (int other = 0; rank == 0 && other < size; ++other) printf("rank %d on %s\n", other, names + offsets[other]);
  free(names);
  free(offsets);
  free(lengths);
}

/* Returns whether every rank's greeting has come. */
static int greet(int rank, int size) {
  int* greetings = calloc(size, sizeof *greetings);
  MPI_Request* requests = calloc(2 * (size_t)size, sizeof(MPI_Request));
  for (int peer = 0; peer < size; ++peer) {
    MPI_Irecv(&greetings[peer], 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[peer]);
    MPI_Isend(&rank, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[size + peer]);
  }
  for (int next = 0, done = 0; next < 2 * size; next += done) {
    MPI_Test(&requests[next], &done, MPI_STATUS_IGNORE);
    if (!done) sched_yield();
  }
  int sum = 0;
  for (int peer = 0; peer < size; ++peer) sum += greetings[peer];
  free(requests);
  free(greetings);
  return sum == size * (size - 1) / 2;
}

static const struct {
  const char* name;
  int (*run)(int rank, int size);
} workers[] = {{"greeter", greet}};

int main(int count, char** arguments) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  print_plan(rank, size);
  MPI_Barrier(MPI_COMM_WORLD);

  int correct = 0;
  for (size_t kind = 0; count > 1 && kind < sizeof workers / sizeof *workers; ++kind)
    if (strcmp(workers[kind].name, arguments[1]) == 0) correct = workers[kind].run(rank, size);
  if (correct && rank == 0) printf("correct on %d ranks\n", size);
  MPI_Finalize();
  return !correct;
}
