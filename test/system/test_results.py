"""No output, message or record is lost, overwritten, or taken for written when it is not."""
import json
import os
import random
import shutil
import signal
import socket
import time
from collections import Counter
from pathlib import Path
from subprocess import PIPE

import pytest

import standing
from batches import in_turn, records, results_in, write_jobs
from harness import messages, only_message, run, until_exists
from standing import Dvm
from testhosts import wait_until


@pytest.fixture
def small_disk():
    Path("disk").mkdir()
    folder = Path("disk").absolute()
    run("mount", "-t", "tmpfs", "-o", "size=64k", "none", folder)
    yield folder
    run("umount", "--lazy", folder)


# ---- Success means written


@pytest.mark.parametrize("option", ["--results", "--output-filename"])
def test_a_job_whose_output_finds_no_room_is_not_logged_as_done(muster, small_disk, option):
    result = muster("batch", option, small_disk, "--log", "log", write_jobs("seq 30000"), status=None)
    assert result.returncode != 0 and "No space left" in result.stderr
    assert [each["status"] for each in records()] == [125]


def test_a_job_whose_output_cannot_be_printed_is_not_logged_as_done(muster):
    with open("/dev/full", "w") as full:
        result = muster("batch", "--log", "log", write_jobs("echo result"), stdout=full, status=125)
    assert "No space left" in result.stderr and [each["status"] for each in records()] == [125]


def test_wait_tells_of_a_detached_job_s_full_disk(dvm, small_disk):
    job = dvm("run", "--detach", "-n", 1, "seq", 30000, cwd=small_disk).stdout.strip()
    assert "No space left" in only_message(dvm("wait", job, status=125))


@pytest.mark.sanitize
def test_a_detached_job_s_output_is_whole_when_wait_returns(dvm):
    size = len(run("seq", 500000).stdout)
    for _ in range(20):
        job = dvm.detach("-n", 1, "seq", 500000)
        dvm("wait", job)
        assert Path(f"muster-{dvm.name}-{job}.out").stat().st_size == size


def test_input_that_cannot_be_read_fails_the_job(muster):
    folder = os.open(".", os.O_RDONLY)
    assert "standard input" in only_message(muster.run("-n", 1, "cat", stdin=folder, status=125))
    os.close(folder)


def test_a_slow_reader_gets_every_message_or_their_count(muster):
    reading, writing = os.pipe()
    batch = muster.start("batch", "--log", "log", write_jobs(*["x" * 900] * 1500), stderr=writing)
    os.close(writing)
    with open(reading) as reader:
        lines = reader.read().splitlines()
    batch.finish(1)
    assert sum(line.startswith("muster: jobs:") for line in lines) == 1500 and "1500 failed" in lines[-1]


# ---- Nothing is overwritten


def test_a_resumed_batch_keeps_the_folders_of_the_first_run(muster):
    arguments = ["--log", "log", "--resume", "--output-filename", "out", write_jobs("echo one", "cat two")]
    in_turn(muster, *arguments, status=1)
    Path("two").write_text("two\n")
    in_turn(muster, *arguments)
    assert [Path(each["output"], "rank.0/stdout").read_text() for each in records() if each["status"] == 0] == [
        "one\n", "two\n"]


@pytest.mark.parametrize("option, old, new", [("out", "1.1/", "1/"), ("out:nojobid", "earlier.1/", "")])
def test_a_second_run_puts_the_first_one_s_folders_aside(muster, option, old, new):
    muster.run("-n", 1, "--output-filename", option, "sh", "-c", "echo old >&2")
    muster.run("-n", 1, "--output-filename", option, "echo", "new")
    assert {name: text for name, text in results_in("out").items() if text} == {
        f"{old}rank.0/stderr": "old\n", f"{new}rank.0/stdout": "new\n"}


def test_each_attempt_s_results_are_kept_apart(muster):
    job = "if [ -e once ]; then echo second; else touch once; echo first; exit 1; fi"
    muster("batch", "--results", "out", "--retries", 1, "--shell", write_jobs(job))
    assert {name: text for name, text in results_in("out").items() if text} == {
        ".earlier/1.1/stdout": "first\n", "1/stdout": "second\n"}


def test_the_user_s_files_stay_in_a_job_s_folder(muster):
    Path("source").mkdir()
    Path("source/main.c").write_text("code")
    for _ in range(2):
        muster("batch", "--results", ".", write_jobs("--name source cat source/main.c"))
    assert results_in("source") == {"main.c": "code", "stdout": "code", "stderr": ""}


def test_two_batches_at_once_do_not_mix_their_results(muster):
    first = muster.start("batch", "-H", "localhost:2", "--results", "out", "--log", "log", "--shell",
                         write_jobs(f"echo first; {until_exists('go')}; echo again", until_exists("out/1/stdout")))
    wait_until(lambda: Path("log").exists() and Path("log").read_text(), "the other job to end")
    muster("batch", "--results", "out", "echo", ":::", "second")
    Path("go").touch()
    first.finish()
    assert {name: text for name, text in results_in("out").items() if text} == {
        ".earlier/1.1/stdout": "first\nagain\n", "1/stdout": "second\n"}


def test_a_file_behind_a_link_is_kept_too(muster):
    Path("real").write_text("old\n")
    Path("link").symlink_to("real")
    muster.run("-n", 1, "--outfile-pattern", "link", "echo", "new")
    assert (Path("real.1").read_text(), Path("real").read_text()) == ("old\n", "new\n")


def test_a_log_on_standard_output_leaves_what_is_there(muster):
    Path("file").write_text("earlier\n")
    with open("file", "a") as file:
        muster("batch", "--log", "/dev/stdout", "true", ":::", "a", stdout=file)
    earlier, record = Path("file").read_text().splitlines()
    assert (earlier, json.loads(record)["status"], os.listdir()) == ("earlier", 0, ["file"])


def test_a_line_that_has_moved_keeps_its_results(muster):
    arguments = ["batch", "--results", "out", "--log", "log", "--resume"]
    muster(*arguments, write_jobs("echo old"))
    muster(*arguments, write_jobs("echo new", "echo old"))
    assert [Path(each["output"], "stdout").read_text() for each in records()] == ["old\n", "new\n"]


def test_a_dvm_that_is_started_again_keeps_its_predecessor_s_output(muster):
    dvm = Dvm(muster, "test")
    for word in ("old", "new"):
        dvm("start")
        dvm("wait", dvm.detach("-n", 1, "echo", word))
        dvm("stop")
    assert [Path(name).read_text() for name in ("muster-test-1.out.1", "muster-test-1.out")] == ["old\n", "new\n"]


def test_a_log_that_starts_afresh_is_kept_aside(muster):
    for word in ("a", "b", "c"):
        muster("batch", "--log", "log", "echo", ":::", word)
    assert [json.loads(Path(name).read_text())["command"] for name in ("log.1", "log.2", "log")] == [
        "echo a", "echo b", "echo c"]


@pytest.mark.parametrize("save", [lambda text: (text + "\n \n").encode(), lambda text: text.rstrip().encode(),
                                  lambda text: text.replace("\n", "\r").encode(),
                                  lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
                                  lambda text: text.encode("utf-16")])
def test_a_log_opens_as_an_editor_has_saved_it(muster, save):
    arguments = ["--log", "log", "--resume", "echo", ":::", "a", "b"]
    in_turn(muster, *arguments)
    Path("log").write_bytes(save(Path("log").read_text()))
    assert in_turn(muster, *arguments, "c").stdout == "c\n"
    assert in_turn(muster, *arguments, "c").stdout == ""


# ---- Whole lines, and the right jobs


def test_lines_of_several_jobs_stay_whole(muster):
    job = "for i in $(seq 100); do printf {}; sleep 0.002; echo {}; done"
    output = muster("batch", "-H", "localhost:4", "--shell", job, ":::", *"abcd").stdout
    assert Counter(output.splitlines()) == {letter * 2: 100 for letter in "abcd"}


def test_lines_of_a_rank_s_two_streams_stay_whole_in_one_file(muster):
    with open("both", "w") as both:
        muster.run("-n", 1, "sh", "-c", "for i in $(seq 50); do printf o; echo error >&2; sleep 0.002; echo ut; done",
                   stdout=both, stderr=both)
    assert Counter(Path("both").read_text().splitlines()) == {"out": 50, "error": 50}


def test_jobs_are_read_from_standard_input_as_it_stands(muster):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"echo socket\n")
        ours.shutdown(socket.SHUT_WR)
        assert muster("batch", "-", stdin=theirs).stdout == "socket\n"
    with open(write_jobs("echo skipped", "echo rest"), "rb", buffering=0) as jobs:
        jobs.readline()
        assert muster("batch", "-", stdin=jobs).stdout == "rest\n"


def test_a_job_that_is_killed_is_not_retried(dvm):
    batch = dvm.start("batch", "--retries", 3, "--log", "log", write_jobs("sh -c 'echo up; exec sleep 600'"))
    batch.wait_for("up")
    dvm("kill", *dvm.jobs())
    assert batch.finish(1).stdout == "up\n" and len(records()) == 1


# ---- Accidents


def test_a_dvm_outlives_its_files(muster):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", "localhost:2")
    job = dvm.detach("-n", 1, "sh", "-c", f"{until_exists('go')}; exit 3")
    shutil.rmtree(standing.directory())
    assert list(dvm.jobs()) == [job] and dvm("run", "-n", 1, "echo", "here").stdout == "here\n"
    assert "already" in messages(dvm("start", status=2))[0]
    Path("go").touch()
    dvm("wait", job, status=3)
    muster("stop")
    dvm("ps", status=2)


def test_grouped_output_is_printed_when_the_head_dies(muster, baseline):
    batch = muster.start("batch", "--group", "--output-filename", "out", write_jobs("sh -c 'echo held; sleep 600'"))
    wait_until(lambda: "held\n" in results_in("out").values(), "the output")
    [head] = [each.pid for each in baseline.new_processes() if each.parent == batch.pid]
    os.kill(head, signal.SIGKILL)
    assert batch.finish(125).stdout == "held\n"


@pytest.mark.parametrize("seed", range(3))
def test_every_line_has_one_whole_result_whatever_is_killed(muster, hosts, baseline, seed):
    choice = random.Random(seed)
    lines, numbers = range(1, 201), run("seq", 3000).stdout
    arguments = ["batch", "-H", hosts(3, slots=2), "--log", "log", "--resume", "--results", "out",
                 "--shell", "echo {}; seq 3000; sleep 0.01; echo end", ":::", *lines]
    Path("log").touch()
    for victim in choice.sample(["client", "head", "host"] * 2, 6):
        goal = Path("log").read_text().count("\n") + choice.randrange(1, 15)
        batch = muster.start(*arguments)
        wait_until(lambda: Path("log").read_text().count("\n") >= goal or batch.poll() is not None, "some jobs")
        others = [each for each in baseline.new_processes() if each.pid != batch.pid]
        pids = {"client": [batch.pid],
                "head": [each.pid for each in others if each.parent == batch.pid],
                "host": [each.pid for each in others if each.argv[1:2] == ("daemon",)]}[victim]
        if batch.poll() is None:
            os.kill(choice.choice(pids), signal.SIGKILL)
        batch.finish(None)
        wait_until(lambda: not baseline.new_processes(), "the batch's processes to end")
    muster(*arguments)
    assert sorted(each["line"] for each in records() if each["status"] == 0) == list(lines)
    assert {name: text for name, text in results_in("out").items() if name[0] != "." and name.endswith("stdout")} == {
        f"{line}/stdout": f"{line}\n{numbers}end\n" for line in lines}


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_edit_that_is_taken_back_runs_again_with_what_comes_after_it(muster, is_killed):
    def resume(code):
        jobs = write_jobs(f"--name a --shell {code}", "--after a cp out/a/stdout report")
        return muster.start("batch", "--resume", "--log", "log", "--results", "out", jobs)
    resume("echo first").finish()
    edited = resume("echo second" + "; touch begun; exec sleep 600" * is_killed)
    if is_killed:
        wait_until(Path("begun").exists, "the job to begin")
        edited.kill()
    edited.finish(None)
    resume("echo first").finish()
    assert Path("report").read_text() == Path("out/a/stdout").read_text() == "first\n"


def test_of_two_successes_of_a_line_that_has_moved_the_later_counts(muster):
    for comments, version in enumerate("122"):
        jobs = write_jobs(*["#"] * comments, f"--name a echo a{version}", "--after a echo b")
        result = muster("batch", "--resume", "--log", "log", jobs)
    assert result.stdout == ""


@pytest.mark.parametrize("step", [500, 4096])
def test_a_reader_that_crawls_after_the_time_limit_loses_nothing(muster, step):
    job = muster.start("run", "--timeout", 1, "-n", 1, "sh", "-c", "seq 40000; exec sleep 600", stdout=PIPE, bufsize=0)
    taken = b""
    for _ in range(10):
        time.sleep(0.5)
        taken += job.stdout.read(step)
    assert (taken + job.stdout.readall()).split() == [b"%d" % number for number in range(1, 40001)]
    job.finish(124)


def test_a_pattern_that_names_a_stream_adds_to_its_file(muster):
    Path("all").write_text("earlier\n")
    with open("all", "a") as file:
        muster.run("-n", 1, "--outfile-pattern", "/dev/stdout", "echo", "later", stdout=file)
    assert results_in(".") == {"all": "earlier\nlater\n"}
