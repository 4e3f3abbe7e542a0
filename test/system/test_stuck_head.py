"""A client enforces --timeout and Ctrl-C itself when its head is stuck, and never mistakes a sound head for that."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE, only_message, run, until_exists
from plugins import kit_flags, on_path
from standing import Dvm, directory
from testhosts import wait_until

SLEEPS = ["sh", "-c", "setsid sleep 600 & echo ready; exec sleep 600"]
# No deadline but the client's own may end these tests.
PATIENT = ["--mca", "runtime_host_timeout", "1h"]


@pytest.fixture(scope="module")
def blocking(stage, tmp_path_factory):
    """The options for a head that blocks when it launches the program "block"."""
    folder = tmp_path_factory.mktemp("blocking")
    run("c++", *kit_flags(stage), "-shared", "-fPIC", "-o", folder / "muster_mca_odls_blocking.so",
        SOURCE / "test/programs/blocking_plugin.cpp")
    return [*on_path(folder), *PATIENT]


def head_of(dvm):
    return dvm.hosts()["head"]["pid"]


def test_the_time_limit_ends_a_private_head_that_blocks(muster, hosts, blocking, baseline):
    Path("jobs").write_text("sleep 600\nblock\n")
    clients = [muster.start("run", *blocking, "--timeout", 1, "-H", hosts(1), *SLEEPS, ":", "-H", "head", "block"),
               muster.start("batch", *blocking, "--timeout", 1, "-H", "head:2", "jobs")]
    for client in clients:
        assert "timed out after 1 s; the head got stuck" in only_message(client.finish(124))
    assert [each for each in baseline.new_processes() if each.host == "head"] == []


@pytest.mark.parametrize("command", ["run", "batch"])
def test_a_second_ctrl_c_ends_a_private_head_that_blocks(muster, blocking, baseline, command):
    Path("jobs").write_text("block\n")
    client = muster.start(command, *blocking, "--mca", "runtime_grace_period", "1h",
                          "block" if command == "run" else "jobs",
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(Path("blocked").exists, "the head to block")
    client.send_signal(signal.SIGINT)
    client.terminate()  # Two of a kind might count as one.
    assert "ended by SIGINT" in only_message(client.finish(130))
    assert baseline.leftovers(seconds=0) == []


def test_a_private_head_that_is_stopped(muster, baseline):
    timed = muster.start("run", *PATIENT, "--timeout", 3, "-n", 1, *SLEEPS)
    interrupted = muster.start("run", *PATIENT, "--mca", "runtime_grace_period", "0.1", "-n", 1, *SLEEPS)
    for client in timed, interrupted:
        client.wait_for("ready")
        head, = [each.pid for each in baseline.new_processes() if each.parent == client.pid]
        os.kill(head, signal.SIGSTOP)
    interrupted.terminate()
    interrupted.finish(143)
    timed.finish(124)
    assert baseline.leftovers(seconds=0) == []


def test_no_command_hangs_on_a_standing_head_that_is_stopped(muster):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", "head:4", *PATIENT)
    bystander = dvm.detach("-n", 1, "sleep", 600)
    timed = dvm.start("run", "--timeout", 3, "-n", 1, *SLEEPS)
    interrupted = dvm.start("run", "-n", 1, *SLEEPS)
    head = head_of(dvm)
    for client in timed, interrupted:
        client.wait_for("ready")
    os.kill(head, signal.SIGSTOP)

    Path("jobs").write_text("touch ran\n")
    late = [dvm.start("run", "--timeout", 1, "touch", "ran"), dvm.start("batch", "--timeout", 1, "jobs"),
            dvm.start("run", "--detach", "--timeout", 1, "touch", "ran")]
    controls = [dvm.start(*words, "--mca", "runtime_host_timeout", 1)
                for words in (["ps"], ["hosts"], ["signal", bystander, "TERM"], ["kill", bystander], ["stop"])]
    interrupted.terminate()
    for status, clients in (124, [timed, *late]), (125, controls), (143, [interrupted]):
        for client in clients:
            result = client.finish(status)
            assert "the head of DVM test does not answer" in only_message(result)
            assert f"kill -9 {head}" in result.stderr

    os.kill(head, signal.SIGCONT)
    wait_until(lambda: list(dvm.jobs()) == [bystander], "the abandoned jobs to end")
    assert dvm.jobs()[bystander]["state"] == "running" and not Path("ran").exists()
    dvm("stop")


def test_a_standing_head_that_blocks_can_be_ended_as_its_client_says(muster, blocking):
    dvm = Dvm(muster, "test")
    dvm("start", *blocking)
    head, = re.findall(r"kill -9 (\d+)", dvm("run", "--timeout", 1, "block", status=124).stderr)
    os.kill(int(head), signal.SIGKILL)
    wait_until(lambda: dvm("ps", status=None).returncode == 2, "the DVM to end")
    shutil.rmtree(directory())


def test_a_queue_a_slow_reader_and_ctrl_z_are_no_stuck_head(muster, dvm, baseline):
    dvm.await_ranks(dvm.detach("sh", "-c", until_exists("go")), 4)
    queued = dvm.start("run", "--timeout", 2, "-n", 1, "echo", "ran")
    queued.wait_for("is queued", stream="stderr")
    size = 200_000  # More than a pipe holds, and less than the credit.
    unread = muster.start("run", "--timeout", 2, "-n", 1, "head", "-c", size, "/dev/zero", stdout=subprocess.PIPE)
    suspended = muster.start("run", "--timeout", 2, "-n", 1, *SLEEPS)
    suspended.wait_for("ready")
    suspended.send_signal(signal.SIGTSTP)
    # The delay is the fault under test: it outlasts the time limit and the client's patience.
    muster.run("-n", 1, "sleep", 8)
    Path("go").touch()
    suspended.send_signal(signal.SIGCONT)
    assert queued.finish().stdout == "ran\n"
    assert len(unread.stdout.read()) == size
    unread.finish()
    assert "the job timed out" in only_message(suspended.finish(124))
