// Usage: mpich_spawn_two [KEY VALUE]...
// Spawns copies of itself as two programs, of 1 and 2 ranks; the second gets the info keys. Each child prints
// "RANK of SIZE: PROGRAM ARGUMENT HOST DIRECTORY", and the parent the sum of the children's ranks.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void report(MPI_Comm parent, const char* argument) {
  int rank, size, *program, known;
  char host[64] = "", directory[4096];
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &known);
  gethostname(host, sizeof host - 1);
  printf("%d of %d: %d %s %s %s\n", rank, size, *program, argument, host, getcwd(directory, sizeof directory));
  MPI_Reduce(&rank, NULL, 1, MPI_INT, MPI_SUM, 0, parent);
  MPI_Barrier(parent);  // The disconnect does not wait, and the parent may still be connecting to this rank.
  MPI_Comm_disconnect(&parent);
}

static void spawn(int argc, char** argv) {
  MPI_Info info[2] = {MPI_INFO_NULL};
  MPI_Info_create(&info[1]);
  for (int index = 1; index + 1 < argc; index += 2) MPI_Info_set(info[1], argv[index], argv[index + 1]);
  char *first[] = {"first", NULL}, *second[] = {"the second", NULL};
  MPI_Comm children;
  MPI_Comm_spawn_multiple(2, (char*[]){argv[0], argv[0]}, (char**[]){first, second}, (int[]){1, 2}, info, 0,
                          MPI_COMM_SELF, &children, MPI_ERRCODES_IGNORE);
  int sum = 0;
  MPI_Reduce(NULL, &sum, 1, MPI_INT, MPI_SUM, MPI_ROOT, children);
  printf("sum %d\n", sum);
  MPI_Barrier(children);
  MPI_Comm_disconnect(&children);
  MPI_Info_free(&info[1]);
}

int main(int argc, char** argv) {
  MPI_Comm parent;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    spawn(argc, argv);
  } else {
    report(parent, argv[1]);
  }
  return MPI_Finalize();
}
