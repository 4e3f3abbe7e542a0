"""--fold-output."""
import random
import re
import resource
import signal
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

from harness import only_message
from testhosts import wait_until

RULE = "-" * 15


def block(heading, text):
    return f"{RULE}\n{heading}\n{RULE}\n{text}"


@pytest.mark.sanitize
def test_equal_output_stands_once_under_its_hosts(muster, hosts):
    code = "echo same; [ $(hostname) = n3 ] && printf odd; echo warning >&2"
    result = muster.run("--fold-output", "-H", hosts(4), "sh", "-c", code)
    assert result.stdout == block("n[1-2],n4 (3)", "same\n") + block("n3", "same\nodd\n")
    assert result.stderr == block("n[1-4] (4)", "warning\n")


def test_ranks_are_named_where_a_host_has_several(dvm):
    folded = block("ranks 0,2 on n[1-2] (2)", "0\n") + block("ranks 1,3 on n[1-2] (2)", "1\n")
    command = ["--fold-output", "printenv", "MUSTER_LOCAL_RANK"]
    assert dvm("run", *command).stdout == folded
    assert dvm("logs", "--follow", dvm.detach(*command)).stdout == folded


def test_an_interrupted_job_shows_what_it_had_written(muster):
    job = muster.start("run", "--fold-output", "--merge-stderr-to-stdout", "--output-filename", "out", "-n", 2,
                       "sh", "-c", "echo begun; exec sleep 600")
    wait_until(lambda: len(list(Path().glob("out/*/*/stdout"))) == 2, "both to write")
    job.send_signal(signal.SIGINT)
    assert job.finish(130).stdout.endswith(f" (2)\n{RULE}\nbegun\n")


def test_texts_that_part_anywhere_come_back_whole(muster):
    choose = random.Random(1)
    texts = [""]
    for _ in range(23):
        start = choose.choice(texts)
        start = start[:choose.choice([len(start), choose.randint(0, len(start))])]
        texts.append(start + "".join(choose.choices("ab\n", k=choose.choice([0, 1, 63, 64, 65, 300_000]))))
    ranks_of = {}
    for rank, text in enumerate(texts):
        Path(str(rank)).write_text(text)
        ranks_of.setdefault(text, []).append(rank)
    shown = muster.run("--fold-output", "-H", "localhost:24", "sh", "-c", "cat $MUSTER_RANK").stdout.split(RULE + "\n")
    del ranks_of[""]
    assert shown[2::2] == [text.removesuffix("\n") + "\n" for text in ranks_of]
    assert [int(re.search(r"\d+", heading)[0]) for heading in shown[1::2]] == [ranks[0] for ranks in ranks_of.values()]


def test_long_output_is_kept_once(muster):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100 << 20, 100 << 20))
    text = "".join(f"{number}\n" for number in range(4_000_000))
    Path("text").write_text(text)
    # Eight copies would pass the limit.
    result = muster.run("--fold-output", "-H", "localhost:8", "sh", "-c", "cat text; echo $((MUSTER_RANK / 7))",
                        preexec_fn=limit)
    assert result.stdout.split(RULE + "\n")[1:] == ["ranks 0-6 on localhost (7)\n", text + "0\n",
                                                    "rank 7 on localhost\n", text + "1\n"]


@pytest.mark.parametrize("stream", [1, 2])
@pytest.mark.parametrize("command", [["run", "--fold-output"], ["batch", "--group"]], ids=["folded", "grouped"])
def test_long_output_goes_to_a_file_and_fails_if_that_is_full(muster, command, stream):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    values = [":::", "x"] if "batch" in command else []
    job = muster.start(*command, "-n", 1, "sh", "-c", f"seq 1000000 >&{stream}", *values,
                       preexec_fn=limit, stdout=PIPE, stderr=STDOUT)
    output = job.stdout.read()
    job.finish(125)
    assert b"cannot keep a job's output" in output and b"\n1000\n" in output


@pytest.mark.parametrize("option", ["--tag-output", "--timestamp-output", "--json", "--interactive"])
def test_what_keeps_lines_apart_does_not_go_with_it(muster, option):
    assert "--fold-output does not go with" in only_message(muster.run("--fold-output", option, "true", status=2))
