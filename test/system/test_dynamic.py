"""Jobs that start and find other jobs: spawn, published names, connect and accept."""
import glob

import pytest

import mpis
import testhosts


@pytest.fixture(params=mpis.offered("openmpi", "openmpi5", "mpich5"))
def dynamic_mpi(request, monkeypatch):
    """Debian's MPICH 4.0 opens no ports. Open MPI 5's default finds no route to another job on the same host."""
    monkeypatch.setenv("OMPI_MCA_reachable", "weighted")
    return request.param


def test_spawn_across_hosts(muster, hosts, program, dynamic_mpi):
    result = muster.run("-H", hosts(3, slots=2), "-n", 3, program("mpi_spawn", dynamic_mpi), 3, 1)
    assert result.stdout == "spawned 3 on n2 n3 n3\n"


def test_spawn_on_a_chosen_host(muster, hosts, program, dynamic_mpi):
    spawn = program("mpi_spawn", dynamic_mpi)
    result = muster.run("-H", hosts(3, slots=2), "-n", 2, spawn, 2, 2, spawn, "host", "n3")
    assert result.stdout == "spawned 2 on n3 n3\n" * 2


def test_a_failed_spawn_returns_an_error(muster, hosts, program, dynamic_mpi):
    result = muster.run("-H", hosts(2), "-n", 1, program("mpi_spawn", dynamic_mpi), 1, 1, "./absent")
    assert result.stdout == "spawn failed\n"
    assert "absent" in result.stderr


def test_a_spawn_that_can_never_fit_returns_an_error(muster, hosts, program):
    calls = program("pmix_calls", "pmix")
    result = muster.run("--mca", "runtime_spawn_timeout", "200ms", "-H", hosts(2, slots=1), "-n", 1,
                        calls, "spawn", 2, "true")
    assert result.stdout == "spawn failed\n"


def test_200_spawns_leak_no_slot_or_descriptor(muster, hosts, program, baseline, tmp_path):
    def descriptors():
        return sum(len(glob.glob(f"/proc/{process.pid}/fd/*")) for process in baseline.new_processes())
    job = muster.start("run", "-H", hosts(2, slots=1), "-n", 1, program("pmix_calls", "pmix"),
                       "family", 1, "wait-for", "warm", "family", 200, "wait-for", "counted")
    job.wait_for("waiting")
    before = descriptors()
    (tmp_path / "warm").touch()
    job.wait_for("waiting", count=2, timeout=300)
    testhosts.wait_until(lambda: descriptors() < before + 20, "the descriptors to be closed")
    (tmp_path / "counted").touch()
    assert job.finish().stdout.count("child ok") == 201


def test_one_job_accepts_two_others_in_turn(dvm, program, dynamic_mpi):
    connect = program("mpi_connect", dynamic_mpi)
    server = dvm.start("run", "-n", 2, connect, "accept", "service", 2)
    server.wait_for("published")
    for size in (2, 1):
        assert dvm("run", "-n", size, connect, "connect", "service").stdout == "met 2\n"
    assert server.finish().stdout == "published\nmet 2\nmet 1\n"


@pytest.mark.sanitize
def test_names_are_shared_by_jobs_and_go_with_their_publisher(dvm, program, tmp_path):
    def job(words):
        return dvm.start("run", "-n", 1, program("pmix_calls", "pmix"), *words.split())
    patient = job("await name")
    publisher = job("publish name value publish name again offer turn 1 offer turn 2 wait-for go")
    assert publisher.wait_for("waiting") == "publish ok\npublish failed\npublish ok\npublish ok\nwaiting\n"
    assert patient.finish().stdout == "lookup ok value\n"
    assert job("lookup turn lookup turn lookup turn").finish().stdout == "lookup ok 1\nlookup ok 2\nlookup failed\n"
    (tmp_path / "go").touch()
    publisher.finish()
    assert job("lookup name").finish().stdout == "lookup failed\n"


def test_a_pool_of_mpi4py_fills_the_universe(muster, hosts, tmp_path):
    (tmp_path / "pool.py").write_text("""
from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    with MPIPoolExecutor() as pool:
        print(sum(pool.map(abs, range(-20, 0))), MPI.COMM_WORLD.Get_attr(MPI.UNIVERSE_SIZE))
""")
    assert muster.run("-H", hosts(2, slots=2), "-n", 1, "/usr/bin/python3", "pool.py").stdout == "210 4\n"
