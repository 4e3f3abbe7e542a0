// Usage: mpi_spawn CHILDREN ROUNDS [PROGRAM [KEY VALUE]]
// Spawns copies of itself, or of PROGRAM, ROUNDS times, with one info key. Checks a reduction over parents and
// children. Rank 0 prints "spawned N on HOST..." for each round, or "spawn failed".
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { name_size = 64 };

static void meet(MPI_Comm others, int is_child) {
  MPI_Comm all;
  int rank, size, sum, children;
  MPI_Comm_remote_size(others, &children);
  MPI_Intercomm_merge(others, is_child, &all);
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
  if (sum != size * (size - 1) / 2) MPI_Abort(all, 99);

  char host[name_size] = "", hosts[size][name_size];
  gethostname(host, name_size - 1);
  MPI_Gather(host, name_size, MPI_CHAR, hosts, name_size, MPI_CHAR, 0, all);
  if (rank == 0) {
    printf("spawned %d on", children);
    for (int child = size - children; child < size; ++child) printf(" %s", hosts[child]);
    printf("\n");
    fflush(stdout);
  }
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
}

static void spawn(int argc, char** argv) {
  int rank;
  MPI_Info info;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Info_create(&info);
  if (argc > 5) MPI_Info_set(info, argv[4], argv[5]);
  for (int round = (int)strtol(argv[2], NULL, 10); round > 0; --round) {
    MPI_Comm children;
    if (MPI_Comm_spawn(argv[argc > 3 ? 3 : 0], MPI_ARGV_NULL, (int)strtol(argv[1], NULL, 10), info, 0, MPI_COMM_WORLD,
                       &children, MPI_ERRCODES_IGNORE) == MPI_SUCCESS) {
      meet(children, 0);
    } else if (rank == 0) {
      printf("spawn failed\n");
    }
  }
  MPI_Info_free(&info);
}

int main(int argc, char** argv) {
  MPI_Comm parent;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    meet(parent, 1);
  } else if (argc >= 3) {
    spawn(argc, argv);
  } else {
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  return MPI_Finalize();
}
