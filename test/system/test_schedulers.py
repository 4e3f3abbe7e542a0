"""Muster inside a real Slurm, and on the variables and files that Slurm and PBS provide."""
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

import harness
import slurm
import testhosts

NO_SSH = {"MUSTER_MCA_plm_ssh_agent": "/bin/false"}


@pytest.fixture(scope="module")
def slurm_cluster():
    """Three nodes of four CPUs."""
    if os.getuid() != 0 or not shutil.which("slurmctld", path=testhosts.SYSTEM_PATH):
        pytest.skip("Slurm needs root, and the packages of contrib/install-deps")
    slurm.start(testhosts.up(3), cpus=4)


@pytest.fixture
def scheduler(slurm_cluster, monkeypatch):
    for name, value in {"SLURM_CONF": str(slurm.CONFIGURATION), **NO_SSH}.items():
        monkeypatch.setenv(name, value)
    yield
    harness.run("scancel", "--user=root")
    testhosts.wait_until(slurm.all_idle, "Slurm's nodes to be idle")


@pytest.fixture
def salloc(scheduler, muster):
    def run_in_allocation(request, *arguments, **options):
        return harness.run("salloc", "--quiet", *request.split(), muster.path, "run", *arguments, **options)
    return run_in_allocation


@pytest.mark.parametrize("allocation, ranks", [
    ("-N3 -n7", {"n1": 4, "n2": 2, "n3": 1}),
    ("-n5 -c2", {"n1": 2, "n2": 2, "n3": 1}),
    ("-N2 -n2 --exclusive", {"n1": 1, "n2": 1}),
    ("-w n1,n3 -n5", {"n1": 4, "n3": 1}),
])
def test_ranks_fill_the_allocation(salloc, allocation, ranks):
    assert Counter(salloc(allocation, "hostname").stdout.split()) == ranks


def test_ranks_see_their_own_slurm_variables_and_one_step(salloc):
    result = salloc("-N2 -n5", "sh", "-c", "echo $MUSTER_RANK $SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS; "
                    "squeue --steps --noheader --format=%j,%N >&2")
    assert sorted(result.stdout.splitlines()) == ["0 0 0 5", "1 1 1 5", "2 2 2 5", "3 3 3 5", "4 4 0 5"]
    assert result.stderr.split() == ["muster,n[1-2]"] * 5


def test_host_filters_the_allocation(salloc):
    assert Counter(salloc("-N3 -n7", "--host", "n2,n3", "-n", 3, "hostname").stdout.split()) == {"n2": 2, "n3": 1}
    assert "n4" in salloc("-N3 -n7", "--host", "n4", "hostname", status=2).stderr


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_mpi_in_an_allocation(salloc, program, library):
    assert salloc("-N3 -n6", program("mpi_hello", library)).stdout == "size 6\n"


def test_mpi_in_a_batch_job(scheduler, muster, program):
    job = harness.run("sbatch", "--parsable", "-N3", "-n6", "--output=log", "--wrap",
                      f"{muster.path} run {program('mpi_hello', 'openmpi')}; echo status $?").stdout.strip()
    testhosts.wait_until(lambda: not harness.run("squeue", "--noheader", "--jobs", job).stdout, "the job's end")
    assert Path("log").read_text().splitlines()[-2:] == ["size 6", "status 0"]


@pytest.mark.parametrize("fan_out, children", [(1, ["n1"]), (2, ["n1", "n2"])])
def test_daemons_that_srun_has_started_form_a_tree(scheduler, muster, hosts, baseline, program, fan_out, children):
    script = f"{program('mpi_hello', 'mpich')}; echo ready; {harness.until_exists('go')}"
    job = harness.Started(["salloc", "--quiet", "-N3", muster.path, "run", "--mca", "runtime_fan_out", fan_out,
                           "sh", "-c", script])
    assert "size 3" in job.wait_for("ready", count=3)
    [client] = [each.pid for each in baseline.new_processes() if each.parent == job.pid]
    [head] = [each.pid for each in baseline.new_processes() if each.parent == client]
    assert hosts.links(head) == children
    Path("go").touch()
    job.finish()


def test_scancel_leaves_nothing(scheduler, muster, baseline):
    Path("log").touch()
    job = harness.run("sbatch", "--parsable", "-N3", "-n3", "--output=log", "--wrap",
                      f"{muster.path} run sh -c 'setsid sleep 1000 & echo up; sleep 1000'").stdout.strip()
    testhosts.wait_until(lambda: Path("log").read_text().split().count("up") == 3, "the ranks")
    harness.run("scancel", job)
    assert baseline.leftovers(seconds=60) == []


def test_a_refusal_by_srun_is_quoted(salloc):
    result = salloc("-N2", "--mca", "plm_slurm_args", "--no-such-option", "true", status=125)
    assert "unrecognized option" in result.stderr


def test_a_node_without_muster_is_named(salloc, hosts, muster):
    hosts.run("n2", f"mount -t tmpfs none {muster.path.parent}")
    try:
        result = salloc("-N3", "true", status=125)
    finally:
        hosts.run("n2", f"umount {muster.path.parent}")
    assert "n2" in result.stderr and "not found" in result.stderr


def plan(muster, env, status=0):
    result = muster.run("--dry-run", "--json", "--topology", "core:8 pu:1", "true", env=env, status=status)
    return [rank["host"] for rank in json.loads(result.stdout)["ranks"]] if status == 0 else result.stderr


def slurm_job(nodes, tasks, **more):
    return {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": nodes, "SLURM_TASKS_PER_NODE": tasks, **more}


@pytest.mark.sanitize
def test_slurm_lists_are_expanded(muster):
    assert plan(muster, slurm_job("r[1-2]n[09-10]x,login,a[7,003]", "1(x4),2,0,1")) == [
        "r1n09x", "r1n10x", "r2n09x", "r2n10x", "login", "login", "a003"]


def test_inside_a_step_slots_come_from_the_cpus_of_the_job(muster):
    assert plan(muster, slurm_job("a,b", "1", SLURM_JOB_CPUS_PER_NODE="4,2", SLURM_CPUS_PER_TASK="2")) == list("aab")


@pytest.mark.parametrize("nodes, tasks, message", [
    ("n[1-3", "1(x3)", "SLURM_JOB_NODELIST: expected a closing ]"),
    ("n[3-1]", "1(x3)", "rising range"),
    ("a,,b", "1(x3)", "expected a host name"),
    ("n[0-4000000000]", "1", "more than"),
    ("n[1-9999]m[1-9999]", "1", "more than"),
    ("n[1-3]", "1(x3", "SLURM_TASKS_PER_NODE: expected COUNT or"),
    ("n[1-3]", "1(x2)", "each of the 3 nodes"),
])
def test_bad_slurm_lists_are_refused(muster, nodes, tasks, message):
    assert message in plan(muster, slurm_job(nodes, tasks), status=2)


def test_pbs_node_file_gives_hosts_and_slots(muster):
    Path("nodes").write_bytes(b"\xef\xbb\xbfn2\r\nn1\n\n n2")
    result = muster.run("sh", "-c", "echo $MUSTER_RANK $(hostname)", env={"PBS_NODEFILE": "nodes"})
    assert sorted(result.stdout.splitlines()) == ["0 n2", "1 n2", "2 n1"]


def test_bad_pbs_node_files_are_refused(muster):
    assert "cannot read the PBS_NODEFILE 'nodes'" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)
    Path("nodes").write_text("\n")
    assert "names no host" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)
    Path("nodes").write_text("n1\n-oProxyCommand=x\n")
    assert "nodes:2: expected a host name" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)


def test_plm_slurm_keeps_the_contract(scheduler, stage):
    folder = stage / "lib/muster"
    harness.run("salloc", "--quiet", "-N2", folder / "muster-contract", folder / "muster_mca_plm_slurm.so")


def test_libmuster_under_srun(scheduler, application):
    result = harness.run("srun", "--mpi=pmix", "-N2", "--ntasks-per-node=2", application("resource_plan"))
    assert result.stdout == "host n1: 0 1\nhost n2: 2 3\ngreeter correct on 4 ranks\n"
