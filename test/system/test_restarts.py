"""--max-restarts. The simulator's tests have more of its races."""
import json
import os
import signal
from pathlib import Path

import pytest

import harness
import machines
from harness import messages, only_message, sorted_lines, until_exists
from standing import Dvm, start_worker, write_key
from testhosts import wait_until

FIRST = '[ $MUSTER_RESTART_COUNT = 0 ]'


def failing(rank, attempts, before="true"):
    """A job in which that rank exits with 3, 4 and so on in its first attempts, after all have run `before`."""
    return ["sh", "-c", f"""{before}; touch ran.$MUSTER_RESTART_COUNT.$MUSTER_RANK
[ $MUSTER_RESTART_COUNT -lt {attempts} ] || exit 0
[ $MUSTER_RANK = {rank} ] || exec sleep 600
until [ $(ls ran.$MUSTER_RESTART_COUNT.* | wc -l) = $MUSTER_SIZE ]; do sleep 0.01; done
exit $((3 + MUSTER_RESTART_COUNT))"""]


class Losing:
    """A job whose first attempt sleeps until a host is taken from it. The next prints each rank's `facts`."""

    def __init__(self, muster, size, *options, facts="$(hostname)"):
        script = f"{FIRST} && echo ready $(hostname) $PPID >&2 && exec sleep 600; echo $MUSTER_RANK {facts}"
        self.client = muster.start("run", "--max-restarts", 2, *options, "sh", "-c", script)
        lines = self.client.wait_for("\n", count=size, stream="stderr").splitlines()
        self.daemons = {host: int(pid) for _, host, pid in map(str.split, lines)}

    def lose(self, host, status=0):
        os.kill(self.daemons[host], signal.SIGKILL)
        return self.client.finish(status)


@pytest.mark.sanitize
def test_all_ranks_start_again_on_the_same_daemons(muster, hosts):
    result = muster.run("-H", hosts(2, slots=2), "--max-restarts", 5, "--events", "events",
                        *failing(3, 2, "echo $MUSTER_RESTART_COUNT $MUSTER_JOB $MUSTER_RANK $PPID"))
    lines = [line.split() for line in result.stdout.splitlines()]
    assert [line[0] for line in lines] == ["0"] * 4 + ["1"] * 4 + ["2"] * 4
    assert len({tuple(line[1:]) for line in lines}) == 4
    assert messages(result) == ["muster: rank 3 on n2: sh exited with status 3; restart 1 of 5",
                                "muster: rank 3 on n2: sh exited with status 4; restart 2 of 5"]
    events = [json.loads(line) for line in Path("events").read_text().splitlines()]
    assert [(each["event"], each["job"], each.get("restart_count"), each.get("status")) for each in events] == [
        ("accepted", 1, None, None), ("started", 1, 0, None), ("restarting", 1, 1, 3), ("started", 1, 1, None),
        ("restarting", 1, 2, 4), ("started", 1, 2, None), ("finished", 1, None, 0)]
    assert events[2]["error"]["place"] == "rank 3 on n2"


def test_the_last_failure_gives_the_status(muster):
    result = muster.run("-n", 2, "--max-restarts", 2, *failing(0, 9), status=5)
    assert [message.partition("with ")[2] for message in messages(result)] == [
        "status 3; restart 1 of 2", "status 4; restart 2 of 2", "status 5"]


def test_each_attempt_has_a_wire_up_of_its_own(muster, hosts, program, mpi):
    script = f'{program("mpi_hello", mpi)} && ! {FIRST}'
    result = muster.run("-H", hosts(2, slots=2), "--max-restarts", 1, "sh", "-c", script)
    assert result.stdout.endswith("size 4\n") and only_message(result).endswith("restart 1 of 1")


def test_a_rank_that_dies_while_the_others_wire_up_is_made_good(muster, hosts, program, mpi):
    script = f'{FIRST} && [ $MUSTER_RANK = 2 ] && sleep 0.3 && kill -9 $$; exec {program("mpi_hello", mpi)}'
    result = muster.run("-H", hosts(2, slots=2), "--max-restarts", 1, "sh", "-c", script)
    assert result.stdout == "size 4\n" and "rank 2 on n2: sh was killed by signal 9" in only_message(result)


def test_a_dialect_in_which_ranks_outlive_a_failure_restarts_too(muster):
    result = muster.run("--mca", "runtime_dialect", "hydra", "-n", 2, "--max-restarts", 1, *failing(1, 1))
    assert only_message(result).endswith("restart 1 of 1")


@pytest.mark.sanitize
@pytest.mark.parametrize("options, lost, after", [
    ("-H n1:2,n2:2,n3:2,n4:2 -n 6", "n1", "n4 n4 n2 n2 n3 n3"),
    ("-H n1:2,n2:2,n3:1,n4:2 -n 4", "n2", "n1 n1 n4 n4"),
    ("-H n1,n2,n3 -N 2 -n 4 --rank-by node", "n1", "n3 n2 n3 n2"),
    ("-H n1:2,n2:2,n3:2 -n 4 --mca runtime_fan_out 1", "n1", "n3 n3 n2 n2"),
    ("-H n1:2,n2:2,n3:2 -n 4 --mca runtime_dialect hydra", "n2", "n1 n1 n3 n3"),
    ("-H n1,n2 -n 1 --mca runtime_fan_out 1", "n1", "n2"),
    ("-H n1,n2,n3 --rankfile ranks", "n1", "n2 n3"),
])
def test_a_spare_takes_the_ranks_of_a_lost_host(muster, hosts, options, lost, after):
    hosts(4)
    Path("ranks").write_text("rank 0=n2 slot=0\nrank 1=n1 slot=0\n")
    result = Losing(muster, len(after.split()), *options.split()).lose(lost)
    assert sorted_lines(result) == [f"{rank} {host}" for rank, host in enumerate(after.split())]
    assert f"host {lost} " in only_message(result) and f"replaces {lost}, which is lost" in result.stderr


def test_a_spare_deals_its_own_gpus_and_takes_over_the_node_rank(muster, hosts):
    logins = machines.logins(n1="CUDA_VISIBLE_DEVICES=0,1", n2="CUDA_VISIBLE_DEVICES=0,1", n3="CUDA_VISIBLE_DEVICES=7",
                             n4=f"HWLOC_XMLFILE={machines.write('nvidia')} CUDA_VISIBLE_DEVICES=2,3")
    job = Losing(muster, 4, *logins, "-H", hosts(4), "-g", 1, "-n", 4, "--torch-env",
                 facts="$(hostname) $GROUP_RANK $MASTER_ADDR $CUDA_VISIBLE_DEVICES")
    assert sorted_lines(job.lose("n1")) == ["0 n4 0 n4 2,3", "1 n4 0 n4 2,3", "2 n2 1 n4 0,1", "3 n2 1 n4 0,1"]


def test_a_host_that_joins_later_is_a_spare_for_a_bound_job(muster, hosts):
    hosts(2)
    dvm = Dvm(muster, "test")
    dvm("start", "--key-file", write_key("key"))
    workers = [start_worker(muster, hosts, "n1", "--head", "head")]
    wait_until(dvm.hosts, "n1 to join")
    job = Losing(muster, 1, "--dvm", "test", "-n", 1, "--bind-to", "core")
    workers.append(start_worker(muster, hosts, "n2", "--head", "head"))
    wait_until(lambda: "n2" in dvm.hosts(), "n2 to join")
    assert job.lose("n1").stdout == "0 n2\n"
    dvm("stop")
    for worker in workers:
        worker.finish(None)


def test_a_refusal_after_ranks_have_run_does_not_have_the_status_of_one(muster):
    Path("folder").mkdir()
    result = muster.run("-n", 1, "--wdir", "folder", "--max-restarts", 3, "sh", "-c", "rmdir $PWD; exit 3", status=125)
    assert len(messages(result)) == 2


def test_with_no_spare_a_lost_host_ends_the_job(muster, hosts):
    message = only_message(Losing(muster, 4, "-H", hosts(2, slots=2)).lose("n2", status=125))
    assert "its daemon has died" in message and "no spare host has room for ranks 2-3 of lost host n2" in message


def test_a_host_that_goes_silent_is_replaced(muster, hosts):
    job = Losing(muster, 2, "--mca", "runtime_host_timeout", 4, "-H", hosts(3, slots=1), "-n", 2)
    hosts.cut_off("n2")
    assert sorted_lines(job.client.finish()) == ["0 n1", "1 n3"]


def test_a_host_on_which_the_job_has_failed_twice_is_replaced(muster, hosts):
    script = '[ $(hostname) != n1 ] && echo $MUSTER_RESTART_COUNT $MUSTER_RANK $(hostname)'
    result = muster.run("-H", hosts(3, slots=1), "-n", 2, "--max-restarts", 5, "--events", "events", "sh", "-c", script)
    assert sorted_lines(result)[-2:] == ["2 0 n3", "2 1 n2"]
    assert messages(result)[1].endswith("restart 2 of 5; n3 replaces n1, where the job has failed twice")
    events = map(json.loads, Path("events").read_text().splitlines())
    assert [each["replaced"] for each in events if each["event"] == "restarting"] == [[], [{"host": "n1", "by": "n3"}]]


@pytest.mark.parametrize("arguments, status", [
    (["./missing"], 127), (["/etc/passwd"], 126), (["--wdir", "/missing", "true"], 2),
    (["--timeout", 0.3, "sleep", 600], 124)])
def test_what_would_fail_again_is_not_restarted(muster, arguments, status):
    assert "restart" not in only_message(muster.run("-n", 2, "--max-restarts", 3, *arguments, status=status))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_a_job_that_restarts_without_pause(muster, number):
    client = muster.start("run", "-n", 2, "--max-restarts", 1000000, "false")
    client.wait_for("restart 20 of", stream="stderr")
    client.send_signal(number)
    client.finish(128 + number)


@pytest.mark.parametrize("option", [["--keep-going"], ["--with-ft", "ulfm"],
                                    ["--runtime-options", "error-nonzero-status=false"]])
def test_restarts_do_not_go_with_running_on(muster, option):
    assert "lets them run on" in only_message(muster.run("--max-restarts", 1, *option, "true", status=2))


def test_output_files_and_tags_keep_every_attempt(muster):
    result = muster.run("-n", 2, "--max-restarts", 2, "--tag-output", "--output-filename", "out",
                        *failing(1, 2, "echo $MUSTER_RESTART_COUNT"))
    assert {path.as_posix(): path.read_text() for path in Path("out").rglob("std*")} == {
        "out/1/rank.0/stdout": "0\n1\n2\n", "out/1/rank.1/stdout": "0\n1\n2\n"}
    assert sorted_lines(result) == [f"[1,{rank}]<stdout>: {count}" for rank in (0, 1) for count in (0, 1, 2)]


@pytest.mark.sanitize
def test_each_attempt_gets_standard_input_from_its_start(muster, hosts):
    script = f"{FIRST} && head -c 5 >/dev/null && exit 3; wc -c"
    result = muster.run("-H", hosts(1), "--max-restarts", 1, "sh", "-c", script, input="x" * 3_000_000)
    assert result.stdout == "3000000\n"


def test_a_job_whose_input_is_too_long_to_keep_is_not_restarted(muster):
    result = muster.run("--mca", "jobhook_script_finish", harness.script("finish", "cat >>records"), "-n", 1,
                        "--max-restarts", 1, "sh", "-c", "wc -c; exit 3", input="x" * 17_000_000, status=3)
    assert json.loads(Path("records").read_text())["restart_count"] == 0
    assert result.stdout == "17000000\n" and "its standard input is longer than the 16 MiB" in only_message(result)


def test_hooks_see_each_attempt_as_it_was_submitted(muster):
    scripts = []
    for name in ("prolog", "epilog", "finish"):
        script = harness.script(name, f"echo {name} $MUSTER_JOB $MUSTER_RESTART_COUNT >>log")
        scripts += ["--mca", f"jobhook_script_{name}", script]
    muster.run(*scripts, "-n", 1, "--max-restarts", 1, *failing(0, 1))
    assert Path("log").read_text().splitlines() == [
        f"{name} 1 {count}" for count in (0, 1) for name in ("prolog", "epilog", "finish")]


@pytest.mark.sanitize
def test_on_a_dvm_a_job_keeps_its_id(dvm):
    job = dvm.detach("-n", 2, "--max-restarts", 5, "sh", "-c", "touch up$MUSTER_RESTART_COUNT.$MUSTER_RANK; sleep 600")
    for count in (0, 1):
        harness.run("sh", "-c", until_exists(f"up{count}.1"))
        dvm("signal", f"{job}.1", "KILL")
    harness.run("sh", "-c", until_exists("up2.0"))
    assert [(number, row["restart_count"], len(row["ranks"])) for number, row in dvm.jobs().items()] == [(job, 2, 2)]
    for command in ("kill", "wait"):
        assert f"there is no job {job + 2}" in dvm(command, job + 2, status=2).stderr
    dvm("kill", job)
    assert "was ended by `muster kill`" in dvm("wait", job, status=143).stderr
    assert [host["busy_slots"] for host in dvm.hosts().values()] == [0, 0]


def test_a_batch_s_line_restarts(muster):
    Path("jobs").write_text(f"--max-restarts 1 sh -c '! {FIRST}'\n")
    message = only_message(muster("batch", "jobs"))
    assert message == "muster: jobs:1: rank 0 on head: sh exited with status 1; restart 1 of 1"


def test_a_thousand_restarts_leak_nothing(muster, hosts):
    """A rank on each host notes its daemon's descriptors, memory and children, early and late."""
    script = """case $MUSTER_RESTART_COUNT in 200|1000)
    touch here.$MUSTER_RESTART_COUNT.$MUSTER_RANK
    until [ $(ls here.$MUSTER_RESTART_COUNT.* | wc -l) = 2 ]; do sleep 0.01; done
    echo $(ls /proc/$PPID/fd | wc -l) $(wc -w </proc/$PPID/task/$PPID/children) $(find $TMPDIR/muster-* | wc -l) \\
        $(awk '/^RssAnon/ { print $2 }' /proc/$PPID/status) >$MUSTER_RESTART_COUNT.$MUSTER_RANK
    touch noted.$MUSTER_RESTART_COUNT.$MUSTER_RANK
    until [ $(ls noted.$MUSTER_RESTART_COUNT.* | wc -l) = 2 ]; do sleep 0.01; done
esac 2>/dev/null
[ $MUSTER_RESTART_COUNT = 1000 ]"""
    result = muster.run("-H", f"head,{hosts(1)}", "--torch-env", "--max-restarts", 1000, "sh", "-c", script)
    assert len(messages(result)) == 1000
    for rank in (0, 1):
        (*early, early_kib), (*late, late_kib) = (Path(f"{count}.{rank}").read_text().split() for count in (200, 1000))
        assert late == early
        assert int(late_kib) - int(early_kib) < 100
