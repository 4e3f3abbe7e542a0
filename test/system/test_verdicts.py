"""A failure's evidence, --mem-per-rank by sampling, and --usage. test_guest_kernel.py has what needs cgroups."""
import json
import re
import resource
import shutil
import sys
from pathlib import Path

import pytest

from batches import write_jobs
from harness import only_message, script, until_exists
from testhosts import wait_until

MEBIBYTE = 1 << 20


def holding(mebibytes, then="time.sleep(1000)"):
    """A rank with that much memory, given as an expression of `rank`."""
    return [sys.executable, "-Sc", "import os, time; rank = int(os.environ['MUSTER_RANK'])\n"
            f"held = b'x' * (({mebibytes}) << 20)\n{then}"]


def score_of(process):
    return int(Path(f"/proc/{process}/oom_score_adj").read_text())


def events(kind, file="events"):
    return [event for event in map(json.loads, Path(file).read_text().splitlines()) if event["event"] == kind]


# ---- Evidence


def test_a_crash_comes_with_its_pid_its_memory_and_its_last_lines(muster, hosts):
    crash = ("if rank != 2: time.sleep(1000)\nprint(os.getpid(), flush=True)\n"
             "os.write(2, b''.join(b'line %d\\n' % n for n in range(1000)))\n"
             "os.write(2, b'[1] ./a(f+0x1)[0x7f]\\n\\x1b[2Jlast at [0x1]'); os.abort()")
    result = muster.run("-H", hosts(2, slots=2), "--output-filename", "out:nocopy", "--events", "events",
                        *holding("50 * (rank == 2)", crash), status=134,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    pid = int(Path("out/1/rank.2/stdout").read_text())
    cause, facts, *rest = result.stderr.splitlines()
    assert cause.startswith("muster: rank 2 on n2: ") and "SIGABRT" in cause
    assert re.match(rf"  pid {pid}, peak memory [56]\d\.\dM, (no core dumped|core handed to)", facts)
    assert rest == ["  its last lines in out/1/rank.2/stderr:", *(f"    line {number}" for number in range(991, 1000)),
                    "    ?[2Jlast at [0x1]", "  see its output, or run it under a debugger"]
    evidence = events("finished")[0]["evidence"]
    assert (evidence["rank"], evidence["pid"], evidence["failed_after"]) == (2, pid, [])
    assert 50 * MEBIBYTE < evidence["peak_bytes"] < 70 * MEBIBYTE


@pytest.mark.parametrize("options, file", [
    (["--errfile-pattern", "err.%r"], "err.1"),
    (["--output-filename", "out:nocopy", "--merge-stderr-to-stdout"], "out/1/rank.1/stdout"),
    (["--output-filename", "out:nocopy", "--keep-going"], "out/1/rank.1/stderr"),
    (["--output-filename", "out"], None), ([], None)])
def test_the_last_lines_are_quoted_where_only_a_file_has_them(muster, options, file):
    result = muster.run("-n", 2, *options, "sh", "-c", 'echo "words of $MUSTER_RANK" >&2; exit $MUSTER_RANK', status=1)
    assert result.stderr.count("words of 1") == 1
    assert (f"its last lines in {file}:\n    words of 1\n" in result.stderr) == (file is not None)


@pytest.mark.parametrize("option", [["--keep-going"], ["--with-ft", "ulfm"]])
def test_each_failure_that_is_survived_gets_its_last_lines(muster, option):
    result = muster.run("-n", 3, *option, "--output-filename", "out:nocopy", "--events", "events",
                        "sh", "-c", 'echo "words of $MUSTER_RANK" >&2; exit 4', status=4)
    assert sorted(re.findall(r"words of (.)", result.stderr)) == ["0", "1", "2"]
    assert events("finished")[0]["evidence"] == events("rank_failed")[0]["evidence"]


def test_ranks_that_fail_after_the_first_share_one_line(muster, hosts):
    body = f"""case $MUSTER_RANK in
        0) for rank in 1 2 3 4 5; do {until_exists('ready.$rank')}; done; exit 7;;
        1|2|4) trap 'exit 3' TERM;;
        5) trap 'exit 0' TERM;;
        esac
        touch ready.$MUSTER_RANK; sleep 1000 & wait"""
    result = muster.run("-H", hosts(2, slots=3), "--events", "events", script("rank", body), status=7)
    assert only_message(result).endswith("rank exited with status 7")
    assert "\n  failed after it: ranks 1-2,4 with status 3\n" in result.stderr
    assert events("finished")[0]["evidence"]["failed_after"] == [{"ranks": [1, 2, 4], "status": 3}]


def test_a_sigkill_alone_is_not_blamed_on_memory(muster):
    result = muster.run("-n", 1, "sh", "-c", "sleep 0.1; kill -9 $$", status=137)
    assert only_message(result) == "muster: rank 0 on head: sh was killed by signal 9 (SIGKILL, Killed)"
    assert "memory" not in result.stderr.replace("peak memory", "")


def test_a_restart_a_batch_and_wait_have_the_evidence_too(muster, dvm):
    fails = ["sh", "-c", "echo $$ >>pids; exit 3"]
    Path("jobs").write_text("sh -c 'echo $$ >>pids; exit 3'\n")
    shown = [muster.run("-n", 1, "--max-restarts", 1, *fails, status=3).stderr,
             muster("batch", "jobs", status=1).stderr,
             dvm("wait", dvm.detach("-n", 1, *fails), status=3).stderr]
    assert re.findall(r"^  pid (\d+), peak memory", "".join(shown), re.M) == Path("pids").read_text().split()


def test_the_ranks_are_the_killers_first_choice(muster, hosts):
    job = muster.start("run", "-H", f"{hosts(1)},head", "sh", "-c", f"echo $$ $PPID; {until_exists('go')}")
    families = [line.split() for line in job.wait_for("\n", 2).splitlines()]
    own = score_of("self")
    expected = [(max(own, 0) + 200, own)] * 2
    wait_until(lambda: [(score_of(rank), score_of(daemon)) for rank, daemon in families] == expected, "the scores", 20)
    Path("go").touch()
    job.finish()


def test_so_are_the_jobs_of_a_batch_whose_starts_overlap(muster):
    result = muster("batch", "-H", "localhost:8", "cat", ":::", *["/proc/self/oom_score_adj"] * 500)
    assert result.stdout.split() == [str(max(score_of("self"), 0) + 200)] * 500


def test_a_score_that_a_job_sets_stays_and_its_epilog_has_the_daemons(muster):
    setter = "--shell echo 900 >/proc/$$/oom_score_adj; sleep 0.03; cat /proc/$$/oom_score_adj"
    epilog = script("epilog", "cat /proc/self/oom_score_adj >>scores")
    jobs = write_jobs(*[setter, "-n 2 true"] * 50)
    assert muster("batch", "-H", "localhost:8", jobs).stdout.split() == ["900"] * 50
    muster("batch", "-H", "localhost:8", "--mca", "jobhook_script_epilog", epilog, "true", ":::", *range(50))
    assert Path("scores").read_text().split() == [str(score_of("self"))] * 50


@pytest.mark.parametrize("on_dvm", [False, True])
def test_so_is_a_rank_that_a_file_server_has_held_up(muster, file_server, on_dvm):
    shutil.copy(shutil.which("sleep"), file_server.backing)
    file_server.freeze()
    if on_dvm:
        muster("start")
    job = muster.start("run", *["--dvm", "default"] * on_dvm, "-n", 1, file_server.path / "sleep", 1000)
    wait_until(file_server.waiting, "the rank to wait")
    [rank] = file_server.waiting()
    muster("ps")
    file_server.thaw()
    wait_until(lambda: score_of(rank) == max(score_of("self"), 0) + 200, "the rank's score")
    muster("kill", 1)
    job.finish(143)
    if on_dvm:
        muster("stop")


# ---- --mem-per-rank


def test_a_rank_over_its_limit_is_killed_and_named(muster, hosts):
    result = muster.run("-H", hosts(2, slots=2), "--mem-per-rank", "100M", script("wrapper", '"$@"; true'),
                        *holding("300 if rank == 3 else 50"), status=137)
    assert re.fullmatch(r"muster: rank 3 on n2: \S+ was killed for passing its memory limit of 100.0M: it held \S+M",
                        only_message(result))
    assert float(re.search(r"peak memory ([\d.]+)M", result.stderr)[1]) >= 100


def test_a_ranks_processes_count_together_and_shared_pages_once(muster):
    def with_four_children(mebibytes, each_child):
        return holding(mebibytes, f"for _ in range(4):\n if not os.fork(): {each_child}; os._exit(0)\n"
                                  "for _ in range(4): os.wait()")
    muster.run("-n", 1, "--mem-per-rank", "150M", *with_four_children(100, "time.sleep(1.5)"))
    muster.run("-n", 1, "--mem-per-rank", "150M", *with_four_children(0, "own = b'y' * (60 << 20); time.sleep(1000)"),
               status=137)


def test_the_other_ranks_can_go_on(muster):
    result = muster.run("-n", 2, "--keep-going", "--mem-per-rank", "50M",
                        *holding("200 * rank", "time.sleep(1000 * rank); print('done')"), status=137)
    assert result.stdout == "done\n" and "rank 1 on head" in only_message(result)


@pytest.mark.parametrize("size, words", [("512", "'512' is less than a mebibyte"), ("lots", "'lots'"), ("-1G", "-1G")])
def test_a_bad_size_is_refused(muster, size, words):
    assert words in muster.run("--mem-per-rank", size, "true", status=2).stderr


def test_a_queue_holds_memory_as_it_holds_slots(dvm):
    refusal = dvm("run", "-H", "n1", "-n", 1, "--mem-per-rank", "1000T", "true", status=2).stderr
    memory = float(re.search(r"there is room for 0: n1 has ([\d.]+)G of memory", refusal)[1])
    most = ["-H", "n1", "-n", 1, "--mem-per-rank", f"{memory * 0.6:.2f}G"]
    first = dvm.detach(*most, "sh", "-c", until_exists("go"))
    second = dvm.detach(*most, "true")
    assert re.fullmatch(r"it needs \S+G of memory each for 1 rank; other jobs leave enough for 0",
                        dvm.jobs()[second]["waits_for"])
    dvm("run", "-H", "n1", "-n", 1, "--mem-per-rank", f"{memory * 0.3:.2f}G", "true")
    Path("go").touch()
    dvm("wait", first)
    dvm("wait", second)
    filling = dvm("run", *most[-2:], "sh", "-c", "echo $MUSTER_SIZE")
    assert filling.stdout == "2\n2\n" and "the hosts have memory for only 2 ranks" in only_message(filling)


def test_a_batch_with_a_line_that_can_never_fit_runs_nothing(muster):
    Path("jobs").write_text("touch ran\n--mem-per-rank 1000T true\n")
    refusal = only_message(muster("batch", "jobs", status=2))
    assert refusal.startswith("muster: jobs:2: the job needs 1 rank, but there is room for 0")
    assert not Path("ran").exists()


def test_a_lack_of_containment_is_told_once(muster):
    result = muster.run("-n", 2, "true", preexec_fn=lambda: resource.setrlimit(10, (1000, 1000)))  # RLIMIT_LOCKS
    assert only_message(result).startswith("muster: warning: what ranks leave running ends only with their daemon")


# ---- --usage


def test_usage_names_the_outliers(muster, hosts):
    spin = "while rank == 1 and time.process_time() < 0.5: pass"
    result = muster.run("-H", hosts(2, slots=2), "--usage", "--events", "events", *holding("80 * (rank == 2)", spin))
    heading, cpu, memory = result.stderr.splitlines()
    assert heading.split() == ["job", "1,", "4", "ranks", "LEAST", "MEDIAN", "MOST", "OUTLIER"]
    assert cpu.startswith("CPU time") and "rank 1 on n1 (" in cpu
    assert memory.startswith("peak memory") and "rank 2 on n2 (" in memory
    [usage] = events("usage")
    cpu, memory = usage["cpu_seconds"], usage["peak_bytes"]
    assert cpu["min"] <= cpu["median"] < 0.5 <= cpu["max"] == cpu["outlier"]["value"]
    assert memory["median"] < 40 * MEBIBYTE < 80 * MEBIBYTE < memory["max"]
    assert (memory["outlier"]["rank"], memory["outlier"]["host"]) == (2, "n2")


def test_usage_counts_the_program_under_a_script_that_is_ended(muster):
    works = holding(80, "while time.process_time() < 0.3: pass\nprint('ready', flush=True); time.sleep(1000)")
    job = muster.start("run", "-n", 1, "--usage", "--events", "events", script("wrapper", '"$@"; true'), *works)
    job.wait_for("ready")
    muster("kill", 1)
    job.finish(143)
    [usage] = events("usage")
    assert usage["cpu_seconds"]["max"] > 0.25 and usage["peak_bytes"]["max"] > 80 * MEBIBYTE
