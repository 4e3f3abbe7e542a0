"""`muster run`: bad input, exit statuses, and what a rank starts with."""
import json
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

import harness
from harness import messages, only_message, sorted_lines


@pytest.mark.parametrize("words, status, expected", [
    ([], 2, "no command"),
    (["rnu", "true"], 2, "did you mean 'run'"),
    (["run"], 2, "no program"),
    (["run", "true", ":", ":", "true"], 2, "between two programs"),
    (["run", "--tag-outptu", "true"], 2, "did you mean '--tag-output'"),
    (["run", "--tag", "true"], 2, "unknown option '--tag'"),
    (["run", "--oversub", "true"], 2, "did you mean '--oversubscribe'?"),
    (["run", "-np4", "true"], 2, "write '-np 4'"),
    (["run", "\u2013n", "2", "true"], 2, "typographic dash"),
    (["run", "-n", "2", "A=1", "true"], 2, "put -x before it"),
    (["run", "--ntasks-per-node=2", "true"], 2, "use -N"),
    (["run", "--mca", "rmaps_base_oversubscribe", "1", "--nooversubscribe", "-H", "localhost:1", "-n", "2", "true"], 2,
     "--oversubscribe"),
    (["batch", "--name", "a", "-"], 2, "put it on the lines"),
    (["start", "--port", "7000"], 2, "needs --key-file"),
    (["run", "--launcher", "fork", "true"], 2, "runs here, without ssh"),
    (["run", "--output-filename", "/etc/passwd/logs", "echo"], 2, "'/etc/passwd/logs': Not a directory"),
    (["run", "--xterm", "0", "true"], 2, "Muster lacks the option '--xterm'"),
    (["run", "--retries", "1", "true"], 2, "not an option of `muster run`"),
    (["run", "-n"], 2, "-n: it needs N"),
    (["run", "--mca", "btl", "-n", "2", "true"], 2, "--mca: it needs"),
    (["run", "-n", "0", "true"], 2, "-n: '0' is not a whole number"),
    (["run", "-np", "2x", "true"], 2, "-np: '2x'"),
    (["run", "-n", "99999999999", "true"], 2, "is not a whole number"),
    (["run", "--oversubscribe=yes", "true"], 2, "takes no value"),
    (["run", "-x", "=1", "true"], 2, "names no variable"),
    (["run", "--timeout", "soon", "true"], 2, "--timeout: "),
    (["run", "--stdin", "first", "true"], 2, "not a rank"),
    (["run", "-n", "2", "--stdin", "2", "true"], 2, "--stdin names rank 2"),
    (["run", "--topology", "core:2", "true"], 2, "needs --dry-run"),
    (["run", "--events", "no/such/file", "true"], 2, "no/such/file"),
    (["run", "--hostfile", "absent", "true"], 2, "absent"),
    (["run", "--mca", "grpcomm", "rnig", "true"], 2, "ring"),
    (["run", "-n", "3", "-H", "localhost:2", "true"], 2, "--oversubscribe"),
    (["run", "-n", "2", "--wdir", "/no/such/folder", "true"], 2, "/no/such/folder"),
    (["run", "-n", "2", "no-such-program"], 127, "no-such-program"),
    (["run", "-n", "2", "/etc/passwd"], 126, "/etc/passwd"),
    (["run", "-H", "nowhere", "true"], 125, "nowhere"),
    (["ps", "1", "2"], 2, "one word too many"),
    (["stop", "two"], 2, "did you mean '--dvm two'?"),
    (["kill", "-9", "1"], 2, "`muster signal"),
    (["signal", "1", "HELLO"], 2, "not a signal"),
    (["kill", "first"], 2, "not the number of a job"),
])
def test_bad_input_gets_one_message_and_its_status(muster, words, status, expected):
    result = muster(*words, status=status)
    assert expected in result.stderr
    assert len(messages(result)) == 1
    assert result.stdout == ""


def test_keep_going_reports_each_failure_once(muster):
    script = 'case $MUSTER_RANK in 0|1) exit 5;; esac; read line; echo survived'
    job = muster.start("run", "-n", 3, "--keep-going", "--stdin", 2, "sh", "-c", script, stdin=PIPE)
    job.wait_for("muster: ", count=2, stream="stderr")
    result = job.finish(5, input="go\n")
    assert result.stdout == "survived\n"
    assert len(messages(result)) == 2


@pytest.mark.parametrize("options, env", [(["--timeout", "0.1"], {}), ([], {"MPIEXEC_TIMEOUT": "100ms"})])
def test_a_time_limit_gives_124(muster, options, env):
    assert "timed out after 0.1 s" in only_message(muster.run("-n", 2, *options, "sleep", 600, env=env, status=124))


@pytest.mark.sanitize
def test_ranks_know_who_they_are(muster, hosts):
    names = ("MUSTER_RANK OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK MUSTER_SIZE OMPI_COMM_WORLD_SIZE PMI_SIZE "
             "MUSTER_LOCAL_RANK OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK MPI_LOCALRANKID "
             "MUSTER_LOCAL_SIZE OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS MUSTER_JOB").split()
    result = muster.run("-H", hosts(2, slots=2), "sh", "-c", "echo " + " ".join(f"${name}" for name in names))
    assert sorted_lines(result) == [" ".join(map(str, [rank] * 4 + [4] * 3 + [rank % 2] * 4 + [2] * 3 + [1]))
                                    for rank in range(4)]


def test_remote_ranks_get_the_environment_but_keep_their_host_s_own(muster, hosts):
    script = 'echo "$PLAIN|$DISPLAY|$CUDA_VISIBLE_DEVICES|$TMPDIR|$PWD"'
    env = {"PLAIN": "a b", "DISPLAY": ":7", "CUDA_VISIBLE_DEVICES": "3"}
    result = muster.run("-H", hosts(1), "-x", "CUDA_VISIBLE_DEVICES", "sh", "-c", script, env=env)
    assert result.stdout == f"a b||3|{hosts.tmpdir('n1')}|{Path.cwd()}\n"


def test_env_none_sends_only_what_is_named(muster, hosts):
    env = {"KEPT": "1", "LOST": "2", "MY_A": "3", "MY_B": "4"}
    result = muster.run("-H", hosts(1), "--env-none", "-x", "KEPT", "-x", "MY_*", "-x", "NEW=a=b", "-x", "UNSET",
                        "/bin/sh", "-c", 'echo "$KEPT|$LOST|$MY_A$MY_B|$NEW"', env=env)
    assert result.stdout == "1||34|a=b\n"
    assert "UNSET" in result.stderr


def test_arguments_and_values_travel_as_bytes(muster, hosts):
    odd = b"a 'b\" $(touch made) \\ \n\xff*"
    result = muster.run("-H", hosts(1), "-x", b"ODD=" + odd, "sh", "-c", 'printf "%s|" "$ODD" "$@"', "sh", odd, "",
                        "-n", text=False)
    assert result.stdout == odd + b"|" + odd + b"||-n|"
    assert not Path("made").exists()


def test_each_program_has_its_own_options(muster):
    Path("inner").mkdir()
    show = ["sh", "-c", 'echo $MUSTER_RANK/$MUSTER_SIZE $WHO $ALL $(basename "$(pwd)")']
    result = muster.run("-genv", "ALL", "all", "-n", 1, "-x", "WHO=a", *show, ":",
                        "-n", 2, "-x", "WHO=b", "--wdir", "inner", *show)
    assert sorted_lines(result) == [f"0/3 a all {Path.cwd().name}", "1/3 b all inner", "2/3 b all inner"]


def test_a_missing_directory_starts_no_rank_on_its_host(muster):
    result = muster.run("-n", 1, "touch", "started", ":", "-n", 1, "--wdir", "/nowhere", "true", status=2)
    assert "cannot enter directory '/nowhere'" in only_message(result) and not Path("started").exists()


def test_a_directory_that_all_hosts_lack_is_a_usage_error(muster, hosts):
    result = muster.run("-H", hosts(3), "--wdir", "/nowhere", "true", status=2)
    assert "cannot enter directory '/nowhere'" in only_message(result)


def test_a_missing_directory_is_no_usage_error_once_ranks_have_started_elsewhere(muster, hosts):
    only_here = hosts.tmpdir("head")
    result = muster.run("-H", f"head,{hosts(1)}", "--wdir", only_here, "sleep", 600, status=125)
    assert f"host n1: cannot enter directory '{only_here}'" in only_message(result)


def test_the_working_directory_is_searched_after_path(muster):
    for name in ("mine", "echo"):
        harness.script(name, "echo from here")
    assert muster.run("-n", 1, "mine").stdout == "from here\n"
    assert muster.run("-n", 1, "echo", "from PATH").stdout == "from PATH\n"


def test_each_program_and_each_job_has_a_search_of_its_own(muster):
    """Ranks first try the file that an earlier rank has found."""
    def install(folder):
        Path(folder).mkdir()
        harness.script(f"{folder}/which", f"echo {folder}")

    def found(*programs):
        path = f"{Path.cwd()}/first:{Path.cwd()}/second:/usr/bin:/bin"
        return sorted_lines(muster.run("--dvm", "d", *programs, env={"PATH": path}))

    install("second")
    install("other")
    muster("start", "--dvm", "d", "-H", "localhost:6")
    assert found("-n", 3, "which", ":", "-n", 3, "--path", "other", "which") == ["other"] * 3 + ["second"] * 3
    assert found("-n", 3, "which") == ["second"] * 3
    install("first")
    assert found("-n", 1, "which") == ["first"]
    assert found("-n", 3, "which") == ["first"] * 3
    muster("stop", "--dvm", "d")


def test_a_dry_run_on_a_topology_contacts_no_host(muster):
    result = muster.run("--dry-run", "--json", "--topology", "package:1 core:2 pu:2", "-H", "a:2,b:2", "--bind-to",
                        "core", "touch", "ran")
    ranks = [(each["rank"], each["host"], each["pus"]) for each in json.loads(result.stdout)["ranks"]]
    assert ranks == [(0, "a", "0-1"), (1, "a", "2-3"), (2, "b", "0-1"), (3, "b", "2-3")]
    assert not Path("ran").exists()


def test_the_map_and_the_timing_go_to_standard_error(muster, hosts):
    result = muster.run("-H", hosts(2), "--report-bindings", "--timing", "echo", "out")
    assert result.stdout == "out\nout\n"
    drawing, waterfall = result.stderr.split("STAGE")
    assert "n1" in drawing or "n[1-2]" in drawing
    assert "#" in waterfall and "spawn" in waterfall


@pytest.mark.parametrize("options, survivors", [([], 0), (["--spare-descendants"], 1)])
def test_descendants_end_with_the_job_unless_spared(muster, baseline, options, survivors):
    script = "setsid sh -c 'echo $$ > pid; exec sleep 600' >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done"
    muster.run("-n", 1, *options, "sh", "-c", script)
    left = [process.pid for process in baseline.new_processes()]
    assert left == [int(Path("pid").read_text())] * survivors
    for pid in left:
        os.kill(pid, signal.SIGKILL)


def test_check_groups_the_hosts_with_the_same_result(muster, hosts):
    assert muster("check", "-H", hosts(3)).stdout.split()[:5] == ["HOSTS", "RESULT", "DETAIL", "n[1-3]", "ok"]
    report = json.loads(muster("check", "--json", "-H", hosts(2) + ",nowhere", status=125).stdout)
    assert {row["failed_step"]: row["hosts"] for row in report["results"]} == {None: ["n1", "n2"], "name": ["nowhere"]}
