"""Reaching a plain `muster run` from another command."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import standing
from harness import only_message, until_exists

WAITS = ["sh", "-c", f"trap 'echo got USR1' USR1; echo ready; {until_exists('go')}"]


@pytest.fixture
def start_run(muster, hosts):
    def start(*options):
        run = muster.start("run", "-H", hosts(2), *options, *WAITS)
        run.wait_for("ready", 2)
        return run
    return start


def test_the_only_run_needs_no_option(muster, start_run):
    run = start_run()
    [job] = json.loads(muster("ps", "--json").stdout)["jobs"]
    assert (job["job"], [rank["host"] for rank in job["ranks"]]) == (1, ["n1", "n2"])
    muster("signal", "1.1", "USR1")
    run.wait_for("got USR1")
    assert muster("kill", 1).stderr == ""
    assert only_message(run.finish(143)) == "muster: job 1 was ended by `muster kill`"
    assert "no DVM is running" in muster("ps", status=2).stderr


def test_several_runs_are_told_apart_by_their_pids(muster, start_run):
    first, second = start_run(), start_run()
    assert f"several runs are going on: {first.pid}, {second.pid}" in muster("kill", 1, status=2).stderr
    assert f"choose among: {first.pid}, {second.pid}" in muster("ps", "--run", os.getpid(), status=2).stderr
    muster("signal", "--run", second.pid, "USR1")
    second.wait_for("got USR1", 2)
    muster("kill", "--run", first.pid)
    assert "got USR1" not in first.finish(143).stdout
    Path("go").touch()
    second.finish()


def test_a_lone_number_is_not_taken_for_a_signal(muster):
    assert "needs JOB[.RANK] SIGNAL" in muster("signal", "--run", 1, 1, status=2).stderr


def test_a_batchs_jobs_have_to_be_named(muster, hosts):
    Path("jobs").write_text("sh -c 'echo ready; exec sleep 1000'\n" * 2)
    batch = muster.start("batch", "-H", hosts(2), "jobs")
    batch.wait_for("ready", 2)
    assert "there are several jobs" in muster("kill", "--run", batch.pid, status=2).stderr
    for job in json.loads(muster("ps", "--json").stdout)["jobs"]:
        muster("kill", job["job"])
    batch.finish(1)


def test_a_kill_that_is_meant_for_another_place_hits_no_run(muster, start_run):
    run = start_run()
    elsewhere = {"SLURM_JOB_ID": 2, "SLURM_JOB_NODELIST": "head", "SLURM_TASKS_PER_NODE": 1}
    assert "no DVM is running in this allocation" in muster("kill", 1, env=elsewhere, status=2).stderr
    standing.directory().mkdir(mode=0o700)
    (standing.directory() / "lab.log").write_text("last words")
    assert "the head of lab has died" in muster("kill", 1, status=2).stderr
    assert "running" in muster("ps").stdout
    shutil.rmtree(standing.directory())
    muster("kill", 1)
    run.finish(143)


def test_a_dvm_goes_before_a_run(muster, dvm, start_run):
    run = start_run()
    assert json.loads(muster("ps", "--json").stdout) == {"jobs": [], "batches": []}
    assert "there is no job 1" in muster("kill", 1, status=2).stderr
    assert "--run and --dvm exclude each other" in dvm("ps", "--run", run.pid, status=2).stderr
    muster("kill", "--run", run.pid, 1)
    run.finish(143)


def test_visitors_leave_the_run_and_its_messages_alone(muster, start_run):
    run = start_run()
    visitors = [muster.start("stacks") for _ in range(12)]
    assert [visitor.finish().stderr for visitor in visitors] == [""] * 12
    assert "there is no job 2" in muster("stacks", 2, status=2).stderr
    assert "no DVM is running" in muster("stop", status=2).stderr
    Path("go").touch()
    assert run.finish().stderr == ""


def test_a_run_whose_client_is_stopped_still_answers(muster, start_run):
    run = start_run()
    run.send_signal(signal.SIGSTOP)
    assert "running" in muster("ps").stdout
    run.send_signal(signal.SIGCONT)
    muster("kill", 1)
    run.finish(143)


def test_a_run_on_another_host_is_not_seen(muster, hosts, start_run):
    run = start_run()
    refusal = hosts.run("n1", f"{muster.path} ps --run {run.pid}", status=2).stderr
    assert "give this command on the host where the run was started" in refusal
    muster("kill", 1)
    run.finish(143)
