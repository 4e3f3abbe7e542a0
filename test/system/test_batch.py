"""`muster batch`."""
import signal
from pathlib import Path

import pytest

from batches import records, write_jobs
from harness import agent, only_message, until_exists
from standing import Dvm
from testhosts import wait_until


@pytest.mark.sanitize
def test_lines_are_quoted_as_in_a_shell_but_not_run_through_one(muster, hosts):
    jobs = write_jobs("# a comment", "", "echo 'a  b' \"c'd\" $HOME * ; e\\ f  # another", "-n 3 -l echo three",
                      "-H n2 -x A=own --mca coll basic sh -c 'echo $(hostname) $A $OMPI_MCA_coll'",
                      "sh -c 'echo $A $MUSTER_SIZE' : true")
    result = muster("batch", "-H", hosts(2, slots=2), "-x", "A=common", jobs)
    assert sorted(result.stdout.splitlines()) == ["[0] three", "[1] three", "[2] three", "a  b c'd $HOME * ; e f",
                                                  "common 2", "n2 own basic"]
    assert result.stderr == ""


def test_many_jobs_from_standard_input_are_spread_over_a_dvm(dvm):
    lines = "".join(f"sh -c 'read host < /proc/sys/kernel/hostname; echo {index} $host'\n" for index in range(300))
    ran = dict(line.split() for line in dvm("batch", "-", input=lines).stdout.splitlines())
    assert sorted(map(int, ran)) == list(range(300)) and set(ran.values()) == {"n1", "n2"}


def test_a_batch_starts_on_a_dvm_that_is_busy(muster):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", "localhost:2")
    holder = dvm.detach("-n", 1, "sleep", 600)
    batch = dvm.start("batch", write_jobs("-n 2 echo large", "echo small"))
    batch.wait_for("small")
    dvm("kill", holder)
    assert batch.finish().stdout == "small\nlarge\nlarge\n"
    dvm("stop")


def test_jobs_fill_the_slots_and_no_more(muster):
    wait = f"mkdir running/$$; ls running | wc -l; {until_exists('go')}; rmdir running/$$"
    Path("running").mkdir()
    batch = muster.start("batch", "-H", "localhost:3", write_jobs(*[f"sh -c '{wait}'"] * 9))
    batch.wait_for("\n", count=3)
    Path("go").touch()
    assert max(map(int, batch.finish().stdout.split())) == 3


def test_a_batch_without_hosts_uses_those_of_its_lines(muster, hosts):
    result = muster("batch", write_jobs(*[f"-H {name} hostname" for name in hosts.names(2)]))
    assert sorted(result.stdout.split()) == ["n1", "n2"]


def test_an_empty_batch_succeeds(muster):
    assert muster("batch", write_jobs("# nothing")).stdout == ""


@pytest.mark.parametrize("line, cause", [("echo 'open", "quote"), ("-n 0 true", "'0'"), ("-n 2", "no program"),
                                         ("--detach true", "not an option of a line in a file"),
                                         ("--mca grpcomm rnig true", "ring"), ("-n 3 true", "--oversubscribe")])
def test_a_bad_line_is_reported_before_anything_runs(muster, line, cause):
    result = muster("batch", "-H", "localhost:2", write_jobs("touch ran", "", line), status=2)
    assert result.stderr.startswith("muster: jobs:3: ") and cause in result.stderr
    assert not Path("ran").exists()


def test_failures_are_retried_logged_and_summed_up(muster):
    jobs = write_jobs("true", "sh -c 'exit 4'", "sh -c '[ -e once ] || { touch once; exit 5; }'", "no-such-program")
    result = muster("batch", "--retries", 1, "--log", "log", jobs, status=1)
    assert result.stderr.endswith("2 succeeded, 2 failed (lines 2,4)\n") and "muster: jobs:2: " in result.stderr
    assert sorted((each["line"], each["attempt"], each["status"]) for each in records()) == [
        (1, 1, 0), (2, 1, 4), (2, 2, 4), (3, 1, 5), (3, 2, 0), (4, 1, 127), (4, 2, 127)]
    assert {each["version"] for each in records()} == {1}


def test_resume_skips_what_has_succeeded_even_if_lines_moved_or_the_log_was_cut(muster):
    lines = ["echo a", "echo a", "echo b", "cat missing", "echo c"]
    muster("batch", "-H", "localhost:1", "--log", "log", "--resume", write_jobs(*lines), status=1)
    Path("log").write_text(Path("log").read_text()[:-10])
    Path("missing").write_text("found\n")
    result = muster("batch", "--log", "log", "--resume", write_jobs("echo new", *lines, "echo a"))
    assert sorted(result.stdout.split()) == ["a", "c", "found", "new"] and "3 had succeeded before" in result.stderr
    assert len(records()) == 8
    assert muster("batch", "--log", "log", "--resume", "jobs").stdout == ""


@pytest.mark.parametrize("text, cause", [("notes\n", "log:1: this is no record"), ("notes", "no record"),
                                         ('{"version": 2}\n', "version 2")])
def test_a_log_that_is_not_understood_is_left_alone(muster, text, cause):
    Path("log").write_text(text)
    assert cause in muster("batch", "--log", "log", "--resume", write_jobs("true"), status=2).stderr
    assert Path("log").read_text() == text


def test_a_batchs_log_never_overwrites_its_jobs(muster):
    Path("jobs").write_text("true\n")
    assert "would overwrite" in only_message(muster("batch", "--log", "./jobs", "jobs", status=2))
    assert Path("jobs").read_text() == "true\n"


def test_a_log_that_cannot_be_written_ends_the_batch(muster):
    assert "No space left" in muster("batch", "--log", "/dev/full", write_jobs(*["true"] * 50), status=125).stderr


def test_an_interrupted_batch_says_how_far_it_came(muster):
    batch = muster.start("batch", "-H", "localhost:2", "--log", "log", write_jobs("true", *["sleep 600"] * 30))
    wait_until(lambda: Path("log").exists() and Path("log").read_text(), "the first job")
    assert "another batch" in muster("batch", "--log", "log", "jobs", status=2).stderr
    batch.send_signal(signal.SIGTERM)
    assert "1 succeeded, 30 did not finish" in batch.finish(143).stderr


def test_a_batch_holds_its_log_while_it_waits_for_its_hosts(muster, hosts):
    slow = agent(f"touch asked; {until_exists('go')}")
    first = muster.start("batch", "-H", hosts(1), *slow, "--log", "log", "--resume", write_jobs("true"))
    wait_until(Path("asked").exists, "the first batch's login")
    assert "another batch" in muster("batch", "--log", "log", "--resume", "jobs", status=2).stderr
    Path("go").touch()
    first.finish()
    assert len(Path("log").read_text().splitlines()) == 1 and not Path("log.1").exists()


def test_batches_may_share_a_device_as_their_log(muster):
    first = muster.start("batch", "--log", "/dev/null", "--shell", write_jobs(f"echo up; {until_exists('go')}"))
    first.wait_for("up")
    muster("batch", "--log", "/dev/null", "touch", ":::", "go")
    first.finish()


def test_resume_tells_lines_apart_that_are_not_utf_8(muster):
    Path("jobs").write_bytes(b"echo \xe9\n")
    muster("batch", "--log", "log", "jobs")
    Path("jobs").write_bytes(b"echo \xe8\necho \xe9\n")
    assert muster("batch", "--log", "log", "--resume", "jobs", text=False).stdout == b"\xe8\n"
