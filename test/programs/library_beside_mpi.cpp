// Uses libmuster and MPI in turns: library_beside_mpi mpi-outside|mpi-inside
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "library_check.hpp"

namespace {

void take_turns(muster::World& world) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  EXPECT(rank == static_cast<int>(world.rank()) && size == static_cast<int>(world.size()));
  for (int round = 0; round < 3; ++round) {
    const std::vector<int> ours = world.allgather(rank + round);
    std::vector<int> theirs(size);
    const int own = rank + round;
    MPI_Allgather(&own, 1, MPI_INT, theirs.data(), 1, MPI_INT, MPI_COMM_WORLD);
    EXPECT(ours == theirs);
  }
  std::printf("done %d of %d\n", rank, size);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count > 1 && std::string_view(arguments[1]) == "mpi-outside") {
    MPI_Init(&count, &arguments);
    {
      muster::World world;
      take_turns(world);
    }
    return MPI_Finalize();
  }
  muster::World world;
  MPI_Init(&count, &arguments);
  take_turns(world);
  MPI_Finalize();
  EXPECT(world.hosts().front().ranks.front() == 0);
  world.barrier();
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
