"""What only the relay does: shared gets, its guards around libpmix, and the way round it."""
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
import mpis
from pmix import said_by, scripted, servers

pytestmark = pytest.mark.pmix


@pytest.mark.sanitize
@pytest.mark.parametrize("options", ["-n 50 -o", "-n 20 -o -g 3"])
def test_fences_of_the_same_ranks_may_overlap(muster, hosts, fence, options):
    """libpmix alone would take them for one."""
    result = muster.run("-H", hosts(3, slots=3), fence, *options.split())
    assert (result.stdout, result.stderr) == ("size 9\n", "")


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


@pytest.mark.parametrize("first, second", [(1, 0), (0, 1)])
def test_gets_that_wait_for_one_owner_keep_their_own_limits(muster, hosts, calls, first, second):
    def asker(limit, before):
        return f"fence {before} limit {limit} get k 2 touch {'late' if limit else 'done'}"
    result = muster.run("-l", "-H", hosts(2, slots=2), *scripted(
        calls, asker(first, ""), asker(second, "sleep 1"), "fence wait-for late put k v wait-for done"))
    assert [said_by(rank, result, "get") for rank in (0, 1)] == [
        ["get timed out" if limit else "get ok v"] for limit in (first, second)]


def test_a_get_outlives_the_fetch_of_a_rank_that_has_given_up_and_left(muster, hosts, calls, baseline):
    """The owner's daemon hears of the first get only after its limit, and then counts that limit again."""
    job = muster.start("run", "-l", "-H", hosts(2, slots=2), *scripted(
        calls, "fence wait-for go limit 2 get k 2", "fence wait-for late sleep 1 get k 2 touch done",
        "fence wait-for late sleep 3 put k v wait-for done"))
    job.wait_for("waiting", count=3)
    server, = (process for process in servers(baseline) if process.host == "n2")
    daemon = int(Path(f"/proc/{server.pid}/stat").read_text().split()[3])
    os.kill(daemon, signal.SIGSTOP)
    Path("go").touch()
    job.wait_for("[0] get timed out")
    Path("late").touch()
    os.kill(daemon, signal.SIGCONT)
    assert said_by(1, job.finish(), "get") == ["get ok v"]


def test_a_get_with_a_limit_brings_the_owners_host_too(muster, hosts, calls):
    result = muster.run("-l", "--mca", "pmi_pmix_table_limit", 0, "-H", hosts(2), *scripted(
        calls, "fence limit 60 get k 1 limit 0 get pmix.hname 1 fence", "put k v fence fence"))
    assert said_by(0, result, "get") == ["get ok v", "get ok n2"]


def test_a_server_that_cannot_start_in_advance_fails_only_a_job_that_needs_it(muster, fence):
    options = "--mca", "pmi_pmix_table_limit", 1, "-n", 2
    broken = {"PMIX_MCA_bfrops": "none-such"}
    assert muster.run(*options, "echo", "ran", env=broken).stdout == "ran\n" * 2
    result = muster.run(*options, "env", "-u", "PMIX_MCA_bfrops", fence, env=broken, status=125)
    assert "PMIx server" in result.stderr


def test_a_job_that_never_connects_gets_no_server_and_no_folder(muster, baseline):
    job = muster.start("run", "-n", 1, "sh", "-c",
                       'ls -d "$OMPI_MCA_btl_sm_backing_directory"; echo up; exec sleep 600')
    assert job.wait_for("up") == "up\n"
    assert not servers(baseline)
    job.terminate()
    job.finish(status=143)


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


def test_without_the_relay_ranks_reach_libpmix_itself(muster, calls):
    job = muster.start("run", "--mca", "pmi_pmix_relay", "off", "-n", 1, "sh", "-c",
                       f'echo "${{PMIX_SERVER_URI41##*:}}"; {calls} wait-for go')
    port = job.wait_for("waiting").split()[0]
    assert "muster-pmix" in harness.run("ss", "--listening", "--tcp", "--processes", f"sport = {port}").stdout
    Path("go").touch()
    job.finish()


# It makes a client's greeting one that the relay cannot read.
FOREIGN = "env PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_FULLY_DESC".split()


def test_a_client_that_the_relay_does_not_know_takes_the_plain_path(muster, hosts, fence):
    result = muster.run("--mca", "pmi_base_verbose", 10, "-H", hosts(2, slots=2), *FOREIGN, fence, "-n", 20)
    assert result.stdout == "size 4\n" and result.stderr.count("takes the plain path") == 2


def test_a_relay_that_is_forced_refuses_such_a_client(muster, fence):
    result = muster.run("--mca", "pmi_pmix_relay", "on", "-n", 1, *FOREIGN, fence, status=99)
    assert "init failed" in result.stderr


@pytest.fixture
def newer_release(program):
    """Preloaded, it makes libpmix seem to be of a release that does not exist yet."""
    return f"LD_PRELOAD={program('pmix_disguise', 'plain', '-shared', '-fPIC')}"


def test_the_relay_lets_go_of_a_fence_when_an_unknown_client_comes(muster, calls, newer_release):
    late = f"{harness.until_exists('go')}; {newer_release} {calls} collect get k 0 fence"
    job = muster.start("run", "--mca", "pmi_base_verbose", 60, "-n", 1, calls, *"put k v collect fence".split(), ":",
                       "-n", 1, "sh", "-c", late)
    job.wait_for("rank 0 sent PMIx request 3", stream="stderr")
    Path("go").touch()
    result = job.finish()
    assert "takes the plain path" in result.stderr
    assert harness.sorted_lines(result) == ["collect ok"] * 2 + ["fence ok"] * 2 + ["get ok v", "put ok"]


def test_an_unknown_client_is_warned_of_what_the_plain_path_lacks(muster, hosts, calls, newer_release, libpmix_major):
    call, warning = ("group pair 0,1", "serves groups") if libpmix_major == 4 else ("fence", "tell only one rank")
    job = muster.start("run", "-H", hosts(2, slots=2), "-n", 2, "env", newer_release, calls, "limit", 1, *call.split(),
                       ":", "-n", 1, "true")
    job.wait_for(warning, stream="stderr")
    job.finish()


def test_a_rank_that_leaves_an_unknown_client_waiting_is_named(muster, calls, newer_release):
    result = muster.run("-n", 1, "env", newer_release, calls, "fence", ":", "-n", 1, "true", status=1)
    assert "rank 1 on" in result.stderr and "without joining" in result.stderr


def test_a_server_that_the_relay_does_not_know_takes_the_plain_path(muster, fence, newer_release):
    result = harness.run("env", newer_release, muster.path, "run", "--mca", "pmi_base_verbose", 10, "-n", 3,
                         "env", "-u", "LD_PRELOAD", fence, "-n", 5, "-b", 100)
    assert result.stdout == "size 3\n" and "takes the plain path" in result.stderr


@pytest.mark.parametrize("client", mpis.offered("pmix", "pmix5", "pmix6"))
def test_the_relay_tells_the_places_that_a_large_job_does_not_list(muster, hosts, program, client):
    """Rank 3 is the second of n2, and runs the third program."""
    questions = "collect get k 2 get pmix.hname 2 get pmix.lrank 3 get pmix.appnum 3 get pmix.hname 3".split()
    calls = program("pmix_calls", client)
    result = muster.run("-l", "--mca", "pmi_pmix_table_limit", 0, "-H", hosts(2, slots=2), "-n", 1, calls, *questions,
                        ":", "-n", 2, calls, "put", "k", "v", "collect", ":", "-n", 1, calls, "collect")
    assert [line.split()[-1] for line in result.stdout.splitlines() if "get" in line] == ["v", "n2", "1", "2", "n2"]


@pytest.mark.parametrize("client", mpis.offered("pmix", "pmix5", "pmix6"))
def test_groups_serve_clients_of_any_release(muster, hosts, program, client):
    calls = program("pmix_calls", client)
    result = muster.run("-H", hosts(2, slots=2), calls, *"group all 3,2,1,0 group-fence all ungroup all".split())
    fence, group, ungroup = sorted(set(result.stdout.splitlines()))
    assert (fence, ungroup) == ("fence ok", "ungroup ok") and group.startswith("group ok all ")
