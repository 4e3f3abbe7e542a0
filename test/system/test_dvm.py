"""Standing daemons: their commands, their queue, and how jobs are kept apart."""
import os
import shutil
import signal
import socket
from pathlib import Path
from subprocess import PIPE

import pytest

import harness
from harness import only_message, until_exists
from standing import Dvm, directory
from testhosts import wait_until


@pytest.mark.sanitize
def test_start_run_and_stop(muster, hosts, program):
    # The pipes reach their end only if the daemons have let go of them.
    muster("start", "--dvm", "a", "-H", hosts(2, slots=2), stdout=PIPE, stderr=PIPE)
    for _ in range(2):
        assert muster.run("--dvm", "a", program("mpi_hello", "mpich")).stdout == "size 4\n"
    assert "rank 0" in muster.run("--dvm", "a", "-n", 1, "sh", "-c", "exit 6", status=6).stderr
    rows = [line.split()[:4] for line in muster("hosts").stdout.splitlines()]
    assert ["n1", "up", "2", "0"] in rows and ["n2", "up", "2", "0"] in rows

    job = muster.start("run", "--dvm", "a", "sh", "-c", "echo ready; exec sleep 600")
    job.wait_for("ready", count=4)
    muster("stop")
    assert not directory().exists()
    assert "the DVM was stopped" in only_message(job.finish(143))


def test_names_are_checked_and_a_choice_is_never_guessed(muster):
    assert "no DVM is running" in muster("ps", status=2).stderr
    assert "cannot be a DVM's name" in muster("start", "--dvm", "../up", status=2).stderr
    for name in "ab":
        muster("start", "--dvm", name)
    assert "already running" in muster("start", "--dvm", "a", status=2).stderr
    assert "several DVMs are running: a, b" in muster("stop", status=2).stderr
    assert "a, b" in muster.run("--dvm", "c", "true", status=2).stderr
    muster("stop", "--dvm", "a")
    muster("stop")


def test_a_start_that_fails_leaves_nothing(muster, hosts):
    result = muster("start", "--dvm", "a", "-H", hosts(1) + ",nowhere", status=125)
    assert "nowhere" in only_message(result)
    assert not directory().exists()


def test_a_stale_dvm_is_noticed_and_cleared(muster, baseline):
    def crash():
        muster("start", "--dvm", "a")
        head, = [host["pid"] for host in Dvm(muster, "a").hosts().values()]
        keeper, = [each.parent for each in baseline.new_processes() if each.pid == head]
        for pid, number in (keeper, signal.SIGSTOP), (head, signal.SIGKILL), (keeper, signal.SIGKILL):
            os.kill(pid, number)
        wait_until(lambda: not baseline.new_processes(), "the DVM to die")
    crash()
    assert "stale" in muster("ps", "--dvm", "a", status=2).stderr
    assert not directory().exists()
    crash()
    muster("start", "--dvm", "a")
    muster("stop")
    baseline.restore()


def test_a_directory_that_others_can_enter_is_refused(muster):
    directory().mkdir()
    directory().chmod(0o755)
    assert "this user's alone" in muster("start", status=125).stderr
    directory().rmdir()


def test_a_long_tmpdir_holds_a_dvm_too(muster):
    env = {"TMPDIR": Path("long" * 50).resolve()}
    env["TMPDIR"].mkdir()
    muster("start", "--dvm", "a", env=env)
    assert muster.run("--dvm", "a", "-n", 1, "echo", "hello", env=env).stdout == "hello\n"
    muster("stop", env=env)


def test_another_user_cannot_use_the_socket(dvm):
    if "4294967295" not in Path("/proc/self/uid_map").read_text():
        pytest.skip("only root can act as another user")
    (directory() / "test.socket").chmod(0o777)
    path = os.open(directory() / "test.socket", os.O_PATH)
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.settimeout(harness.DEADLINE)
        os.seteuid(65534)
        try:
            stranger.connect(f"/proc/self/fd/{path}")
        finally:
            os.seteuid(0)
            os.close(path)
        assert stranger.recv(1) == b""
    assert dvm.jobs() == {}


@pytest.mark.parametrize("end, status", [("stop", 0), ("terminate", 143), ("kill", -signal.SIGKILL)])
def test_a_dvm_in_the_foreground_ends_with_its_command(muster, hosts, end, status):
    server = muster.start("start", "--foreground", "-H", hosts(1))
    server.wait_for("is ready", stream="stderr")
    assert muster.run("--dvm", "default", "hostname").stdout == "n1\n"
    muster("stop") if end == "stop" else getattr(server, end)()
    server.finish(status)


@pytest.mark.sanitize
def test_a_detached_job_is_listed_signalled_and_waited_for(dvm):
    script = "sleep 600 & trap 'echo rank $MUSTER_RANK; exit 3' USR1; : > ready$MUSTER_RANK; wait"
    job = dvm.detach("-n", 3, "sh", "-c", script)
    ranks = dvm.await_ranks(job, 3)
    assert [(rank["rank"], rank["host"]) for rank in ranks] == [(0, "n1"), (1, "n1"), (2, "n2")]
    assert all(Path(f"/proc/{rank['pid']}").exists() and rank["peak_bytes"] > 0 for rank in ranks)
    assert dvm("ps", job).stdout.splitlines()[-1].split()[:4] == [f"{job}.2", "running", "n2", str(ranks[2]["pid"])]
    assert {name: host["busy_slots"] for name, host in dvm.hosts().items() if host["slots"]} == {"n1": 2, "n2": 1}

    output = Path(f"muster-test-{job}.out")
    wait_until(Path("ready2").exists, "the rank's trap")
    assert not output.exists()
    dvm("signal", f"{job}.3", "USR1", status=2)
    dvm("signal", f"{job}.2", "USR1")
    for _ in range(2):
        assert "rank 2" in dvm("wait", job, status=3).stderr
    wait_until(lambda: output.exists() and "muster: " in output.read_text(), "the failure to be written")
    assert "rank 2" in output.read_text().splitlines()


def test_kill_ends_a_job_whether_it_runs_or_waits(dvm):
    running, queued = dvm.detach("sleep", 600), dvm.detach("touch", "ran")
    for job in queued, running:
        dvm("kill", job)
        assert "muster kill" in only_message(dvm("wait", job, status=143))
    assert dvm.jobs() == {} and not Path("ran").exists()
    for command in "ps", "kill", "wait":
        assert "99" in dvm(command, 99, status=2).stderr


def test_a_job_that_does_not_fit_waits_and_says_why(dvm):
    holder = dvm.detach("-n", 3, "sh", "-c", until_exists("go"))
    large = dvm.start("run", "-n", 4, "echo", "large")
    large.wait_for("is queued", stream="stderr")
    assert "slot" in dvm.jobs()[holder + 1]["waits_for"]
    assert dvm("run", "-n", 1, "echo", "small").stdout == "small\n"
    for detach in [], ["--detach"]:
        assert "--oversubscribe" in dvm("run", *detach, "-n", 5, "true", status=2).stderr
    Path("go").touch()
    assert large.finish().stdout == "large\n" * 4


def test_small_jobs_do_not_starve_a_large_one(dvm):
    Path("small").write_text("sleep 0.01\n" * 100_000)
    small = dvm.start("batch", "small")
    wait_until(lambda: len(dvm.jobs()) > 4, "the queue to fill")
    assert dvm("run", "-n", 4, "echo", "large").stdout == "large\n" * 4
    small.terminate()
    small.finish(143)


def test_bound_jobs_get_cores_of_their_own(muster):
    dvm = Dvm(muster, "local")
    dvm("start")
    cores, = [host["cores"] for host in dvm.hosts().values()]
    jobs = [dvm.detach("-n", 1, "--bind-to", "core", "sleep", 600) for _ in range(min(cores, 4))]
    cpus = [cpu for job in jobs for cpu in os.sched_getaffinity(dvm.await_ranks(job, 1)[0]["pid"])]
    dvm("stop")
    assert len(cpus) == len(set(cpus)) >= len(jobs)


def test_each_job_has_its_own_environment_directory_and_parameters(muster, hosts):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(1) + ",head", env={"OF_STARTER": "x"})
    Path("inner").mkdir()
    show = ["sh", "-c", 'echo "$OF_STARTER|$OWN|$OMPI_MCA_coll|$MUSTER_MCA_runtime_grace_period|${PWD##*/}"']
    parameters = ["--mca", "coll", "basic", "--mca", "runtime_grace_period", "9"]
    own = dvm("run", *parameters, *show, env={"OWN": "y"}, cwd="inner")
    assert own.stdout == "|y|basic|9|inner\n" * 2
    assert dvm("run", *show).stdout == f"||||{Path.cwd().name}\n" * 2
    assert "no effect" in dvm("run", "--mca", "pmi", "simple", "true").stderr
    assert f"do not search {Path.cwd()}/inner" in dvm("run", "--mca", "mca_base_component_path", "inner", "true").stderr
    dvm("stop")


def test_no_job_harms_another(dvm, baseline):
    def strays():
        return sorted(each.argv[1] for each in baseline.new_processes() if each.argv[0] == "sleep")

    def leaving(stray, then):
        return ["run", "-n", 1, "sh", "-c", f"(setsid sleep {stray} &); {then}"]
    bystander = dvm.start(*leaving(701, "cat"), stdin=PIPE)
    failing = dvm.start(*leaving(702, "cat; exit 1"), stdin=PIPE)
    stalled = dvm.start(*leaving(703, "exec yes"), stdout=PIPE)
    wait_until(lambda: strays() == ["701", "702", "703"], "the strays to start")

    failing.finish(1, input="")
    wait_until(lambda: strays() == ["701", "703"], "the failed job's stray to end")
    assert dvm("run", "-n", 2, "seq", 100_000).stdout.count("\n") == 200_000
    stalled.kill()
    stalled.finish(-signal.SIGKILL)
    wait_until(lambda: strays() == ["701"], "the abandoned job's stray to end")
    assert bystander.finish(input="still here\n").stdout == "still here\n"


def test_clients_learn_that_the_head_has_died(muster):
    dvm = Dvm(muster, "local")
    dvm("start")
    job = dvm.start("run", "-n", 1, "sh", "-c", "echo ready; exec sleep 600")
    job.wait_for("ready")
    os.kill(next(iter(dvm.hosts().values()))["pid"], signal.SIGKILL)
    assert "head has gone" in job.finish(125).stderr
    shutil.rmtree(directory())


def test_dry_runs_and_a_batch_s_trials_do_not_wait_for_slots(dvm):
    dvm.await_ranks(dvm.detach("sleep", 600), 4)
    assert dvm("run", "--dry-run", "-n", 3, "true").stdout.startswith("3 ranks on 2 hosts")
    assert "standard input:2: " in dvm("batch", "-", input="-n 2 true\n-n 5 true\n", status=2).stderr
