"""The hooks that come with Muster: limits, script, tmpdir and wrap."""
import json
import os
import resource
import shlex
import signal
from pathlib import Path

import pytest

from harness import messages, only_message, run, script, sorted_lines, until_exists
from testhosts import wait_until

SHOW_LIMITS = "echo $(ulimit -s) $(ulimit -c) $(ulimit -n) $(umask); ulimit -n 500"


def under(limits, muster, *arguments, **options):
    return run("bash", "-c", f'{limits} && exec "$@"', "-", muster.path, "run", *arguments, **options)


def with_script(kind, body):
    return ["--mca", f"jobhook_script_{kind}", script(f"my {kind}", body)]


# ---- limits

def test_ranks_get_the_submitters_limits_over_sshd(muster, hosts):
    if any(resource.getrlimit(limit)[1] != -1 for limit in (resource.RLIMIT_STACK, resource.RLIMIT_CORE)):
        pytest.skip("this machine has hard limits on the stack or on cores")
    job = [*hosts.sshd(2), "-H", f"head:1,{hosts(2, slots=1)}", "bash", "-c", SHOW_LIMITS]
    limits = "ulimit -s unlimited -c unlimited && ulimit -Sn 300 && umask 027"
    assert under(limits, muster, *job).stdout == "unlimited unlimited 300 0027\n" * 3
    assert len(set(sorted_lines(under(limits, muster, "--mca", "jobhook", "^limits", *job)))) == 2


def test_each_job_of_a_dvm_has_its_own_submitters_limits(muster, dvm):
    for stack, mask in [(4000, "0077"), (5000, "0002")]:
        done = under(f"ulimit -Ss {stack} -c 0 && ulimit -n 200 && umask {mask}", muster, "--dvm", dvm.name,
                     "bash", "-c", SHOW_LIMITS)
        assert done.stdout == f"{stack} 0 200 {mask}\n" * 4


def test_a_limit_is_cut_to_the_hosts_hard_one_or_left_to_the_host(muster, hosts):
    agent = script("agent", 'ulimit -s 3000; exec ssh "$@"')
    job = ["--mca", "plm_ssh_agent", agent, "-H", hosts(1, slots=1), "sh", "-c", "ulimit -s"]
    assert under("ulimit -Ss 6000", muster, *job).stdout == "3000\n"
    assert under("ulimit -Ss 2000", muster, *job).stdout == "2000\n"
    assert under("ulimit -Ss 6000 && ulimit -Ss 2000", muster, "--mca", "jobhook_limits_except", "memlock,STACK",
                 *job).stdout == "3000\n"
    assert "'stak', which is no limit" in muster.run("--mca", "jobhook_limits_except", "stak", "true", status=2).stderr


# ---- script

@pytest.mark.sanitize
def test_scripts_run_once_a_host_and_the_prolog_exports(muster, hosts):
    prolog = with_script("prolog", 'echo "prolog $MUSTER_HOST $MUSTER_LOCAL_SIZE $GIVEN" >>log\n'
                                   'printf "export WHERE=%s \\$x \'y\'=\\r\\n" "$(hostname)"; echo hello')
    epilog = with_script("epilog", 'echo "epilog $WHERE" >>log')
    done = muster.run(*prolog, *epilog, "-x", "GIVEN=1", "-H", hosts(2, slots=2),
                      "sh", "-c", 'echo "$WHERE" | tee -a log')
    assert sorted_lines(done) == ["n1 $x 'y'="] * 2 + ["n2 $x 'y'="] * 2
    assert sorted(messages(done)) == ["muster: [n1 script] hello", "muster: [n2 script] hello"]
    log = Path("log").read_text().splitlines()
    assert sorted(log[:2]) == ["prolog n1 2 1", "prolog n2 2 1"]
    assert sorted(log[6:]) == ["epilog n1 $x 'y'=", "epilog n2 $x 'y'="]


@pytest.mark.parametrize("body, words", [
    ("echo no scratch space >&2; exit 3", "exited with status 3: no scratch space"),
    ("echo mounting >&2; sleep 600; true", "did not end within 1 s: mounting"),
    ("echo export A", "has printed 'export A'"), ("yes", "has printed over 1 MiB"), ("kill -9 $$", "was killed")])
def test_a_prolog_that_fails_is_named_with_its_host_and_words(muster, dvm, baseline, body, words):
    daemons = len(baseline.new_processes())
    prolog = with_script("prolog", f'[ "$(hostname)" = n2 ] || exit 0\n{body}')
    done = dvm("run", *prolog, *with_script("epilog", "hostname >>ended"), "--mca", "jobhook_base_timeout", 1,
               "touch", "ran", status=125)
    assert f"host n2: jobhook script: the prolog '{prolog[2]}' {words}" in only_message(done)
    assert not Path("ran").exists()
    assert sorted(Path("ended").read_text().split()) == ["n1", "n2"]
    wait_until(lambda: len(baseline.new_processes()) == daemons, "the prolog's processes to end")


@pytest.mark.parametrize("path, words", [
    ("/no/prolog", "the prolog '/no/prolog' was not found"), ("no/prolog", "'no/prolog' was not found in /"),
    ("from-windows", "its interpreter was not found"), ("/etc/passwd", "'/etc/passwd': Permission denied")])
def test_a_script_that_cannot_start_is_named(muster, path, words):
    Path("from-windows").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    Path("from-windows").chmod(0o755)
    assert words in only_message(muster.run("--mca", "jobhook_script_prolog", path, "true", status=125))


def test_a_prolog_unsets_a_variable(muster):
    done = muster.run(*with_script("prolog", "echo unset GIVEN"), "-x", "GIVEN=1", "-n", 1,
                      "sh", "-c", "echo ${GIVEN-no}")
    assert (done.stdout, done.stderr) == ("no\n", "")


def test_a_prolog_may_leave_a_helper_for_the_epilog_to_stop(muster, hosts):
    helper = f"({until_exists('asked')}; seq 100000; seq 100000 >&2; touch answered; exec sleep 600) & echo $! >helper"
    muster.run(*with_script("prolog", helper), *with_script("epilog", 'kill "$(cat helper)"'), "--timeout", 30,
               "-H", hosts(1, slots=1), "sh", "-c", f"touch asked; {until_exists('answered')}")


def test_an_epilog_that_fails_is_heard_even_after_another_failure(muster, hosts):
    job = [*with_script("epilog", "echo disk full; exit 1"), "-H", hosts(3, slots=1)]
    assert "hosts n[1-3]: jobhook script: the epilog" in only_message(muster.run(*job, "true", status=125))
    assert "exited with status 1: disk full" in muster.run(*job, "sh", "-c", "exit 4", status=4).stderr


def test_the_finish_script_gets_the_jobs_record(muster, hosts):
    awkward = b'"\\\n\xff'
    muster.run(*with_script("finish", "hostname >where; cat >record"), "-H", hosts(2, slots=2), "-n", 3,
               "sh", "-c", "exit $((MUSTER_RANK / 2 * 5))", awkward, status=5)
    record = json.loads(Path("record").read_text())
    assert Path("where").read_text() == "head\n"
    assert record["programs"] == [{"arguments": ["sh", "-c", "exit $((MUSTER_RANK / 2 * 5))", '"\\\n\ufffd'],
                                   "directory": os.getcwd()}]
    assert record["hosts"] == [{"host": "n1", "local_size": 2}, {"host": "n2", "local_size": 1}]
    assert (record["job"], record["size"], record["status"], record["parent"]) == (1, 3, 5, None)
    assert record["error"]["place"] == "rank 2 on n2" and record["seconds"] > 0


@pytest.mark.parametrize("options", [["--wrap-ranks", 0], ["--mca", "jobhook_base_required", "absent"], ["-n", 999]])
def test_the_finish_script_hears_of_a_job_that_was_refused(muster, options):
    muster.run(*with_script("finish", "cat >record"), *options, "-H", "head:1", "true", status=2)
    assert json.loads(Path("record").read_text())["status"] == 2


@pytest.mark.parametrize("kind, waits", [("prolog", True), ("epilog", False), ("finish", False)])
def test_only_a_prolog_makes_the_ranks_wait_for_all_hosts(muster, hosts, kind, waits):
    done = muster.run(*with_script(kind, "true"), "--timing", "-H", hosts(2), "true")
    assert ("\nhooks " in done.stderr) == waits


def test_every_job_of_a_batch_is_finished(muster):
    Path("jobs").write_text("true\n" * 60)
    muster("batch", *with_script("finish", "cat >>records"), "-H", "head:40", "jobs")
    jobs = [json.loads(line)["job"] for line in Path("records").read_text().splitlines()]
    assert len(jobs) == len(set(jobs)) == 60


def test_a_prolog_on_a_dead_file_server_stalls_nothing_else(dvm, file_server):
    script(file_server.backing / "prolog", "true")
    file_server.freeze()
    client = dvm.start("run", "--mca", "jobhook_script_prolog", file_server.path / "prolog",
                       "--mca", "jobhook_base_timeout", 3, "-n", 1, "true")
    wait_until(file_server.waiting, "the prolog")
    assert dvm("run", "-n", 1, "hostname").stdout == "n1\n"
    assert f"the prolog '{file_server.path}/prolog' did not end within 3 s" in only_message(client.finish(125))


# ---- tmpdir

def test_each_job_has_a_tmpdir_of_its_own_on_each_host(dvm, hosts):
    fill = 'cd "$TMPDIR" && ls && mkdir -p a/b && touch a/b/c && chmod 0 a/b && chmod 500 a && echo $(hostname) $PWD'
    seen = [line.split() for _ in range(2)
            for line in sorted_lines(dvm("run", "--private-tmp", "-N", 1, "sh", "-c", fill))]
    assert len({folder for _, folder in seen}) == 4
    for host, folder in seen:
        assert Path(folder).is_relative_to(hosts.tmpdir(host)) and not hosts.path_on(host, folder).exists()


def test_mpi_runs_in_a_private_tmpdir(muster, hosts, program, mpi):
    assert muster.run("--private-tmp", "-H", hosts(2, slots=2), program("mpi_hello", mpi)).stdout == "size 4\n"


@pytest.mark.parametrize("host", ["n1", "head"])
def test_the_tmpdir_goes_when_the_daemon_is_killed(muster, hosts, host):
    hosts(1)
    client = muster.start("run", "--private-tmp", "-H", f"{host}:1", "sh", "-c",
                          f'touch "$TMPDIR/file"; echo $PPID $TMPDIR; {until_exists("never")}')
    daemon, folder = client.wait_for("\n").split()
    assert hosts.path_on(host, folder).joinpath("file").exists()
    os.kill(int(daemon), signal.SIGKILL)
    client.finish(125)
    wait_until(lambda: not hosts.path_on(host, folder).exists(), "the folder to go")


# ---- wrap

def test_wrap_starts_the_chosen_ranks_under_its_command(muster, hosts):
    done = muster.run("--wrap", "env 'HOW=under $cover'", "--wrap-ranks", "0,4-5", "-H", hosts(2, slots=3),
                      "sh", "-c", "echo $MUSTER_RANK$HOW")
    assert sorted_lines(done) == ["0under $cover", "1", "2", "3", "4under $cover", "5under $cover"]


def test_wrap_holds_for_one_line_of_a_batch_and_not_for_a_run_inside_a_rank(muster):
    inner = shlex.join([str(muster.path), "run", "-n", "1", "echo", "inner"])
    Path("jobs").write_text("--wrap=echo wrapped\necho plain\n"
                            f"--wrap 'sh -c \"echo outer; $0\"' {shlex.quote(inner)}\n")
    assert sorted_lines(muster("batch", "jobs")) == ["inner", "outer", "plain", "wrapped"]


@pytest.mark.parametrize("options, status, words", [
    (["--wrap", "env", "--wrap-ranks", "3-1"], 2, "'3-1' is neither a rank nor a range"),
    (["--wrap-ranks", "0"], 2, "--wrap-ranks needs --wrap"), (["--wrap", "env 'a"], 2, "is not closed"),
    (["--wrap", "env", "--wrap-ranks", "0,7"], 0, "names 7, but the last rank is 0"),
    (["--wrap", " "], 2, "--wrap has no word"), (["--wrap", "env", "--wrap-ranks", ","], 2, "names no rank"),
    (["-n", 1, "true", ":", "--wrap", "env"], 2, "--wrap: it holds for the whole job"),
    (["--wrap", "no-such-wrapper"], 127, "'no-such-wrapper' was not found")])
def test_wrap_names_mistakes(muster, options, status, words):
    assert words in only_message(muster.run(*options, "-n", 1, "true", status=status))
