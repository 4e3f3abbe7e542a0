"""What is particular to MPICH 5, and the MPIs that derive from MPICH: Intel MPI and MVAPICH."""
import os

import pytest

import mpis
from harness import only_message, run

DERIVED = mpis.offered("impi", "mvapich")


@pytest.fixture(params=mpis.offered("mpich5"))
def mpich5(request, program):
    return lambda name: program(name, request.param)


@pytest.mark.parametrize("toolchain", DERIVED)
@pytest.mark.parametrize("host_count", [1, 2])
def test_a_derived_mpi_is_one_world(muster, hosts, program, toolchain, host_count):
    assert muster.run("-H", hosts(host_count, slots=2), program("mpi_hello", toolchain)).stdout == \
        f"size {2 * host_count}\n"


@pytest.mark.parametrize("toolchain", DERIVED)
def test_a_derived_mpi_aborts_with_its_code(muster, hosts, program, toolchain):
    result = muster.run("-H", hosts(2, slots=2), "-n", 3, program("mpi_fail", toolchain), "abort", 2, 42, status=42)
    assert "rank 2 on n2" in result.stderr and "aborted" in result.stderr


@pytest.mark.parametrize("toolchain, version", [*((name, 1) for name in [*mpis.offered("mpich5"), *DERIVED]),
                                                *((name, 2) for name in mpis.offered("mvapich"))])
def test_a_spawn_of_two_programs(muster, hosts, program, tmp_path, toolchain, version):
    result = muster.run("-x", f"MPIR_CVAR_PMI_VERSION={version}", "-H", hosts(2, slots=2), "-n", 1,
                        program("mpich_spawn_two", toolchain), "wdir", "/")
    assert sorted(result.stdout.splitlines()) == [
        f"0 of 3: 0 first n1 {tmp_path}", "1 of 3: 1 the second n2 /", "2 of 3: 1 the second n2 /", "sum 3"]


@pytest.mark.parametrize("toolchain", mpis.offered("mvapich"))
def test_an_mpi_that_speaks_pmi2_is_one_world(muster, hosts, program, toolchain):
    result = muster.run("-x", "MPIR_CVAR_PMI_VERSION=2", "--mca", "pmi_base_verbose", 60, "-H", hosts(2, slots=2),
                        program("mpi_hello", toolchain))
    assert result.stdout == "size 4\n" and "sent PMI-2 kvs-fence" in result.stderr


@pytest.mark.parametrize("host_count", [1, 2])
def test_sessions_in_turn_make_communicators_from_groups(muster, hosts, mpich5, host_count):
    result = muster.run("-H", hosts(host_count, slots=4 // host_count), mpich5("mpich_session"), 2, 1, 2)
    assert sorted(result.stdout.splitlines()) == ["size 2", "size 2", "size 4", "size 4"]


def test_a_rank_whose_finalize_is_never_reported_is_told_why(muster, mpich5):
    assert "not by _exit()" in muster.run("-n", 1, mpich5("mpich_hasty_exit"), status=1).stderr


def test_the_spawn_of_a_singleton_fails_with_the_remedy(stage, mpich5, tmp_path):
    (tmp_path / "mpiexec").symlink_to(stage / "bin/muster")
    result = run(mpich5("mpi_spawn"), 1, 1, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.stdout == "spawn failed\n" and "start it with `mpiexec -n 1 PROGRAM`" in result.stderr


def test_a_spawn_follows_info_keys_and_names_the_others(muster, hosts, mpich5, tmp_path):
    (tmp_path / "hosts").write_text("n3\n")
    result = muster.run("-H", hosts(3, slots=2), "-n", 1, mpich5("mpich_spawn_two"),
                        "hostfile", tmp_path / "hosts", "wdir", "/", "colour", "blue")
    assert sorted(result.stdout.splitlines())[1:] == ["1 of 3: 1 the second n3 /", "2 of 3: 1 the second n3 /", "sum 3"]
    assert "colour" in only_message(result) and "wdir" not in result.stderr


def test_ranks_read_the_topology_from_a_file_and_not_from_the_devices(muster, hosts, mpich5, tmp_path):
    traced = f"strace -f -e trace=open,openat -o opened.$MUSTER_RANK {mpich5('mpi_hello')}"
    assert muster.run("-H", hosts(2, slots=2), "-n", 3, "sh", "-c", traced).stdout == "size 3\n"
    for rank in range(3):
        opened = (tmp_path / f"opened.{rank}").read_text()
        assert '.xml"' in opened and "/sys/bus/pci" not in opened


def test_a_path_that_mpich_cannot_read_is_not_offered(muster, mpich5, tmp_path):
    (tmp_path / "two words").mkdir()
    result = muster.run("-n", 2, mpich5("mpi_hello"), env={"TMPDIR": tmp_path / "two words"})
    assert result.stdout == "size 2\n" and "hwloc" not in result.stderr
