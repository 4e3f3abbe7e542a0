"""Jobs and batches on a DVM as seen from another terminal: --after, --detach, ps, logs, kill and wait."""
import json
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from batches import records, write_jobs
from harness import DEADLINE, messages, only_message, run, until_exists
from standing import Dvm
from testhosts import wait_until


def one(dvm, code, *options):
    return dvm.detach("-n", 1, *options, "sh", "-c", code)


def detach_batch(dvm, *arguments, **options):
    return int(dvm("batch", "--detach", *arguments, **options).stdout)


def listing(dvm, kind, *options):
    return {row["job"]: row for row in json.loads(dvm("ps", "--json", *options).stdout)[kind]}


@pytest.mark.sanitize
def test_a_job_starts_after_others_and_meanwhile_holds_none_up(dvm):
    first = one(dvm, f"{until_exists('go')}; echo 1 >one")
    second = one(dvm, "echo 2 >two")
    last = dvm.detach("--after", f"{first},{second}", "-n", 4, "cat", "one", "two")
    wait_until(lambda: dvm.jobs()[last]["waits_for"] == f"it comes after job {first}", "the second job to end")
    dvm("batch", "true", ":::", *range(40))
    Path("go").touch()
    dvm("wait", last)
    assert sorted(dvm("logs", last).stdout.split()) == ["1"] * 4 + ["2"] * 4


def test_what_comes_after_a_failure_is_skipped_whenever_it_is_submitted(dvm):
    failing = one(dvm, f"{until_exists('go')}; exit 3")
    early = one(dvm, "touch ran", "--after", failing)
    further = one(dvm, "touch ran", "--after", early)
    Path("go").touch()
    dvm("wait", failing, status=3)
    late = one(dvm, "touch ran", "--after", failing)
    for job, earlier in (early, failing), (further, early), (late, failing):
        assert f"skipped, since it comes after job {earlier}" in only_message(dvm("wait", job, status=125))
    assert not Path("ran").exists()


def test_output_that_is_lost_skips_what_comes_after(dvm):
    Path("muster-test-1.out").symlink_to("/dev/full")
    first = one(dvm, f"{until_exists('go')}; echo result")
    second = one(dvm, "touch ran", "--after", first)
    Path("go").touch()
    dvm("wait", second, status=125)
    assert not Path("ran").exists()


def test_a_bad_after_is_refused_at_once(muster, dvm):
    running = one(dvm, "exec sleep 600")
    assert "there is no job 99" in only_message(dvm("run", "--detach", "--after", 99, "true", status=2))
    assert "not the number of a job" in only_message(dvm("run", "--after", "mesh", "true", status=2))
    assert "slots" in only_message(dvm("run", "--detach", "--after", running, "-n", 5, "true", status=2))
    assert "--after needs --dvm" in only_message(muster.run("--after", running, "true", status=2))
    dvm("kill", running)


def test_kill_and_wait_take_several_jobs(dvm):
    slow = one(dvm, f"{until_exists('go')}; exit 4")
    quick = one(dvm, "exit 5")
    waiting = dvm.start("wait", one(dvm, "true"), slow, quick)
    waiting.wait_for(f"job {quick}: rank 0", stream="stderr")
    Path("go").touch()
    assert len(messages(waiting.finish(4))) == 2

    sleepers = [one(dvm, "exec sleep 600") for _ in range(6)]
    assert "there is no job 99" in only_message(dvm("kill", 99, *sleepers, status=2))
    assert not dvm.jobs()


@pytest.mark.sanitize
def test_a_detached_batch_shows_its_progress_and_its_output(dvm):
    jobs = write_jobs("echo first", "--name bad false", "--after bad true", f"--shell {until_exists('go')}; echo last")
    batch = detach_batch(dvm, "--group", "--log", "log", jobs)
    follower = dvm.start("logs", "--follow", batch)
    follower.wait_for("first")
    wait_until(lambda: "batch jobs  (3 of 4 done, 1 failed, 1 skipped)" in dvm("ps").stdout, "the progress")
    assert listing(dvm, "batches")[batch]["succeeded"] == 1
    assert [job["batch"] for job in dvm.jobs().values()] == [batch]
    after = one(dvm, "true", "--after", batch)
    Path("go").touch()
    assert "1 of 4 jobs failed (line 2)" in only_message(dvm("wait", batch, status=1))
    assert len(records()) == 3
    whole = Path(f"muster-test-{batch}.out").read_text()
    assert "last\n" in whole and "2 succeeded" in whole
    assert follower.finish().stdout == dvm("logs", batch, cwd="/").stdout == whole
    dvm("wait", after, status=125)


def test_a_detached_batch_reads_its_list_and_is_checked_before_the_command_returns(muster, dvm):
    batch = run("bash", "-c", f"{muster.path} batch --detach echo :::: <(echo a) :::: -", input="b\n").stdout.strip()
    dvm("wait", batch)
    assert dvm("logs", batch).stdout.startswith("a b\n")
    assert "jobs:2" in only_message(dvm("batch", "--detach", write_jobs("true", "-n 5 true"), status=2))


def test_a_batch_that_is_killed_stops_and_can_be_resumed_at_once(dvm):
    sweep = ["--retries", 3, "--log", "log", "--resume",
             "--shell", f"echo {{}}; {until_exists('go')}", ":::", *range(50)]
    batch = detach_batch(dvm, *sweep)
    wait_until(lambda: len(dvm("logs", batch).stdout.split()) == 4, "four jobs to run")
    assert "is a batch" in only_message(dvm("signal", batch, "USR1", status=2))
    dvm("kill", batch)
    assert not dvm.jobs() and len(records()) == 4
    Path("go").touch()
    assert len(dvm("batch", *sweep).stdout.split()) == 50
    assert f"batch {batch} was ended by `muster kill`" in only_message(dvm("wait", batch, status=143))


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_batch_ends_whatever_has_become_of_its_client(dvm, number):
    client = dvm.start("batch", "--shell", "echo {}; exec sleep 600", ":::", *range(50))
    client.wait_for("\n", count=4)
    [batch] = listing(dvm, "batches")
    os.kill(client.pid, number)
    dvm("kill", batch)
    dvm("wait", batch, status=143)
    os.kill(client.pid, signal.SIGCONT)
    assert len(client.finish(143 if number == signal.SIGSTOP else -number).stdout.split()) == 4


def test_a_batch_with_daemons_of_its_own_shows_its_progress_too(muster):
    jobs = write_jobs("--bind-to none true", "--shell echo ready; exec sleep 600")
    client = muster.start("batch", "-H", "localhost:1", jobs)
    client.wait_for("ready")
    wait_until(lambda: "(1 of 2 done)" in muster("ps", "--run", client.pid).stdout, "the progress")
    muster("kill", "--run", client.pid, 1)
    client.finish(143)


def test_finished_jobs_are_listed_and_a_batch_pushes_no_others_out(dvm):
    good, bad = one(dvm, "echo kept"), one(dvm, "exit 7")
    dvm("wait", good, bad, status=7)
    dvm("batch", "true", ":::", *range(1010))
    assert not dvm.jobs() and not listing(dvm, "batches")
    jobs = listing(dvm, "jobs", "--all")
    assert len(jobs) == 1002
    assert [(jobs[job]["state"], jobs[job]["status"]) for job in (good, bad)] == [("succeeded", 0), ("failed", 7)]
    assert [row["succeeded"] for row in listing(dvm, "batches", "--all").values()] == [1010]
    assert dvm("ps", "--all", bad).stdout.splitlines()[1].split()[:3] == [str(bad), "failed", "7"]
    assert dvm("logs", good).stdout == "kept\n"


def test_logs_says_where_there_is_nothing_to_show(dvm):
    dvm("run", "true")
    assert "was not detached" in only_message(dvm("logs", 1, status=2))
    assert "there is no job 9" in only_message(dvm("logs", "--follow", 9, status=2))
    assert "has written nothing" in only_message(dvm("logs", "--follow", one(dvm, "true")))


@pytest.mark.parametrize("options", [[], ["--follow"]])
def test_a_slow_reader_of_logs_gets_it_all_though_the_dvm_stops(muster, options):
    dvm = Dvm(muster, "a")
    dvm("start")
    job = one(dvm, "seq 300000")
    dvm("wait", job)
    pager = dvm.start("logs", *options, job, stdout=PIPE)
    first = pager.stdout.readline()
    dvm("stop")
    assert first + pager.stdout.read() == Path(f"muster-a-{job}.out").read_bytes()
    pager.finish(None if options else 0)


def test_logs_can_be_interrupted_and_tells_of_a_failed_write_once(dvm):
    job = one(dvm, "seq 300000")
    dvm("wait", job)
    pager = dvm.start("logs", job, stdout=PIPE)
    pager.stdout.readline()
    pager.terminate()
    assert pager.wait(DEADLINE) == -signal.SIGTERM
    pager.stdout.close()
    with open("/dev/full", "w") as full:
        assert "No space" in only_message(dvm("logs", "--follow", job, stdout=full, status=125))


def test_a_detached_batch_whose_log_fails_says_so(dvm):
    batch = detach_batch(dvm, "-j", 1, "--log", "/dev/full", "true", ":::", 1, 2)
    assert "cannot write to /dev/full" in only_message(dvm("wait", batch, status=125))


def test_a_plain_mpiexec_lands_in_the_dvm_that_the_environment_names(muster, dvm, stage, program):
    mpiexec, env = stage / "bin/mpiexec.muster", {"MUSTER_DVM": "test"}
    assert run(mpiexec, program("mpi_hello", "mpich"), env=env).stdout == "size 4\n"
    assert run(mpiexec, "-n", 1, "sh", "-c", "echo $MUSTER_JOB$MUSTER_DVM", env=env).stdout == "2\n"
    assert "MUSTER_DVM names it" in only_message(run(mpiexec, "true", env={"MUSTER_DVM": "other"}, status=2))
    dvm("run", "true", env={"MUSTER_DVM": "other"})
    assert muster.run("-n", 1, "printenv", "MUSTER_JOB", env={"MUSTER_DVM": ""}).stdout == "1\n"


def test_a_dry_run_is_no_job_to_wait_for(dvm):
    first = one(dvm, "true")
    dvm("run", "--dry-run", "-n", 1, "true")
    dvm("run", "--dry-run", "-n", 1000, "true", status=2)
    assert one(dvm, "true") == first + 3
    for number in (first + 1, first + 2):
        assert f"there is no job {number}" in only_message(dvm("wait", number, status=2))
        assert f"there is no job {number}" in only_message(dvm("run", "--after", number, "-n", 1, "true", status=2))
