"""--with-ft: jobs whose status is that of the ranks that survive."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import messages, only_message, until_exists

RANK_1_DIES = 'test "$MUSTER_RANK" != 1 || kill -9 $$'


@pytest.mark.parametrize("options, status", [
    ("--with-ft ulfm", 0), ("--with-ft mpi", 0), ("--with-ft=1", 0), ("--with-ft ulfm --with-ft no", 137),
    ("--keep-going", 137), ("--keep-going --with-ft false", 137)])
def test_a_lost_rank_is_reported_and_gives_the_status_only_without_fault_tolerance(muster, options, status):
    result = muster.run(*options.split(), "-n", 2, "sh", "-c", RANK_1_DIES, status=status)
    assert "rank 1" in only_message(result)


@pytest.mark.parametrize("hooks", [(), ("--mca", "jobhook", "^limits")], ids=["with hooks", "without"])
def test_only_tolerant_ranks_survive_a_broken_pipe(muster, hosts, hooks):
    job = *hooks, "-H", hosts(1), "sh", "-c", "kill -PIPE $$; echo alive"
    assert muster.run("--with-ft", "ulfm", *job).stdout == "alive\n"
    muster.run(*job, status=128 + signal.SIGPIPE)


def test_another_kind_of_fault_tolerance_is_refused(muster):
    assert "--with-ft: 'restart'" in only_message(muster.run("--with-ft", "restart", "true", status=2))


def test_a_job_that_loses_all_its_ranks_fails(muster, hosts):
    result = muster.run("--with-ft", "ulfm", "-H", hosts(2), "sh", "-c", "exit 3", status=3)
    assert len(messages(result)) == 2


@pytest.mark.parametrize("survivor, status", [("{} jobs", 0), ("{} jobs; exit 4", 4), ("{} abort 6 why", 6)])
def test_a_survivor_that_finalizes_or_aborts_gives_its_status(muster, hosts, program, survivor, status):
    calls = program("pmix_calls", "pmix")
    # An unknown call makes it exit without finalizing.
    job = muster.start("run", "--with-ft", "ulfm", "-H", hosts(3), "-n", 1, calls, "unknown", ":", "-n", 1, "true", ":",
                       "-n", 1, "sh", "-c", f"{until_exists('go')}; {survivor.format(calls)}")
    job.wait_for("rank 0 on n1", stream="stderr")
    Path("go").touch()
    job.finish(status)


def test_a_full_job_respawns_after_a_loss_and_outlives_the_child(muster, hosts, program):
    result = muster.run("--with-ft", "ulfm", "-H", hosts(2, slots=1), "-n", 1, program("pmix_calls", "pmix"),
                        "spawn", 1, "false", "spawn", 1, "hostname", ":", "-n", 1, "sh", "-c", RANK_1_DIES)
    assert sorted(result.stdout.splitlines()) == ["n2", "spawn ok", "spawn ok"]
    assert len(messages(result)) == 2


def test_a_job_spawns_after_it_has_lost_a_host(muster, hosts, program):
    job = muster.start("run", "--with-ft", "ulfm", "-H", hosts(3, slots=1), "-n", 1, program("pmix_calls", "pmix"),
                       "wait-for", "go", "spawn", 1, "hostname", ":", "-n", 1, "sh", "-c",
                       "echo $PPID >daemon; echo waiting; exec sleep 600")
    job.wait_for("waiting", count=2)
    os.kill(int(Path("daemon").read_text()), signal.SIGKILL)
    job.wait_for("host n2", stream="stderr")
    Path("go").touch()
    assert {"n3", "spawn ok"} <= set(job.finish().stdout.splitlines())


def test_events_wait_and_batches_agree_with_the_status(dvm):
    job = ["--with-ft", "ulfm", "-n", 2, "sh", "-c", RANK_1_DIES]
    events = {event["event"]: event for event in map(json.loads, dvm("run", "--json", *job).stdout.splitlines())}
    assert (events["rank_failed"]["ranks"], events["rank_failed"]["status"]) == ([1], 137)
    assert (events["finished"]["status"], events["finished"]["error"]) == (0, None)
    dvm("wait", events["finished"]["job"])

    Path("jobs").write_text(f"-n 2 sh -c '{RANK_1_DIES}'\n--with-ft no -n 2 sh -c '{RANK_1_DIES}'\n")
    dvm("batch", "--with-ft", "ulfm", "--log", "log", "jobs", status=1)
    records = map(json.loads, Path("log").read_text().splitlines())
    assert {record["line"]: record["status"] for record in records} == {1: 0, 2: 137}
