"""A job's output and input: whole lines, exact bytes, decoration, and readers that stall or leave."""
import base64
import collections
import contextlib
import fcntl
import json
import os
import random
import re
import select
import signal
import socket
import termios
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

import harness
from testhosts import wait_until

# Each write ends in the middle of a line.
TORN_LINES = """
import os
text = (os.environ["MUSTER_RANK"] * 99 + "\\n").encode() * 2000
for start in range(0, len(text), 777):
    for stream in 1, 2:
        os.write(stream, text[start:start + 777])
"""


@pytest.fixture(params=["private", "standing"])
def head(request, hosts):
    """The options for two hosts of two slots, since output takes another way from standing daemons."""
    if request.param == "private":
        return ["-H", hosts(2, slots=2)]
    return ["--dvm", request.getfixturevalue("dvm").name]


def wait_until_full(pipe):
    def waiting():
        return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, b"\0" * 4), "little")
    wait_until(lambda: waiting() >= 32768, "the pipe to fill")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.mark.sanitize
def test_lines_never_mix_even_where_both_streams_share_a_pipe(muster, head):
    job = muster.start("run", *head, "/usr/bin/python3", "-SIc", TORN_LINES, stdout=PIPE, stderr=STDOUT)
    counts = collections.Counter(job.stdout.read().decode().splitlines())
    job.finish()
    assert counts == {str(rank) * 99: 4000 for rank in range(4)}


def test_binary_data_passes_exactly_both_ways(muster, head):
    data = random.Random(1).randbytes(6_000_000)
    assert muster.run(*head, "-n", 1, "cat", input=data, text=False).stdout == data


@pytest.mark.sanitize
@pytest.mark.threads
@pytest.mark.parametrize("way", ["pipe", "tags", "file"])
def test_large_blocks_from_other_hosts_stay_whole_and_in_order(muster, hosts, tmp_path, way):
    """Such blocks pass through the head unseen, but only on their way to a pipe."""
    expected = [[f"{rank} {line:78}" for line in range(100_000)] for rank in range(2)]
    for rank, lines in enumerate(expected):
        (tmp_path / str(rank)).write_text("\n".join(lines) + "\n")
    job = ["-H", hosts(2), "sh", "-c", f"cat {tmp_path}/$MUSTER_RANK" + (" >&2" if way == "file" else "")]
    if way == "file":
        with open(tmp_path / "errors", "a") as errors:
            muster.run(*job, stderr=errors)
        text = (tmp_path / "errors").read_text()
    else:
        text = muster.run(*["-l"] * (way == "tags"), *job).stdout
    lines = text.splitlines()
    assert len(lines) == 200_000
    for rank in range(2):
        tag = f"[{rank}] " if way == "tags" else ""
        assert [line[len(tag):] for line in lines if line.startswith(f"{tag}{rank} ")] == expected[rank]


@pytest.mark.parametrize("host", ["localhost", "n1"])
def test_output_copes_with_a_descriptor_that_does_not_block(muster, host):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    job = muster.start("run", "-H", host, "head", "-c", 3_000_000, "/dev/zero", stdout=writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        wait_until_full(pipe)
        assert len(pipe.read()) == 3_000_000
    job.finish()


def test_a_reader_that_stalls_inside_splice_does_not_hold_up_the_head(muster, hosts, tmp_path):
    """Such a reader keeps the pipe locked, even against a write that is not to block."""
    script = ("echo first; read go; yes | dd bs=64K count=1 iflag=fullblock status=none;"
              "touch written; read go; touch fed")
    job = muster.start("run", "-H", hosts(1), "--wdir", tmp_path, "sh", "-c", script, stdin=PIPE, stdout=PIPE)
    assert select.select([job.stdout], [], [], harness.DEADLINE)[0]
    full, unread = socket.socketpair()
    with contextlib.suppress(BlockingIOError):
        while True:
            full.send(bytes(4096), socket.MSG_DONTWAIT)
    with full, ThreadPoolExecutor() as reader, unread:
        reader.submit(os.splice, job.stdout.fileno(), full.fileno(), 1)
        for sign in "written", "fed":
            os.write(job.stdin.fileno(), b"\n")
            wait_until((tmp_path / sign).exists, sign)
    assert job.stdout.read().count(b"y\n") == 32768
    job.finish()


def test_shared_descriptors_are_never_made_non_blocking(muster):
    (source, feed), (drain, sink) = os.pipe(), os.pipe()
    job = muster.start("run", "-n", 1, "cat", stdin=source, stdout=sink)
    os.write(feed, b"line\n")
    assert os.read(drain, 100) == b"line\n"
    assert os.get_blocking(source) and os.get_blocking(sink)
    os.close(feed)
    job.finish()
    for descriptor in source, drain, sink:
        os.close(descriptor)


def test_a_message_follows_the_output_on_a_line_of_its_own(muster, head):
    job = [*head, "-n", 1, "sh", "-c", "seq 50000; printf unfinished; exit 3"]
    assert muster.run(*job, status=3).stdout.endswith("\n50000\nunfinished")
    assert "\n50000\nunfinished\nmuster: " in muster.run(*job, stderr=STDOUT, status=3).stdout


def test_an_unfinished_line_of_a_lone_rank_is_shown(muster):
    job = muster.start("run", "-n", 1, "--tag-output", "sh", "-c", "printf 'name? '; read name; echo $name", stdin=PIPE)
    job.wait_for("name? ")
    assert job.finish(input="Muster\n").stdout == "[1,0]<stdout>: name? Muster\n"


def test_tags_start_every_line(muster, head):
    result = muster.run(*head, "-n", 3, "--tag-output", "sh", "-c", r"printf 'a\r\nb\rc'; echo oops >&2", text=False)
    for rank in range(3):
        tag = b"[1,%d]<stdout>: " % rank
        assert tag + b"a\r\n" in result.stdout and tag + b"b\r" in result.stdout
        assert tag + b"c" in result.stdout.splitlines()
    assert sorted(result.stderr.splitlines()) == [b"[1,%d]<stderr>: oops" % rank for rank in range(3)]


def test_timestamps_and_merged_streams(muster):
    options = ["--timestamp-output", "--merge-stderr-to-stdout", "-l"]
    result = muster.run("-n", 1, *options, "sh", "-c", "echo a; echo b >&2")
    stamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
    assert re.fullmatch(rf"{stamp} \[0\] a\n{stamp} \[0\] b\n", result.stdout)
    assert result.stderr == ""


def test_each_rank_gets_its_own_files(muster):
    script = "echo out $MUSTER_RANK; echo error >&2; echo again"
    assert muster.run("-n", 70, "--output-filename", "logs/a:nocopy", "sh", "-c", script).stdout == ""
    for rank in range(70):
        assert Path(f"logs/a/1/rank.{rank:02}/stdout").read_text() == f"out {rank}\nagain\n"
        assert Path(f"logs/a/1/rank.{rank:02}/stderr").read_text() == "error\n"
    for word in "first", "second":
        assert muster.run("-n", 1, "--output-filename", "logs/b:nojobid", "echo", word).stdout == word + "\n"
        assert Path("logs/b/rank.0/stdout").read_text() == word + "\n"


def test_json_events_carry_the_output(muster, head):
    script = r"""[ $MUSTER_RANK = 2 ] || exec sleep 600; echo '"é"'; printf '\377\n' >&2; exit 4"""
    result = muster.run(*head, "--json", "sh", "-c", script, status=4)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert [event["event"] for event in events] == ["accepted", "started", "output", "output", "finished"]
    assert (events[1]["size"], events[1]["hosts"]) == (4, ["n1", "n2"])
    output = {event["stream"]: event for event in events[2:4]}
    assert (output["stdout"]["rank"], output["stdout"]["host"], output["stdout"]["text"]) == (2, "n2", '"é"\n')
    assert base64.b64decode(output["stderr"]["base64"]) == b"\xff\n"
    assert events[-1]["status"] == 4 and "rank 2" in str(events[-1]["error"])


def test_events_in_a_file_leave_the_output_alone(muster):
    assert muster.run("-n", 1, "--events", "events", "echo", "plain").stdout == "plain\n"
    events = [json.loads(line) for line in Path("events").read_text().splitlines()]
    assert [event["event"] for event in events] == ["accepted", "started", "finished"]
    assert (events[-1]["job"], events[-1]["status"], events[-1]["error"]) == (1, 0, None)


@pytest.mark.parametrize("choice, readers", [([], {0}), (["--stdin", 3], {3}), (["--stdin", "all"], {0, 1, 2, 3}),
                                             (["--stdin", "none"], set())])
def test_input_goes_to_the_chosen_ranks(muster, hosts, choice, readers):
    Path("input").write_bytes(b"x" * 3_000_000)
    with open("input") as file:
        result = muster.run("-H", hosts(2, slots=2), *choice, "sh", "-c", "echo $MUSTER_RANK $(wc -c)", stdin=file)
    assert sorted(result.stdout.splitlines()) == [f"{rank} {3_000_000 * (rank in readers)}" for rank in range(4)]


def test_200_megabytes_reach_a_remote_reader_that_starts_late(muster, hosts):
    os.mkfifo("go")
    text = "yes 0123456789abcdefghijklmnopqrstuvwxyz | head -c 200000000"
    source = harness.Started(["sh", "-c", text], stdout=PIPE)
    job = muster.start("run", "-H", hosts(1), "sh", "-c", "read word < go; cksum", stdin=source.stdout)
    with open("go", "w") as go:
        wait_until_full(source.stdout)
        go.write("now\n")
    assert job.finish().stdout == harness.run("sh", "-c", f"{text} | cksum").stdout
    source.finish()


def test_a_job_ends_although_its_input_does_not(muster):
    with open("/dev/zero") as endless:
        assert muster.run("-n", 2, "head", "-c", 3, stdin=endless).stdout == "\0\0\0"
    job = muster.start("run", "-n", 1, "true", stdin=PIPE)
    assert job.wait(harness.DEADLINE) == 0
    job.stdin.close()


def test_a_reader_that_leaves_ends_the_job_with_141(muster, head):
    job = muster.start("run", *head, "yes", stdout=PIPE)
    assert job.stdout.readline() == b"y\n"
    job.stdout.close()
    assert job.wait(harness.DEADLINE) == 141
    assert job.output("stderr") == "muster: standard output was closed by its reader\n"


@pytest.mark.parametrize("program", [["echo", "little"], ["yes"]])
def test_a_full_disk_is_an_error(muster, head, program):
    with open("/dev/full", "w") as full:
        result = muster.run(*head, *program, stdout=full, status=125)
    assert result.stderr.count("No space left on device") == 1


def test_a_stalled_reader_holds_up_neither_memory_nor_an_interrupt(muster, head, baseline):
    job = muster.start("run", *head, "yes", stdout=PIPE)
    wait_until_full(job.stdout)

    def ranks_are_blocked():
        return [process.state for process in baseline.new_processes() if process.argv == ("yes",)] == ["S"] * 4
    wait_until(ranks_are_blocked, "the ranks to block")
    assert all(peak_megabytes(process.pid) < 32 for process in baseline.new_processes())
    job.send_signal(signal.SIGTERM)
    assert job.wait(harness.DEADLINE) == 143
    assert job.output("stderr") == "muster: ended by SIGTERM\n"
    job.stdout.close()


def test_a_stalled_reader_does_not_outlast_the_time_limit(muster):
    job = muster.start("run", "-n", 2, "--timeout", "0.3", "yes", stdout=PIPE, stderr=STDOUT)
    assert job.wait(harness.DEADLINE) == 124
    job.stdout.close()
