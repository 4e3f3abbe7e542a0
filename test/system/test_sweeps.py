"""Templates, graphs and result folders of `muster batch`."""
import os
import resource
from pathlib import Path

import pytest

from batches import in_turn, records, results_in, write_jobs
from harness import messages, only_message, sorted_lines, until_exists

AWKWARD = ["a  b", "$(touch ran)", "`touch ran`", "';touch ran;'", '";touch ran;"', "*", "\\", "-n", ":", "{}",
           "a\nb", ""]


# ---- Templates


@pytest.mark.sanitize
@pytest.mark.parametrize("words, lines", [
    ("echo ::: a b ::: 1 2", ["a 1", "a 2", "b 1", "b 2"]),
    ("echo {2}-{1} {#} ::: a b ::: 1", ["1-a 1", "1-b 2"]),
    ("echo {.} {/} {//} {/.} ::: d/e.tar.gz d.x/e f", ["d/e.tar e.tar.gz d e.tar", "d.x/e e d.x e", "f f . f"]),
    ("echo {print} {1/} ::: d/e", ["{print} e"]),
    ("-n 2 echo ::: a", ["a", "a"]),
    ("-- -n {} echo {}x ::: 1 2", ["1x", "2x", "2x"]),
    ("echo {//} ::: d/ d/e/ /", [".", "d", "/"]),
    ("--shell echo 7 8 | awk '{print ${}}' ::: 2", ["8"]),
    ('--shell echo "${}" ${} ::: 5', ["$5 $5"]),
    ("echo :::", []),
])
def test_a_template_makes_a_job_of_each_combination(muster, words, lines):
    assert muster("batch", "-H", "localhost:2", "-j1", *words.split()).stdout.splitlines() == lines


def test_values_come_from_files_and_standard_input(muster):
    Path("values").write_bytes(b"\xef\xbb\xbfa b\r\n\r\n#c\r\n")
    assert in_turn(muster, "printf", "<%s>", "::::", "values", "-", input="1").stdout == "<a b><1><#c><1>"


@pytest.mark.parametrize("command", [("printf", "<%s>"), ("--shell", "printf '<%s>' {} | cat"),
                                     ("--shell", "printf '<%s>' '{}'"), ("--shell", 'printf %s "<{}>"'),
                                     ("--shell", 'printf "<%s>" "$(printf %s {})"'),
                                     ("--shell", "# it's\nf() { printf '<%s>' {}; }; set -- x; f y"),
                                     ("--shell", "value={}; head -c -1 <<END\n<$value>\nEND")])
def test_a_value_stays_one_word_of_text(muster, command):
    assert in_turn(muster, *command, ":::", *AWKWARD).stdout == "".join(f"<{value}>" for value in AWKWARD)
    assert not Path("ran").exists()


@pytest.mark.parametrize("words, cause", [("::: a", "no program"), ("echo {3} ::: a", "{3} stands for no list"),
                                          ("echo ::: a :::+ b", "lacks"), ("echo {%} ::: a", "lacks"),
                                          ("echo :::: absent", "absent"),
                                          ("--shell true && ::: whoami", "put {} where"),
                                          ("--shell true; A=$(echo a b) B='c d' ::: whoami", "put {} where"),
                                          ("--shell > out 2>&1 ::: whoami", "put {} where"),
                                          ("--shell echo # note ::: a", "put {} where"),
                                          ("--shell cat <<END {} ::: a", "cannot be quoted")])
def test_a_bad_template_is_refused(muster, words, cause):
    assert cause in muster("batch", *words.split(), status=2).stderr


def test_ten_million_jobs_start_in_little_memory(muster):
    tens = [word for _ in range(7) for word in (":::", *range(10))]
    result = in_turn(muster, "--halt", 1, "sh", "-c", "echo $*; exit $7", "sh", *tens, status=1,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (128 << 20, 128 << 20)))
    assert result.stdout == "0 0 0 0 0 0 0\n0 0 0 0 0 0 1\n"


def test_a_dry_run_prints_a_batch_file_that_does_the_same(muster):
    template = ["printf", "<%s>", ":::", "a  b", "it's", "$HOME"]
    Path("jobs").write_text(muster("batch", "--dry-run", "--log", "log", *template).stdout)
    assert not Path("log").exists()
    assert in_turn(muster, "jobs").stdout == "<a  b><it's><$HOME>"


# ---- Options


def test_a_shell_s_operator_gets_a_warning_or_a_shell(muster):
    jobs = write_jobs("echo '>' fine", "echo hi > out && false", "echo | again")
    result = in_turn(muster, jobs)
    assert result.stdout == "> fine\nhi > out && false\n| again\n"
    assert "jobs:2: " in only_message(result) and "--shell" in result.stderr
    muster("batch", "--shell", write_jobs("echo hi > out && false"), status=1)
    muster("batch", write_jobs("--shell 'echo quoted >> out'"))
    assert Path("out").read_text() == "hi\nquoted\n"


def test_a_line_s_own_size_beats_that_for_all(muster):
    job = "sh -c 'echo $MUSTER_BATCH_LINE $MUSTER_SIZE'"
    jobs = write_jobs("", job, f"-n 1 {job}")
    assert sorted_lines(muster("batch", "-H", "localhost:2", "-n", 2, jobs)) == ["2 2", "2 2", "3 1"]


def test_no_more_jobs_run_than_are_allowed(muster):
    Path("running").mkdir()
    job = f"mkdir running/{{}}; ls running | wc -l; {until_exists('go')}; rmdir running/{{}}"
    batch = muster.start("batch", "-H", "localhost:8", "-j", 2, "--shell", job, ":::", *range(6))
    batch.wait_for("\n", count=2)
    Path("go").touch()
    assert max(map(int, batch.finish().stdout.split())) == 2


@pytest.mark.parametrize("halt", ["2", "soon,fail=2"])
def test_a_batch_halts_after_so_many_failures(muster, halt):
    result = in_turn(muster, "--halt", halt, "--shell", "echo {}; exit {}", ":::", 3, 0, 4, 0, status=1)
    assert result.stdout == "3\n0\n4\n" and "--halt" in result.stderr and "muster: line 3 (4): " in result.stderr


def test_grouped_output_comes_in_one_piece(muster):
    job = f"echo {{}}; touch {{}}; {until_exists('a')}; {until_exists('b')}; yes {{}} | head -n 400000"
    output = muster("batch", "-H", "localhost:2", "--group", "--shell", job, ":::", "a", "b").stdout
    assert sorted([output[:800002], output[800002:]]) == ["a\n" * 400001, "b\n" * 400001]


# ---- Results


@pytest.mark.sanitize
def test_each_job_has_a_folder_that_the_log_names(muster, hosts):
    jobs = write_jobs("--name first -N 1 sh -c 'echo out; echo error >&2'", "-H n2 true")
    assert muster("batch", "-H", hosts(2, slots=1), "--results", "out", "--log", "log", jobs).stdout == ""
    assert results_in("out") == {"first/stdout": "out\nout\n", "first/stderr": "error\nerror\n",
                                 "2/stdout": "", "2/stderr": ""}
    first, second = sorted(records(), key=lambda record: record["line"])
    assert [(each["output"], each["hosts"]) for each in (first, second)] == [
        ("out/first", ["n1", "n2"]), ("out/2", ["n2"])]
    assert first["job"] != second["job"] and first["peak_bytes"] > 0


def test_any_name_gives_a_folder_of_its_own_inside_the_results(muster):
    names = ["..", "../up", "a/b", "a%2Fb", "-x", "9", "x" * 300, "x" * 301]
    jobs = write_jobs(*(f"--name={name} echo {name}" for name in names), "echo plain")
    muster("batch", "--results", "out", "--log", "log", jobs)
    assert {Path(each["output"]).parent for each in records()} == {Path("out")}
    assert sorted(Path(each["output"], "stdout").read_text().strip() for each in records()) == sorted([*names, "plain"])
    assert not {"up", "stdout"} & set(os.listdir())


# ---- Graphs


@pytest.mark.sanitize
def test_a_failure_skips_what_comes_after_it_until_the_batch_is_resumed(muster):
    jobs = write_jobs("--after b,c echo d", "--name b --after a cat b", "--name c --after a echo c", "--name a echo a")
    arguments = ["batch", "-H", "localhost:4", "--log", "log", "--resume", jobs]
    result = muster(*arguments, status=1)
    assert result.stdout == "a\nc\n"
    assert "muster: jobs:2: what comes after it is skipped: line 1" in messages(result)
    Path("b").write_text("b\n")
    assert muster(*arguments).stdout == "b\nd\n"


def test_what_comes_after_a_changed_job_runs_again_even_after_a_halt(muster):
    def resume(word, **options):
        jobs = write_jobs(f"--name a echo {word}", f"test -e {word}", "--after a cp out/a/stdout copy")
        in_turn(muster, "--log", "log", "--resume", "--results", "out", "--halt", 1, jobs, **options)
        return Path("copy").read_text()
    Path("old").touch()
    assert resume("old") == resume("new", status=1) == "old\n"
    Path("new").touch()
    assert resume("new") == "new\n"


def test_a_job_that_fails_when_it_runs_again_has_not_succeeded(muster):
    def resume(word, **options):
        jobs = write_jobs(f"--name a echo {word}", *["--after a --shell test ! -e bad$MUSTER_BATCH_LINE"] * 2)
        return in_turn(muster, "--log", "log", "--resume", jobs, **options).stderr
    resume("old")
    Path("bad3").touch()
    resume("new", status=1)
    assert "2 had succeeded before, 1 failed (line 3)" in resume("new", status=1)


def test_a_job_s_folder_follows_its_line_through_every_change(muster):
    for word in ("old", "new", "old", "last"):
        jobs = write_jobs(f"--name a echo {word}", "--after a cat out/a/stdout")
        muster("batch", "--log", "log", "--resume", "--results", "out", jobs)
        assert {file.parent.name: file.read_text() for file in Path("out").glob("*/stdout")} == {
            "a": f"{word}\n", "2": f"{word}\n"}


@pytest.mark.parametrize("lines, cause", [
    (["echo a : --shell echo b"], "jobs:2: --shell comes too late"),
    (["--after b true"], "jobs:2: --after: no job has the name 'b'"),
    (["--name a true", "--name a true"], "jobs:3: jobs:2 has the name 'a' too"),
    (["--name a --after b true", "--name b --after a true"], "jobs:2: it comes after itself, by way of 'b', 'a'"),
])
def test_a_bad_line_or_graph_is_refused_before_anything_runs(muster, lines, cause):
    assert cause in only_message(muster("batch", write_jobs("touch ran", *lines), status=2))
    assert not Path("ran").exists()


def test_the_habits_of_gnu_parallel_get_a_hint(muster):
    assert "'--resume' is taken as a value" in muster("batch", "true", ":::", "a", "--resume").stderr
    assert ":::: -" in muster("batch", "gzip", input="a\n", status=2).stderr
    assert "--log FILE" in muster("batch", "--joblog", "log", "true", ":::", "a", status=2).stderr
    assert "its output is in out/1" in muster("batch", "--results", "out", "false", ":::", "a", status=1).stderr


def test_each_job_whose_program_is_missing_says_so(muster):
    result = muster("batch", "-H", "localhost:8", "{}", ":::", *["no-such-program"] * 50, status=1)
    assert result.stderr.count("'no-such-program' was not found") == 50
