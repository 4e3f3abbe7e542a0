// Usage: mpi_sessions SET... | mpi_sessions spawn
// Makes a communicator of each process set that the rank is in, and one of every other rank of that. The first rank of
// each set prints "SET SIZE HALF". With "spawn" it makes one of itself and two children, and prints "family SIZE".
// With no argument it prints the names of the sets that are not MPI's own.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int rank_in(MPI_Group group) {
  int rank;
  MPI_Group_rank(group, &rank);
  return rank;
}

// Counts the members by a reduction, on a copy too, since that needs a further context.
static int count_members(MPI_Group group, const char* tag) {
  MPI_Comm made, copy;
  int one = 1, sum = 0, again = 0;
  MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
  MPI_Comm_dup(made, &copy);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, made);
  MPI_Allreduce(&one, &again, 1, MPI_INT, MPI_SUM, copy);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&made);
  return sum == again ? sum : -1;
}

static void use_set(MPI_Session session, const char* name) {
  MPI_Group set, half;
  int size;
  MPI_Group_from_session_pset(session, name, &set);
  if (rank_in(set) == MPI_UNDEFINED) return;
  MPI_Group_size(set, &size);
  MPI_Group_range_incl(set, 1, (int[][3]){{rank_in(set) % 2, size - 1, 2}}, &half);
  const int all = count_members(set, name), some = count_members(half, rank_in(set) % 2 ? "odd" : "even");
  if (rank_in(set) == 0) printf("%s %d %d\n", name, all, some);
}

// Open MPI 5.0 leaves the launcher's sets out of MPI_Session_get_num_psets.
static void list_sets(MPI_Session session) {
  char name[MPI_MAX_PSET_NAME_LEN];
  MPI_Session_set_errhandler(session, MPI_ERRORS_RETURN);
  for (int index = 0; MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &(int){sizeof name}, name) == MPI_SUCCESS;
       ++index) {
    if (!strstr(name, "://")) printf("%s\n", name);
  }
}

static int join_family(char** argv) {
  MPI_Comm others, merged;
  MPI_Group group;
  MPI_Init(NULL, NULL);
  MPI_Comm_get_parent(&others);
  const int is_child = others != MPI_COMM_NULL;
  if (!is_child) MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  MPI_Intercomm_merge(others, is_child, &merged);
  MPI_Comm_group(merged, &group);
  const int size = count_members(group, "family");
  if (rank_in(group) == 0) printf("family %d\n", size);
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&others);
  return MPI_Finalize();
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "spawn") == 0) return join_family(argv);
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  if (argc == 1) list_sets(session);
  for (int index = 1; index < argc; ++index) use_set(session, argv[index]);
  return MPI_Session_finalize(&session);
}
