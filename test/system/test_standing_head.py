"""A standing head's log, and its clients when it has few descriptors."""
import fcntl
import os
import re
import resource
import shutil
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import only_message, until_exists
from standing import Dvm, directory
from testhosts import wait_until


def head_of(dvm):
    return dvm.hosts()["head"]["pid"]


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_a_head_that_dies_leaves_its_log_and_every_client_says_where(muster):
    dvm, log = Dvm(muster, "test"), directory() / "test.log"
    dvm("start")
    job = dvm.start("run", "-n", 1, "sh", "-c", "echo ready; exec sleep 600")
    job.wait_for("ready")
    os.kill(head_of(dvm), signal.SIGKILL)
    assert str(log) in only_message(job.finish(125))
    assert "killed by SIGKILL" in log.read_text()
    for later in dvm("ps", status=2), dvm("run", "true", status=2), dvm("stop", status=2), muster("ps", status=2):
        assert str(log) in only_message(later)
    assert list(directory().iterdir()) == [log]
    shutil.rmtree(directory())


def test_a_restart_keeps_the_logs_of_the_heads_that_died(muster, baseline):
    dvm = Dvm(muster, "test")
    dvm("start")
    kept = {}
    for number in signal.SIGKILL, signal.SIGUSR1:
        os.kill(head_of(dvm), number)
        wait_until(lambda: not baseline.new_processes(), "the DVM to end")
        kept[number] = Path(only_message(dvm("start")).split()[-1])
    dvm("stop")
    assert all(number.name in log.read_text() for number, log in kept.items())
    assert sorted(directory().iterdir()) == sorted(kept.values())
    shutil.rmtree(directory())


def test_a_head_in_the_foreground_that_dies_fails_its_command(muster):
    server = muster.start("start", "--foreground")
    server.wait_for("is ready", stream="stderr")
    os.kill(head_of(Dvm(muster, "default")), signal.SIGKILL)
    log, = re.findall(r"/\S+\.log", server.finish(125).stderr)
    assert "SIGKILL" in Path(log).read_text()
    shutil.rmtree(directory())


def test_a_log_that_takes_nothing_holds_up_no_job(muster, hosts):
    server = muster.start("start", "--foreground", "-H", hosts(2), stderr=PIPE)
    assert b"is ready" in server.stderr.readline()
    with open(f"/proc/{server.pid}/fd/2", "wb") as log:
        log.write(b"x" * fcntl.fcntl(log, fcntl.F_GETPIPE_SZ))
    dvm = Dvm(muster, "default")
    os.kill(dvm.hosts()["n2"]["pid"], signal.SIGKILL)
    wait_until(lambda: dvm.hosts()["n2"]["state"] == "lost", "the loss, which is logged")
    assert dvm("run", "hostname").stdout == "n1\n"
    dvm("stop", status=None)
    server.finish(None)
    assert not directory().exists()


@pytest.mark.parametrize("where", ["head:2", "head:16", "n1:2,n2:2"])
def test_more_clients_than_descriptors(muster, hosts, where):
    hosts(2)
    dvm = Dvm(muster, "test")
    dvm("start", "-H", where, preexec_fn=limit_descriptors)
    script = f"touch started; {until_exists('go')}; echo ran"
    clients = [dvm.start("run", "-n", 1, "sh", "-c", script) for _ in range(70)]
    wait_until(lambda: Path("started").exists() and "ulimit" in (directory() / "test.log").read_text(), "a crowd")
    assert dvm.jobs()

    leaver = dvm.start("run", "-n", 1, "touch", "unwanted")
    wait_until(lambda: Path(f"/proc/{leaver.pid}/wchan").read_text() in ("ep_poll", "do_epoll_wait"), "its wait")
    leaver.terminate()
    assert only_message(leaver.finish(143)) == "muster: ended by SIGTERM"
    Path("go").touch()
    assert [client.finish().stdout for client in clients] == ["ran\n"] * 70
    assert not Path("unwanted").exists()
    dvm("stop")


def test_the_wait_for_a_descriptor_does_not_count_for_the_time_limit(muster):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", "head:2", preexec_fn=limit_descriptors)
    crowd = [dvm.start("run", "-n", 1, "sh", "-c", until_exists("go")) for _ in range(50)]
    wait_until(lambda: "ulimit" in (directory() / "test.log").read_text(), "a crowd")
    timed = dvm.start("run", "--timeout", 2, "-n", 1, "true")
    # The delay is the fault under test: it outlasts the time limit and the client's patience.
    muster.run("-n", 1, "sleep", 8)
    Path("go").touch()
    for client in *crowd, timed:
        client.finish()
    dvm("stop")
