// Usage: mpich_session SESSIONS [RANK...]
// Opens sessions in turn, without MPI_Init. In each it makes a communicator from mpi://WORLD, and then one from the
// given ranks, which the others take no part in. A communicator's first member prints "size N" after a reduction.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void meet(MPI_Group group) {
  MPI_Comm members;
  int rank, size, sum;
  MPI_Group_rank(group, &rank);
  if (rank == MPI_UNDEFINED) return;
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &members);
  MPI_Comm_size(members, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, members);
  if (sum != size * (size - 1) / 2) MPI_Abort(members, 99);
  if (rank == 0) printf("size %d\n", size);
  MPI_Comm_free(&members);
}

static void hold_session(int count, const int* chosen) {
  MPI_Session session;
  MPI_Group world, part;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_incl(world, count, chosen, &part);
  meet(world);
  meet(part);
  MPI_Group_free(&part);
  MPI_Group_free(&world);
  MPI_Session_finalize(&session);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  int chosen[argc];
  for (int index = 2; index < argc; ++index) chosen[index - 2] = (int)strtol(argv[index], NULL, 10);
  // MPICH 5.0 may hang when it starts anew after its last session, under Hydra too.
  MPI_Session outer;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &outer);
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) hold_session(argc - 2, chosen);
  MPI_Session_finalize(&outer);
  return 0;
}
