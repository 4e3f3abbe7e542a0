"""Unmodified programs of Open MPI 4 and 5, MPICH 4 and 5, and mpi4py."""
import json
import os
import signal

import pytest

import mpis

BOTH_PROTOCOLS = ["openmpi", "mpich"]


def layouts(result):
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda rank: rank["rank"])


def test_a_local_job_is_one_world(muster, program, mpi):
    assert muster.run("-n", 3, program("mpi_hello", mpi)).stdout == "size 3\n"


def test_a_job_across_real_ssh_is_one_world(muster, hosts, program, mpi):
    assert muster.run(*hosts.sshd(2), "-H", hosts(2, slots=2), program("mpi_hello", mpi)).stdout == "size 4\n"


@pytest.mark.sanitize
@pytest.mark.parametrize("toolchain", BOTH_PROTOCOLS)
def test_four_hosts_are_one_world(muster, hosts, program, toolchain):
    assert muster.run("-H", hosts(4, slots=2), program("mpi_hello", toolchain)).stdout == "size 8\n"


def test_mpi_knows_the_hosts_programs_and_universe(muster, hosts, program, mpi):
    layout = program("mpi_layout", mpi)
    ranks = layouts(muster.run("-H", hosts(2, slots=4), "--map-by", "node", "-n", 2, layout, ":", "-n", 3, layout))
    assert [rank["program"] for rank in ranks] == [0, 0, 1, 1, 1]
    assert [rank["shared"] for rank in ranks] == [[0, 2, 4], [1, 3]] * 2 + [[0, 2, 4]]
    assert {(rank["size"], rank["universe"]) for rank in ranks} == {(5, 8)}


@pytest.mark.parametrize("toolchain", mpis.offered("openmpi", "openmpi5"))
def test_open_mpi_knows_where_ranks_are_bound(muster, program, toolchain):
    count = min(len(os.sched_getaffinity(0)) + 1, 4)
    ranks = layouts(muster.run("-n", count, "--map-by", "hwthread", "--bind-to", "hwthread:overload-allowed",
                               program("mpi_layout", toolchain)))
    for rank in ranks:
        assert rank["thread"] == [other["rank"] for other in ranks if other["cpu"] == rank["cpu"]]


def test_open_mpi_is_told_to_yield_only_when_oversubscribed(muster, program):
    cpus = len(os.sched_getaffinity(0))
    script = f'[ $MUSTER_RANK != 0 ] || {{ echo "[$OMPI_MCA_mpi_oversubscribe]"; {program("pmix_calls", "pmix")} ' \
             'get pmix.ndosub "*"; }'
    assert muster.run("-n", cpus, "sh", "-c", script).stdout == "[]\nget failed\n"
    assert muster.run("-n", cpus + 1, "sh", "-c", script).stdout == "[1]\nget ok\n"


def test_mpi4py(muster, hosts):
    script = "from mpi4py.MPI import COMM_WORLD as world; print(world.size, world.allreduce(world.rank))"
    assert muster.run("-H", hosts(3), "/usr/bin/python3", "-c", script).stdout == "3 3\n" * 3


def test_a_rank_may_run_two_programs_in_turn(muster, hosts, program):
    hello = program("mpi_hello", "openmpi")
    assert muster.run("-H", hosts(2), "sh", "-c", f"{hello} && {hello}").stdout == "size 2\n" * 2


def test_open_mpi_may_fetch_its_peers_on_demand(muster, hosts, program):
    lazy = ["--mca", "pmix_base_async_modex", 1, "--mca", "pmix_base_collect_data", 0]
    assert muster.run(*lazy, "-H", hosts(3), program("mpi_hello", "openmpi")).stdout == "size 3\n"


@pytest.mark.parametrize("toolchain", BOTH_PROTOCOLS)
@pytest.mark.parametrize("algorithm", ["direct", "rcd", "ring", "bruck"])
def test_each_algorithm_carries_an_mpi_job(muster, hosts, program, algorithm, toolchain):
    result = muster.run("--mca", "grpcomm", algorithm, "--mca", "grpcomm_base_verbose", 10, "-H", hosts(4),
                        program("mpi_hello", toolchain))
    assert result.stdout == "size 4\n"
    assert f"allgather by {algorithm}" in result.stderr


def test_abort_gives_its_code(muster, hosts, program, mpi):
    result = muster.run("-H", hosts(2), program("mpi_fail", mpi), "abort", 1, 42, status=42)
    assert "rank 1 on n2" in result.stderr and "aborted" in result.stderr


@pytest.mark.parametrize("toolchain", BOTH_PROTOCOLS)
@pytest.mark.parametrize("how, code, status, cause", [
    ("abort", 256, 1, "aborted"),
    ("early", 0, 1, "without joining"),
    ("unfinalized", 0, 1, "without finalizing"),
    ("crash", int(signal.SIGKILL), 128 + signal.SIGKILL, "SIGKILL")])
def test_a_rank_that_leaves_ends_the_job(muster, hosts, program, toolchain, how, code, status, cause):
    result = muster.run("-H", hosts(2, slots=2), "-n", 3, program("mpi_fail", toolchain), how, 1, code, status=status)
    assert "rank 1 on n1" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("mpich, host_count", [("mpich", 2), *((name, 1) for name in mpis.offered("mpich", "mpich5"))])
def test_a_job_that_mixes_open_mpi_and_mpich_is_told_so(muster, hosts, program, mpich, host_count):
    result = muster.run("-H", hosts(host_count), "-n", 1, program("mpi_hello", "openmpi"), ":",
                        "-n", 1, program("mpi_hello", mpich), status=1)
    assert "but other ranks wait for it in pmi/" in result.stderr and "the same MPI" in result.stderr


def test_a_local_rank_that_never_initializes_is_named(muster, program, mpi):
    result = muster.run("-n", 3, program("mpi_fail", mpi), "early", 2, 0, status=1)
    assert "rank 2 on" in result.stderr and "without joining" in result.stderr


@pytest.mark.parametrize("toolchain", BOTH_PROTOCOLS)
def test_with_keep_going_mpi_init_fails_rather_than_waits(muster, hosts, program, toolchain):
    result = muster.run("--keep-going", "-H", hosts(2, slots=2), "-n", 3, program("mpi_fail", toolchain), "early", 1, 7,
                        status=7)
    assert "rank 1 on n1" in result.stderr
