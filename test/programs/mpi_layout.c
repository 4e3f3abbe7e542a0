// Each rank prints what MPI tells it about the job, as one JSON object.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

static int attribute(int key) {
  int *value, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

// The ranks that share a resource with this one.
static void print_group(const char* name, int type, int rank) {
  MPI_Comm group;
  int size;
  MPI_Comm_split_type(MPI_COMM_WORLD, type, rank, MPI_INFO_NULL, &group);
  MPI_Comm_size(group, &size);
  int members[size];
  MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, group);
  printf(", \"%s\": [", name);
  for (int i = 0; i < size; ++i) printf("%s%d", i ? ", " : "", members[i]);
  printf("]");
  MPI_Comm_free(&group);
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("{\"rank\": %d, \"size\": %d, \"universe\": %d, \"program\": %d", rank, size, attribute(MPI_UNIVERSE_SIZE),
         attribute(MPI_APPNUM));
  printf(", \"cpu\": %d", sched_getcpu());
  print_group("shared", MPI_COMM_TYPE_SHARED, rank);
#ifdef OPEN_MPI
  print_group("package", OMPI_COMM_TYPE_SOCKET, rank);
  print_group("thread", OMPI_COMM_TYPE_HWTHREAD, rank);
#endif
  printf("}\n");
  return MPI_Finalize();
}
