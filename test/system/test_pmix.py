"""PMIx with real clients: fences, lost ranks, queries, and the guards around libpmix."""
import os
import random
import shutil
import signal
import socket
import struct
import tempfile
from pathlib import Path

import pytest

import harness


@pytest.fixture
def fence(program):
    return program("pmix_fence", "pmix")


@pytest.fixture
def calls(program):
    return program("pmix_calls", "pmix")


def servers(baseline):
    return [process for process in baseline.new_processes() if process.argv[0].endswith("/muster-pmix")]


@pytest.mark.parametrize("algorithm", ["direct", "rcd", "ring", "bruck"])
def test_each_algorithm_carries_fences(muster, hosts, fence, algorithm):
    def run(count, *options):
        return muster.run("--mca", "grpcomm", algorithm, "-H", hosts(count, slots=2), fence, *options).stdout
    count = 4 if algorithm == "rcd" else 5
    assert run(count, "-n", 20, "-b", 100) == f"size {2 * count}\n"
    assert run(count, "-n", 100) == f"size {2 * count}\n"
    assert run(2, "-b", 2 << 20) == "size 4\n"


def test_rcd_on_64_hosts(muster, hosts, fence):
    result = muster.run("--mca", "grpcomm", "rcd", "-H", hosts(64), fence, "-n", 2, "-b", 64)
    assert result.stdout == "size 64\n"


@pytest.mark.sanitize
@pytest.mark.parametrize("options", ["-n 5 -b 100 -d", "-n 5 -b 100 -g 4", "-n 50 -o", "-n 20 -o -g 3"])
def test_data_on_demand_subsets_and_overlapping_fences(muster, hosts, fence, options):
    result = muster.run("-H", hosts(3, slots=3), fence, *options.split())
    assert (result.stdout, result.stderr) == ("size 9\n", "")


def test_a_thousand_local_ranks(muster, fence):
    assert muster.run("-n", 1000, fence, timeout=300).stdout == "size 1000\n"


def test_running_out_of_descriptors_is_an_error(muster, fence):
    result = harness.run("prlimit", "--nofile=100", muster.path, "run", "-n", 20, fence, status=125)
    assert "Too many open files" in result.stderr and "`ulimit -n` is 100" in result.stderr


@pytest.fixture
def public(stage, fence):
    """A folder that any user can read, with the installation and pmix_fence."""
    with tempfile.TemporaryDirectory(dir=harness.WORK) as name:
        for part in ("bin", "lib"):
            shutil.copytree(stage / part, Path(name, part), symlinks=True)
        shutil.copy(fence, Path(name, "fence"))
        harness.run("chmod", "-R", "a+rX", name)
        yield Path(name)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("resource, values, name", [
    ("nproc", range(24, 0, -1), "`ulimit -u`"), ("as", range(160 << 20, 0, -4 << 20), "`ulimit -v`")])
def test_the_first_limit_that_is_too_low_is_named(public, resource, values, name):
    user = random.randrange(1 << 20, 1 << 30)  # Processes count over the whole machine.
    for value in values:
        result = harness.run("setpriv", "--reuid", user, "--regid", user, "--clear-groups",
                             "prlimit", f"--{resource}={value}:", public / "bin/muster", "run", "-n", 1,
                             "prlimit", "--as=unlimited", public / "fence", cwd=public, status=None)
        if result.returncode != 0:
            break
    assert value != values[0] and result.returncode == 125 and name in result.stderr, result.stderr


@pytest.mark.parametrize("leaves", ["-x", "-X"], ids=["unconnected", "connected"])
@pytest.mark.parametrize("data", [0, 100])
def test_with_keep_going_only_fences_that_need_the_lost_rank_fail(muster, hosts, fence, leaves, data):
    result = muster.run("--keep-going", "-H", hosts(2, slots=3), fence, "-k", "-g", 2, "-b", data, leaves, 0, status=3)
    assert sorted(result.stdout.splitlines()) == [
        f"rank {rank}: fence {'passed' if rank % 2 else 'failed'}" for rank in range(1, 6)]


def test_a_rank_that_finalizes_without_joining_a_fence_is_named(muster, hosts, calls):
    result = muster.run("-H", hosts(2, slots=2), "-n", 3, calls, "fence", ":", "-n", 1, calls, status=1)
    assert "rank 3 on n2" in result.stderr and "without joining" in result.stderr


def scripted(calls, *scripts):
    """The programs of a job that has one rank for each script."""
    return [word for script in scripts for word in (":", "-n", 1, calls, *script.split())][1:]


def test_ranks_of_a_host_share_the_reply_to_a_get(muster, hosts, calls, baseline, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    job = muster.start("run", "-l", "-H", hosts(2, slots=2), *scripted(
        calls, f"collect fence get k 2 wait-for {second}", f"collect fence wait-for {first} get k 2",
        "put k value collect fence"))
    job.wait_for("[0] get ok value")
    server, = (process for process in servers(baseline) if process.host == "n1")
    os.kill(server.pid, signal.SIGSTOP)
    first.touch()
    job.wait_for("[1] get ok value")
    os.kill(server.pid, signal.SIGCONT)
    second.touch()
    job.finish()


def test_reading_ahead_neither_fetches_nor_outdates_anything(muster, hosts, calls):
    """Rank 0 goes through ranks 1 and 2. Rank 4 has the key too, and rank 3 only after the fence."""
    result = muster.run("-l", "-H", hosts(5, slots=1), *scripted(
        calls, "collect fence get k 1 get k 2 get k 4 fence fence get k 3",
        "put k one collect fence fence fence", "put k two collect fence fence fence",
        "put other x collect put k early fence fence put k three fence",
        "put k four collect fence fence fence"))
    assert [line[11:] for line in result.stdout.splitlines() if "get ok" in line] == ["one", "two", "four", "three"]


def test_a_shared_reply_does_not_outlive_the_next_fence_with_data(muster, hosts, calls):
    result = muster.run("-l", "-H", hosts(2, slots=2), *scripted(
        calls, "collect fence get k 2 fence collect", "collect fence fence collect get k 2",
        "put k old collect fence fence put k new collect"))
    assert sorted(line for line in result.stdout.splitlines() if "get" in line) == ["[0] get ok old", "[1] get ok new"]


def test_a_shared_reply_does_not_outlive_a_fetch_of_newer_data(muster, hosts, calls):
    result = muster.run("-l", "-H", hosts(2, slots=2), *scripted(
        calls, "fence get k 2 fence fence get other 2 fence", "fence fence fence fence get k 2",
        "put k old fence fence put k new put other x fence fence"))
    assert "[0] get ok old" in result.stdout and "[1] get ok new" in result.stdout


def test_data_outlives_its_rank_and_a_rank_without_any_is_not_awaited(muster, hosts, calls):
    reader = [calls, "get", "key", 1, "get", "key", 2, "get", "key", 3, "get", "key", 99]
    result = muster.run("-H", hosts(2, slots=2), "-n", 1, *reader, ":", "-n", 2, "true", ":",
                        "-n", 1, "sh", "-c", f"{calls} put key value >/dev/null")
    assert result.stdout.splitlines() == ["get failed", "get failed", "get ok value", "get failed"]


def test_facts_of_the_job(muster, hosts, calls):
    questions = "get pmix.hname 2 get pmix.lrank 3 get pmix.num.nodes * get pmix.lpeers * get pmix.univ.size *".split()
    result = muster.run("-H", hosts(3, slots=2), "-n", 1, calls, *questions, ":", "-n", 3, "true")
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["n2", "1", "2", "0,1", "6"]


def test_queries_for_jobs_and_ranks(muster, hosts, calls):
    script = f'echo $PMIX_NAMESPACE $$; exec {calls} fence jobs table local-table fence'
    result = muster.run("-H", hosts(2), "-n", 1, "sh", "-c", script, ":",
                        "-n", 1, "sh", "-c", f"exec {calls} fence fence >/dev/null")
    (name, pid), _, jobs, table, local, _ = map(str.split, result.stdout.splitlines())
    assert jobs == ["query", "ok", name]
    assert local == table[:3] == ["query", "ok", f"0:n1:sh:{pid}"]
    assert table[3].startswith("1:n2:sh:") and len(table) == 4


def test_log_and_abort_reach_the_user(muster, hosts, calls):
    result = muster.run("-H", hosts(1), calls, "log", "a note\n", "abort", 9, "out of coffee", status=9)
    assert "a note\n" in result.stderr and "out of coffee" in result.stderr


def test_a_job_that_never_connects_gets_no_server_and_no_folder(muster, baseline):
    job = muster.start("run", "-n", 1, "sh", "-c",
                       'ls -d "$OMPI_MCA_btl_sm_backing_directory"; echo up; exec sleep 600')
    assert job.wait_for("up") == "up\n"
    assert not servers(baseline)
    job.terminate()
    job.finish(status=143)


@pytest.mark.parametrize("fault, cause", [(signal.SIGKILL, "killed by signal 9"), (signal.SIGSTOP, "does not respond")])
def test_a_server_that_dies_or_hangs_fails_its_own_job_alone(muster, baseline, calls, tmp_path, fault, cause):
    patience = 5 if fault == signal.SIGSTOP else 60
    muster("start", "--dvm", "d", "-H", "localhost:2", "--mca", "pmi_pmix_timeout", patience)
    victim = muster.start("run", "--dvm", "d", "-n", 1, calls, "wait-for", "go", "put", "a", "b")
    victim.wait_for("waiting")
    [server] = servers(baseline)
    os.kill(server.pid, fault)
    (tmp_path / "go").touch()
    assert cause in victim.finish(status=125).stderr
    assert muster.run("--dvm", "d", "-n", 2, calls, "fence").stdout == "fence ok\n" * 2
    muster("stop", "--dvm", "d")


@pytest.fixture
def waiting_job(muster, calls, tmp_path):
    """A job that has a server, and its port and name. After the test the job must be able to connect again."""
    job = muster.start("run", "-n", 1, "--mca", "pmi_base_verbose", 10, "sh", "-c",
                       f'echo "${{PMIX_SERVER_URI4##*:}} $PMIX_NAMESPACE"; {calls} wait-for go && {calls} fence')
    port, name = job.wait_for("waiting").split()[:2]
    yield job, int(port), name
    (tmp_path / "go").touch()
    assert job.finish().stdout.endswith("fence ok\n")


def greeting(name, rank=0):
    body = b"native\0" + struct.pack("!I", 8) + bytes(9) + name.encode() + b"\0" + struct.pack("!I", rank)
    body += b"4.2.2\0v41\0\1hash\0"
    return struct.pack("iIIi", -1, 0, len(body), 0) + body


def test_the_listener_drops_garbage_and_ignores_silence(waiting_job, request):
    _, port, name = waiting_job
    silent = socket.create_connection(("127.0.0.1", port))
    request.node.stays_open = silent
    for garbage in (b"GET / HTTP/1.0\r\n\r\n", bytes(16), greeting("other@1"), greeting(name, 1)):
        with socket.create_connection(("127.0.0.1", port), timeout=harness.DEADLINE) as connection:
            connection.sendall(garbage)
            assert connection.recv(8) == b""
    with socket.create_connection(("127.0.0.1", port), timeout=harness.DEADLINE) as connection:
        connection.sendall(greeting(name))
        assert connection.recv(8) == bytes(8)


def flood(muster, frame, count, limit):
    """Sends frames in rank 0's name and reads no reply. That job must fail, and its DVM go on. Returns the message."""
    harness.run("prlimit", limit, muster.path, "start", "--dvm", "d", "-H", "localhost:2")
    job = muster.start("run", "--dvm", "d", "-n", 2, "sh", "-c",
                       'echo "${PMIX_SERVER_URI4##*:} $PMIX_NAMESPACE up"; exec sleep 600')
    port, name = job.wait_for("up", count=2).split()[:2]
    with socket.create_connection(("127.0.0.1", int(port)), timeout=harness.DEADLINE) as connection:
        connection.sendall(greeting(name))
        assert connection.recv(8) == bytes(8)
        with pytest.raises(ConnectionError):
            for _ in range(count):
                connection.sendall(frame(name))
    message = job.finish(status=125).stderr
    assert muster.run("--dvm", "d", "-n", 1, "echo", "ran").stdout == "ran\n"
    muster("stop", "--dvm", "d")
    return message


def test_requests_that_wait_and_replies_that_nobody_reads_are_bounded(muster):
    def fences(name):
        whole_job = bytes([2 * len(name) + 2]) + name.encode() + b"\0\xfe\xff\xff\xff\x0f"
        body = b"\2\3\2\1\2" + whole_job + b"\2\0"
        return 1000 * (struct.pack("!IIII", 0, 100, len(body), 0) + body)
    assert "more than 2 GiB" in flood(muster, fences, 100_000, "--as=unlimited")


def test_a_request_that_the_daemon_has_no_memory_for_fails_its_job_alone(muster):
    # Each block after the first lies inside the frame that the first begins.
    block = struct.pack("!IIII", 0, 100, 1 << 30, 0) + bytes(1 << 20)
    assert "`ulimit -v`" in flood(muster, lambda _: block, 1000, f"--as={400 << 20}")


def test_libpmix_has_no_port_of_its_own(waiting_job):
    listeners = harness.run("ss", "--listening", "--tcp", "--numeric", "--processes").stdout
    assert f":{waiting_job[1]} " in listeners and "muster-pmix" not in listeners


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_refused(waiting_job):
    job, port, _ = waiting_job
    os.seteuid(65534)
    try:
        connection = socket.create_connection(("127.0.0.1", port), timeout=harness.DEADLINE)
    finally:
        os.seteuid(0)
    with connection:
        assert connection.recv(8) == b""
    job.wait_for("refused a PMIx connection from uid 65534", stream="stderr")
