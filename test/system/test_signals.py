"""Signals to the client, and a client whose private head dies or stops."""
import os
import signal

import pytest

import harness
from testhosts import wait_until

HANDLES_TERM = "sleep 600 & trap 'echo last words; exit 9' TERM; echo ready; wait"
SLEEPS = "echo ready; exec sleep 600"


def start(muster, *words, ranks=2, **options):
    job = muster.start("run", "-n", ranks, *words, **options)
    job.wait_for("ready", count=ranks)
    return job


def head_of(job, baseline):
    head, = [process.pid for process in baseline.new_processes() if process.parent == job.pid]
    return head


def inherit(disposition, *numbers):
    def arrange():
        for number in numbers:
            signal.signal(number, disposition)
    return arrange


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_the_job_in_good_order(muster, hosts, number, send):
    job = start(muster, "-H", hosts(1) + ",head", "--mca", "runtime_grace_period", "1m", "sh", "-c", HANDLES_TERM,
                preexec_fn=inherit(signal.SIG_DFL, number))
    send(job.pid, number)
    result = job.finish(128 + number)
    assert result.stdout.count("last words") == 2
    assert [line for line in result.stderr.splitlines() if "muster" in line] == [f"muster: ended by {number.name}"]


def test_a_second_signal_does_not_wait_for_the_grace_period(muster):
    script = "trap 'echo not now' TERM; echo ready; while :; do sleep 600 & wait; done"
    job = start(muster, "--mca", "runtime_grace_period", "1h", "sh", "-c", script)
    job.terminate()
    job.wait_for("not now", count=2)
    job.terminate()
    job.finish(143)


def test_user_signals_are_forwarded_and_ignored_ones_stay_ignored(muster, hosts):
    script = "trap 'echo one' USR1; trap 'echo two; exit 0' USR2; echo ready; while :; do sleep 0.02; done 2>/dev/null"
    job = start(muster, "-H", hosts(2), "sh", "-c", script,
                preexec_fn=inherit(signal.SIG_IGN, signal.SIGHUP, signal.SIGINT))
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGUSR1:
        job.send_signal(number)
    job.wait_for("one", count=2)
    job.send_signal(signal.SIGUSR2)
    assert job.finish().stdout.count("two") == 2


def test_ctrl_z_stops_the_ranks_and_the_client(muster, hosts, baseline):
    job = start(muster, "-H", hosts(1) + ",head", "sh", "-c", SLEEPS)

    def states():
        return [each.state for each in baseline.new_processes() if each.pid == job.pid or each.argv[0] == "sleep"]
    wait_until(lambda: states() == ["S"] * 3, "the ranks to sleep")
    for _ in range(2):
        job.send_signal(signal.SIGTSTP)
        wait_until(lambda: states() == ["T"] * 3, "all to stop")
        job.send_signal(signal.SIGCONT)
        wait_until(lambda: states() == ["S"] * 3, "all to go on")
    job.terminate()
    job.finish(143)


@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "killed by SIGKILL"), (signal.SIGSTOP, "been stopped")])
def test_the_client_cleans_up_after_its_head(muster, baseline, number, cause):
    job = start(muster, "--mca", "runtime_host_timeout", "0.2", "sh", "-c", "setsid sleep 600 & " + SLEEPS)
    os.kill(head_of(job, baseline), number)
    result = job.finish(125)
    assert cause in result.stderr and result.stderr.count("muster: ") == 1
    assert baseline.leftovers(seconds=0) == []


def test_children_that_the_client_inherited_are_left_alone(muster, baseline):
    job = harness.Started(["sh", "-c", 'sleep 601 & exec "$@"', "sh", muster.path, "run", "-n", 1, "sh", "-c", SLEEPS])
    job.wait_for("ready")
    wait_until(lambda: ("sleep", "601") in [each.argv for each in baseline.new_processes()], "the child to sleep")
    head, = [each.pid for each in baseline.new_processes() if each.parent == job.pid and each.argv[0] != "sleep"]
    os.kill(head, signal.SIGKILL)
    job.finish(125)
    assert [each.argv for each in baseline.new_processes()] == [("sleep", "601")]
    baseline.restore()
