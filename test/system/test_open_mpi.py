"""What Open MPI asks of its launcher beyond the wire-up: sessions, fault tolerance, spawns, facts and the topology."""
import os
import signal
from pathlib import Path

import pytest

import harness
import mpis

pytestmark = pytest.mark.pmix
OPEN_MPIS = mpis.offered("openmpi", "openmpi4", "openmpi5")


@pytest.fixture(autouse=True)
def route_between_jobs(monkeypatch):
    """Open MPI 5's default finds no route to another job on the same host."""
    monkeypatch.setenv("OMPI_MCA_reachable", "weighted")


# ---- Sessions

@pytest.fixture
def sessions(program):
    return program("mpi_sessions", "openmpi5")


@pytest.mark.parametrize("host_count", [1, 2])
def test_a_session_makes_communicators_from_groups(muster, hosts, sessions, host_count):
    result = muster.run("-H", hosts(host_count, slots=4 // host_count), sessions, "mpi://WORLD", "mpi://WORLD")
    assert (result.stdout, result.stderr) == ("mpi://WORLD 4 2\n" * 2, "")


def test_sessions_without_the_relay_work_or_say_why_not(muster, hosts, sessions, libpmix_major):
    result = muster.run("--mca", "pmi_pmix_relay", "off", "-H", hosts(2, slots=2), sessions, "mpi://WORLD", status=None)
    if libpmix_major > 4:
        assert (result.returncode, result.stdout) == (0, "mpi://WORLD 4 2\n")
    else:
        assert result.returncode != 0 and "set pmi_pmix_relay to on" in result.stderr


def test_a_session_lists_the_process_sets(muster, hosts, sessions):
    """Making a group of one crashes Open MPI 5.0, under its own launcher too."""
    result = muster.run("-H", hosts(2), "--pset", "ocean", "-n", 1, sessions, ":", "--pset", "air", "-n", 1, sessions)
    assert harness.sorted_lines(result) == ["air", "air", "ocean", "ocean"]


@pytest.mark.parametrize("host_count", [1, 2])
def test_a_group_may_span_jobs(muster, hosts, sessions, host_count):
    assert muster.run("-H", hosts(host_count, slots=4 // host_count), "-n", 1, sessions, "spawn").stdout == "family 3\n"


# ---- Fault tolerance

@pytest.fixture
def recover(program):
    return program("mpi_recover", "openmpi5")


@pytest.mark.parametrize("host_count, how", [(1, "kill"), (2, "kill"), (2, "exit")])
def test_survivors_shrink_and_give_the_status(muster, hosts, recover, pmix_path, host_count, how):
    result = muster.run("--with-ft", "ulfm", "-H", hosts(host_count, slots=4 // host_count), recover, how, 2)
    assert result.stdout == "survivors 3\n" and "rank 2 on" in result.stderr


def test_survivors_respawn_into_the_lost_slot_and_outlive_the_child(muster, hosts, recover, pmix_path):
    result = muster.run("--with-ft", "ulfm", "-H", hosts(2, slots=2), recover, "respawn", 2)
    assert result.stdout == "survivors 3\nmended 4\nsurvivors 3\n"


def test_survivors_hear_of_a_lost_host(muster, hosts, recover):
    rank = f"[ $MUSTER_RANK != 2 ] || echo $PPID >daemon; exec {recover} wait 2"
    job = muster.start("run", "--with-ft", "ulfm", "-H", hosts(3, slots=1), "sh", "-c", rank)
    job.wait_for("waiting")
    os.kill(int(Path("daemon").read_text()), signal.SIGKILL)
    assert job.finish().stdout == "waiting\nsurvivors 2\n"


# ---- Spawns and connects

@pytest.mark.parametrize("toolchain", OPEN_MPIS)
def test_children_on_another_host_share_memory(muster, hosts, program, toolchain):
    spawn = program("mpi_spawn", toolchain)
    child = harness.script("child", f'echo "$OMPI_MCA_btl_vader_backing_directory" >>folders; exec {spawn}')
    parent = f'echo "$OMPI_MCA_btl_vader_backing_directory" >>folders; exec {spawn} 2 1 {child}'
    result = muster.run("-H", f"{hosts(1)}:1,{hosts.names(2)[1]}:2", "-n", 1, "sh", "-c", parent)
    assert (result.stdout, result.stderr) == ("spawned 2 on n2 n2\n", "")
    own, first, second = Path("folders").read_text().split()
    assert own != first == second


@pytest.mark.parametrize("toolchain", mpis.offered("openmpi", "openmpi5"))
def test_a_spawn_needs_no_relay(muster, hosts, program, toolchain):
    result = muster.run("--mca", "pmi_pmix_relay", "off", "-H", hosts(3, slots=2), "-n", 3,
                        program("mpi_spawn", toolchain), 3, 1)
    assert result.stdout == "spawned 3 on n2 n3 n3\n"


@pytest.mark.parametrize("toolchain", mpis.offered("openmpi", "openmpi5"))
def test_a_connect_to_another_run_fails_with_the_remedy_and_one_to_a_slow_job_waits(muster, dvm, program, toolchain):
    connect = program("mpi_connect", toolchain)
    slow = dvm.start("run", "-n", 1, connect, "open", "port", 5)
    slow.wait_for("published")
    patient = dvm.start("run", "-n", 1, connect, "call", "port")
    foreign = muster.run("-n", 2, connect, "call", "port", status=None)
    assert foreign.returncode != 0 and "`muster start`" in foreign.stderr
    assert patient.finish().stdout == "met 1\n"
    slow.finish()


# ---- Facts

@pytest.mark.parametrize("toolchain", OPEN_MPIS)
def test_info_env_is_full(muster, hosts, program, toolchain, pmix_path, tmp_path):
    info = program("mpi_info", toolchain)
    result = muster.run("-H", hosts(2, slots=2), "-n", 1, info, "a", "b", ":", "-n", 2, info)
    found = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert found.pop("command").endswith("mpi_info")
    expected = {"argv": "a b", "maxprocs": "3", "wdir": str(tmp_path), "ompi_num_apps": "2", "ompi_np": "1 2",
                "ompi_first_rank": "0 1", "arch": os.uname().machine}
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize("toolchain", OPEN_MPIS)
def test_a_job_above_the_table_limit_is_one_world(muster, hosts, program, toolchain, pmix_path):
    for limit in (0, 1):
        result = muster.run("--mca", "pmi_pmix_table_limit", limit, "-H", hosts(2, slots=2),
                            program("mpi_hello", toolchain))
        assert (result.stdout, result.stderr) == ("size 4\n", "")


def openers(muster, program, toolchain, *options):
    """The programs of a job that have listed the PCI devices, as hwloc does."""
    hello = program("mpi_hello", toolchain)
    trace = "strace", "--follow-forks", "--decode-pids=comm", "--trace=openat", "--output=trace"
    assert harness.run(*trace, muster.path, "run", *options, "-n", 2, hello).stdout == "size 2\n"
    return [line.split()[0].partition("<")[2][:-1] for line in Path("trace").read_text().splitlines()
            if 'sys/bus/pci/devices/"' in line or 'sys/bus/pci/devices"' in line]


def test_open_mpi_5_is_given_the_topology_which_is_found_once(muster, program):
    assert "mpi_hello" not in (found := openers(muster, program, "openmpi5")) and found


def test_a_job_with_hwloc_variables_of_its_own_is_not_given_the_topology(muster, program):
    assert set(openers(muster, program, "openmpi5", "-x", "HWLOC_FSROOT=/")) == {"mpi_hello"}


def test_open_mpi_4_causes_no_discovery(muster, program):
    assert openers(muster, program, "openmpi") == []
