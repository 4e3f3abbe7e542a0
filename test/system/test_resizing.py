"""Hosts that fail to start, are added, and are drained."""
import os
import signal
from pathlib import Path

import pytest

from batches import records
from harness import messages, only_message, sorted_lines, until_exists
from standing import Dvm, start_worker, write_key
from testhosts import wait_until

CHAIN = ["--mca", "runtime_fan_out", 1]


def states(dvm):
    return {name: host["state"] for name, host in dvm.hosts().items()}


def hold(dvm, host):
    """Starts a job there that prints once the file `go` exists."""
    job = dvm.detach("-H", host, "-n", 1, "sh", "-c", f"{until_exists('go')}; echo done")
    dvm.await_ranks(job, 1)
    return job


def await_exit(pid):
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), f"process {pid} to end")


@pytest.mark.parametrize("options", [[], CHAIN], ids=["flat", "chain"])
def test_a_start_goes_ahead_without_the_hosts_that_fail(muster, hosts, program, options):
    dvm = Dvm(muster, "a")
    hosts(2)
    warning = only_message(dvm("start", *options, "--min-hosts", 2, "-H", "gone1,n1:2,gone2,n2:2"))
    assert "going on without hosts gone[1-2]" in warning
    assert states(dvm) == {"gone1": "lost", "n1": "up", "gone2": "lost", "n2": "up"}
    assert dvm("run", program("mpi_hello", "mpich")).stdout == "size 4\n"
    assert "--min-hosts asks for 3" in only_message(dvm("batch", "--min-hosts", 3, "true", ":::", 1, status=125))
    dvm("drain", "-H", "gone[1-2]")
    assert dvm("run", "true").stderr == ""
    dvm("stop")


@pytest.mark.parametrize("command", [["start"], ["batch", "touch", ":::", "ran"]], ids=["start", "batch"])
def test_too_few_hosts_are_a_failure(muster, hosts, command):
    verb, *rest = command
    message = only_message(muster(verb, "--min-hosts", 2, "-H", hosts(1) + ",nowhere", *rest, status=125))
    assert "nowhere" in message and "leaves 1 host, and --min-hosts asks for 2" in message
    assert "asks for 3 hosts, of 2" in only_message(muster(verb, "--min-hosts", 3, "-H", hosts(2), *rest, status=2))
    assert not Path("ran").exists()


def test_a_batch_runs_the_jobs_of_a_lost_host_again_without_spending_a_retry(muster, hosts):
    # The job fails once by itself, after it has lost its host.
    code = "[ $(hostname) = n1 ] && { echo daemon $PPID; exec sleep 600; }; [ -e failed ] || { touch failed; false; }"
    batch = muster.start("batch", "--min-hosts", 1, "--retries", 1, "--log", "log",
                         "-H", f"nowhere,{hosts(2, slots=1)}", "--shell", ": {}; " + code, ":::", "only")
    os.kill(int(batch.wait_for("\n").split()[1]), signal.SIGKILL)
    missing, lost, failed = messages(batch.finish())
    assert "going on without host nowhere" in missing
    assert "host n1" in lost and "runs again" in lost and "retry 1 of 1" in failed
    assert [(record["hosts"], record["status"]) for record in records()] == [(["n1"], 125), (["n2"], 1), (["n2"], 0)]


def test_a_job_that_brings_its_hosts_down_is_given_up(muster, hosts):
    result = muster("batch", "--min-hosts", 1, "--log", "log", "-H", hosts(7, slots=1), "--shell",
                    ": {}; kill -9 $PPID; exec sleep 600", ":::", "only", status=1)
    assert len(records()) == 6 and result.stderr.count("runs again") == 5


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [[], CHAIN], ids=["flat", "chain"])
def test_hosts_that_are_added_run_jobs_with_the_others(muster, hosts, program, options):
    dvm = Dvm(muster, "a")
    dvm("start", *options, "-H", "localhost:3")
    assert "nowhere" in only_message(dvm("grow", "-H", "nowhere," + hosts(3, slots=2), status=125))
    assert dvm("run", program("mpi_hello", "mpich")).stdout == "size 9\n"
    assert "has host n2 already" in only_message(dvm("grow", "-H", "n2"))
    dvm("drain", "-H", "localhost,n1")
    assert dvm("run", program("mpi_hello", "mpich")).stdout == "size 4\n"
    dvm("grow", "-H", "localhost")
    assert dvm("run", "--bind-to", "none", program("mpi_hello", "mpich")).stdout == "size 7\n"
    dvm("stop")


def test_a_lost_host_comes_back_with_its_slots(muster, hosts):
    dvm = Dvm(muster, "a")
    dvm("start", *hosts.sshd(2), "-H", hosts(2, slots=2))
    os.kill(dvm.hosts()["n2"]["pid"], signal.SIGKILL)
    wait_until(lambda: states(dvm)["n2"] == "lost", "n2 to be lost")
    assert "muster grow" in dvm("run", "-H", "n2", "true", status=125).stderr
    dvm("grow", "-H", "n2")
    result = dvm("run", "hostname")
    assert (sorted_lines(result), result.stderr) == (["n1", "n1", "n2", "n2"], "")
    assert len(dvm("hosts").stdout.splitlines()) == 3
    dvm("stop")


@pytest.mark.sanitize
def test_a_drain_lets_jobs_finish_and_spares_those_below_its_host(muster, hosts):
    dvm = Dvm(muster, "a")
    dvm("start", *CHAIN, "-H", hosts(3, slots=2))
    daemon, job = dvm.hosts()["n1"]["pid"], hold(dvm, "n1")
    below = dvm.detach("-H", "n3", "-n", 1, "sh", "-c", f"{until_exists('later')}; echo below")
    drain = dvm.start("drain", "-H", "n1")
    wait_until(lambda: states(dvm)["n1"] == "draining", "n1 to drain")
    used = dvm("batch", "--shell", "hostname #{}", ":::", *range(9)).stdout.split()
    assert len(used) == 9 and "n1" not in used
    assert drain.poll() is None
    Path("go").touch()
    assert drain.finish().stderr == ""
    await_exit(daemon)
    Path("later").touch()
    dvm("wait", job, below)
    assert dvm("logs", job).stdout + dvm("logs", below).stdout == "done\nbelow\n"
    assert states(dvm) == {"n2": "up", "n3": "up"}
    dvm("stop")


def test_a_drain_goes_on_without_its_command_and_can_be_called_off(dvm):
    jobs = [hold(dvm, "n1"), hold(dvm, "n2")]
    drains = [dvm.start("drain", "-H", host) for host in ("n1", "n2")]
    wait_until(lambda: set(states(dvm).values()) == {"draining"}, "both to drain")
    drains[0].send_signal(signal.SIGINT)
    drains[0].finish(130)
    queued = dvm.detach("-n", 1, "hostname")
    assert dvm.jobs()[queued]["waits_for"] == "all hosts were drained"
    assert "slots of host n2 stay as they are" in only_message(dvm("grow", "-H", "n2:8"))
    assert "called the drain off" in only_message(drains[1].finish(125))
    Path("go").touch()
    dvm("wait", *jobs, queued)
    wait_until(lambda: states(dvm) == {"n2": "up"}, "n1 to leave")


def test_the_tree_is_whole_when_a_drain_returns(muster, hosts):
    dvm = Dvm(muster, "a")
    for _ in range(10):
        dvm("start", *CHAIN, "-H", hosts(3))
        dvm("drain", "-H", "n1")
        dvm("stop")


def test_jobs_that_a_drain_has_left_too_few_hosts_say_so(dvm):
    held = hold(dvm, "n2")
    whole, large = dvm.detach("hostname"), dvm.detach("-n", 4, "true")
    drain = dvm.start("drain", "-H", "n2")
    assert "`muster drain` has taken host n2" in only_message(dvm("wait", whole, large, status=2))
    warning, *output = dvm("logs", whole).stdout.splitlines()
    assert "fewer ranks" in warning and output == ["n1", "n1"]
    os.kill(dvm.hosts()["n2"]["pid"], signal.SIGKILL)
    assert "host n2" in only_message(drain.finish(125))
    dvm("wait", held, status=125)
    assert states(dvm) == {"n1": "up"}


def test_a_batch_takes_min_hosts_from_its_dvm_and_tries_no_job_again_that_no_longer_fits(muster, hosts):
    dvm = Dvm(muster, "a")
    dvm("start", "--min-hosts", 1, "-H", hosts(2, slots=1))
    batch = dvm.start("batch", "--retries", 3, "--log", "log", "-n", 2,
                      "--shell", "echo {}; exec sleep 600", ":::", "x")
    batch.wait_for("x", count=2)
    os.kill(dvm.hosts()["n2"]["pid"], signal.SIGKILL)
    assert "spends no retry" in batch.finish(1).stderr
    assert [record["status"] for record in records()] == [125, 2]
    dvm("stop")


def test_a_worker_that_is_drained_ends_well(muster, hosts):
    dvm = Dvm(muster, "a")
    hosts(1)
    worker = start_worker(muster, hosts, "n1", "--head", "head", key=write_key("key"))
    dvm("start", "--key-file", "key", "--workers", 1)
    dvm("drain", "-H", "n1")
    assert worker.finish().stderr == ""
    dvm("stop")


def test_a_host_that_carries_the_only_link_to_others_goes_last(muster, hosts):
    dvm = Dvm(muster, "a")
    dvm("start", *CHAIN, "--mca", "transport", "pipe", "-H", hosts(2))
    assert "only link to host n2" in only_message(dvm("drain", "-H", "n1", status=2))
    job = hold(dvm, "n2")
    for calls_off in True, False:
        drain = dvm.start("drain", "-H", "n1,n2")
        wait_until(lambda: set(states(dvm).values()) == {"draining"}, "both to drain")
        if calls_off:
            dvm("grow", "-H", "n2")
            assert "hosts n[1-2]" in only_message(drain.finish(125))
    Path("go").touch()
    drain.finish()
    dvm("wait", job)
    dvm("stop")


def test_hosts_must_be_named_and_known(dvm):
    assert "no host was named" in only_message(dvm("grow", status=2))
    assert "--host n3" in dvm("grow", "n3", status=2).stderr
    assert "has no host n9" in only_message(dvm("drain", "-H", "n1,n9", status=2))
    assert "takes all 2 slots" in only_message(dvm("drain", "-H", "n1:1", status=2))
    assert "plm_ssh_agent has no effect" in dvm("grow", "--mca", "plm_ssh_agent", "false", "-H", "n1").stderr
    assert states(dvm) == {"n1": "up", "n2": "up"}


def test_a_host_that_does_not_answer_is_named_by_hosts_alone(muster, hosts):
    dvm = Dvm(muster, "a")
    dvm("start", "-H", hosts(2))
    daemon = dvm.hosts()["n2"]["pid"]
    os.kill(daemon, signal.SIGSTOP)
    listed, drained = dvm("hosts"), dvm("drain", "-H", "n1")
    os.kill(daemon, signal.SIGCONT)
    assert (listed.stderr, drained.stderr) == ("muster: warning: no answer from n2\n", "")
    dvm("stop")
