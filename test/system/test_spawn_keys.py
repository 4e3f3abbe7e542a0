"""The info keys of MPI_Comm_spawn, as Open MPI sends them."""
from pathlib import Path

import pytest

import mpis
from harness import messages, script


@pytest.fixture(params=mpis.offered("openmpi", "openmpi5"))
def open_mpi(request):
    return request.param


@pytest.fixture
def spawn(muster, hosts, program, open_mpi):
    """One rank on n1, which works in the folder `sub`, spawns with one key."""
    def spawn_with(count, key, value, child=None):
        path = program("mpi_spawn", open_mpi)
        return muster.run("-H", hosts(3, slots=3), "-n", 1, "--wdir", "sub", path, count, 1, child or path, key,
                          value, env={"OMPI_MCA_reachable": "weighted"})
    Path("sub").mkdir()
    return spawn_with


@pytest.mark.parametrize("key, value", [("npernode", "1"), ("pernode", "true"), ("ppr", "1:node"), ("map_by", "node")])
def test_counts_for_each_host(spawn, open_mpi, key, value):
    if (open_mpi, key) == ("openmpi5", "ppr"):
        value = f"ppr:{value}"  # It insists on two colons.
    assert spawn(3, key, value).stdout == "spawned 3 on n1 n2 n3\n"


@pytest.mark.parametrize("key", ["hostfile", "add-hostfile"])
def test_a_host_file_counts_from_the_parents_directory(spawn, key):
    Path("sub/hosts").write_text("n3 slots=1\nn2 slots=1\n")
    assert spawn(2, key, "hosts").stdout == "spawned 2 on n3 n2\n"


def test_children_are_bound(spawn, program, open_mpi):
    child = script("child", f"hwloc-calc --number-of core $(hwloc-bind --get)\nexec {program('mpi_spawn', open_mpi)}")
    assert "1" in spawn(1, "bind_to", "core", child).stdout.splitlines()


@pytest.mark.parametrize("key, value, words", [("add-host", "n9", "muster join"), ("bind_to", "moon", "'moon'")])
def test_a_key_that_cannot_be_followed_fails_the_spawn(spawn, key, value, words):
    result = spawn(1, key, value)
    assert result.stdout == "spawn failed\n"
    assert f"a spawn failed: info key {key}: " in messages(result)[0] and words in result.stderr
