"""The jobhook framework, with hooks in C that are built from the installed headers."""
import json
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, WORK, Muster, messages, only_message, run, sorted_lines
from plugins import STRICT, kit_environment, on_path
from standing import Dvm, directory
from testhosts import wait_until

ON_HOSTS = ["job_starting", "rank_starting", "rank_forked", "rank_exited", "job_ending"]
IMPATIENT = ["--mca", "jobhook_base_timeout", "1"]


@pytest.fixture(scope="module")
def folder(stage):
    """It has the hooks `outer` and, with a lower priority, `inner`."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        for hook, priority in [("outer", 2), ("inner", 1)]:
            run("cc", "-std=c99", "-pedantic", *STRICT.split(), f"-I{stage}/include", f"-DNAME={hook}",
                f"-DPRIORITY={priority}", "-shared", "-fPIC", "-o", f"{name}/muster_mca_jobhook_{hook}.so",
                SOURCE / "test/programs/probe_hook.c")
        yield Path(name)


@pytest.fixture
def probes(folder):
    return [*on_path(folder), *(word for hook in ("outer", "inner")
                                for word in ("--mca", f"jobhook_{hook}_trace", Path("trace").absolute()))]


def acting(act, callback, host="", hook="inner"):
    return [f"--{hook}-act", act, f"--{hook}-in", callback, "--mca", f"jobhook_{hook}_on", host]


def trace(host):
    lines = Path("trace").read_text().splitlines() if Path("trace").exists() else []
    return [line.split(" ", 1)[1] for line in lines if line.startswith(f"{host} ")]


@pytest.mark.sanitize
def test_hooks_begin_in_order_and_end_in_reverse_with_their_state(muster, hosts, probes):
    muster.run(*probes, "-H", hosts(2, slots=1), "--keep-going", "sh", "-c", "exit $((MUSTER_RANK * 7))", status=7)
    assert trace("n1") == trace("n2") == [
        "outer job_starting", "inner job_starting", "outer rank_starting", "inner rank_starting", "outer rank_forked",
        "inner rank_forked", "inner rank_exited", "outer rank_exited", "inner job_ending", "outer job_ending"]
    assert trace("head") == ["outer job_submitted", "inner job_submitted", "inner job_finished 7 n1=42/0 n2=42/7",
                             "outer job_finished 7 n1=42/0 n2=42/7"]


def test_hooks_carry_an_mpi_job_that_spawns(muster, hosts, probes, program):
    assert muster.run(*probes, "-H", hosts(2, slots=2), program("mpi_hello", "mpich")).stdout == "size 4\n"
    Path("trace").unlink()
    muster.run(*probes, "-H", hosts(2, slots=4), "-n", 2, program("mpi_spawn", "openmpi"), 3, 1)
    finished = [line for line in trace("head") if line.startswith("outer job_finished 0")]
    assert len(finished) == trace("head").count("outer job_submitted") > 1


@pytest.mark.parametrize("callback", ["job_submitted", "job_starting"])
def test_a_hook_changes_the_program(muster, hosts, probes, callback):
    done = muster.run(*probes, *acting("edit", callback), "-H", hosts(1, slots=1),
                      "no-such-shell", "-c", 'echo "$0|${OLD-none}|$NEW|$PWD"', env={"OLD": "a $b"})
    assert done.stdout == "added word|none|a $b|/usr\n"


def test_a_host_learns_of_the_jobs_other_hosts(muster, hosts, probes):
    done = muster.run(*probes, *acting("introduce", "job_starting"), "-H", hosts(2, slots=2), "-n", 3,
                      "printenv", "LAST_HOST")
    assert done.stdout == "n2:1\n" * 3


def test_a_hook_changes_the_time_limit(muster, probes):
    done = muster.run(*probes, *acting("edit", "job_submitted"), "--timeout", 500, "-n", 1, "sh", "-c", "sleep 600",
                      status=124)
    assert "timed out after 0.5 s" in only_message(done)


def test_a_hook_sees_the_size_that_is_asked_for(muster, probes):
    job = [*probes, "--dry-run", "--topology", "core:2 pu:1", "-H", "a:2000", "-n", 1000, "true"]
    muster.run(*job)
    assert "too large" in muster.run(*job, ":", "-n", 1, "true", status=2).stderr


def test_a_rank_is_contained_between_fork_and_exec(muster, hosts, probes):
    done = muster.run(*probes, *acting("contain", "rank_forked", "n2"), "-H", hosts(2, slots=2), "hostname")
    assert sorted_lines(done) == ["boxed", "boxed", "n1", "n1"]
    assert hosts.run("n2", "hostname").stdout == "n2\n"


@pytest.mark.parametrize("callback, host", [("job_submitted", ""), ("job_starting", "n2")])
def test_a_refusal_gives_2_and_starts_no_rank(muster, hosts, probes, callback, host):
    done = muster.run(*probes, *acting("refuse", callback, host), "-H", hosts(2), "touch", "ran", status=2)
    assert only_message(done).endswith(f"{host and 'host n2: '}jobhook inner: not on my cluster")
    assert not Path("ran").exists()
    assert trace("head")[-1].startswith("outer job_finished 2")


@pytest.mark.sanitize
@pytest.mark.parametrize("callback", ["job_submitted", *ON_HOSTS, "job_finished"])
def test_a_failure_gives_125_with_its_words_and_every_hook_still_ends(muster, hosts, probes, callback):
    host = "n2" if callback in ON_HOSTS else "head"
    done = muster.run(*probes, *acting("fail", callback, host), "-H", hosts(2, slots=1), "true", status=125)
    assert re.search(f"{'n2.*' * (host == 'n2')}jobhook inner: out of luck$", only_message(done))
    assert "try later" in done.stderr
    assert trace("head")[-1].startswith("outer job_finished 125")
    assert trace("n2")[-2:] == (["inner job_ending", "outer job_ending"] if callback != "job_submitted" else [])


def test_a_hook_whose_turn_never_came_does_not_end(muster, hosts, probes):
    muster.run(*probes, *acting("fail", "job_starting", hook="outer"), "-H", hosts(1), "true", status=125)
    assert trace("n1") == ["outer job_starting", "outer job_ending"]


@pytest.mark.parametrize("callback", ["job_starting", "rank_forked", "job_ending", "job_finished"])
@pytest.mark.parametrize("act, words", [("crash", "Aborted|crashed"), ("hang", "did not return")])
def test_a_callback_that_crashes_or_hangs_costs_only_its_job(muster, hosts, folder, act, words, callback):
    dvm = Dvm(muster, "hooked")
    dvm("start", *on_path(folder), "-H", hosts(1, slots=1))
    done = dvm("run", *on_path(folder), *IMPATIENT, *acting(act, callback), "true", status=125)
    assert re.search(f"jobhook inner: .*({words})", only_message(done))
    assert dvm("run", "hostname").stdout == "n1\n"
    dvm("stop")


def test_a_call_in_the_wrong_callback_is_named(muster, probes):
    done = muster.run(*probes, *acting("misuse", "rank_starting"), "-n", 1, "true", status=125)
    assert "jobhook inner: it has called muster_job_set_time_limit in rank_starting" in only_message(done)
    done = muster.run(*probes, *acting("edit", "rank_starting"), "-n", 1, "true", status=125)
    assert "jobhook inner: it has called muster_command_erase in rank_starting" in only_message(done)


def test_no_rank_starts_until_all_hosts_are_prepared_and_nothing_else_waits(muster, hosts, folder, probes):
    dvm = Dvm(muster, "hooked")
    dvm("start", *on_path(folder), "-H", hosts(2, slots=2))
    client = dvm.start("run", *probes, *acting("gate", "job_starting", "n2"), "-N", 1, "hostname")
    wait_until(lambda: "inner job_starting" in trace("n1") and "inner job_starting" in trace("n2"), "both hosts")
    assert sorted_lines(dvm("run", "-N", 1, "hostname")) == ["n1", "n2"]
    assert [rank["state"] for rank in dvm.jobs()[1]["ranks"]] == ["starting", "starting"]
    assert "outer rank_starting" not in trace("n1")
    Path("trace.open").touch()
    assert sorted_lines(client.finish()) == ["n1", "n2"]
    dvm("stop")


@pytest.mark.parametrize("callback, host, holds_slots", [("job_ending", "n1", True), ("job_finished", "head", False)])
def test_wait_returns_only_when_the_hooks_are_done(muster, hosts, folder, probes, callback, host, holds_slots):
    dvm = Dvm(muster, "hooked")
    dvm("start", *on_path(folder), "-H", hosts(1, slots=1))
    job = dvm.detach(*probes, *acting("gate", callback), "true")
    waiter = dvm.start("wait", job)
    wait_until(lambda: any(line.startswith(f"inner {callback}") for line in trace(host)), callback)
    assert dvm.jobs()[job]["state"] == "ending"
    assert dvm.hosts()["n1"]["busy_slots"] == int(holds_slots)
    assert waiter.poll() is None
    Path("trace.open").touch()
    waiter.finish()
    assert trace("head")[-1] == "outer job_finished 0 n1=42/0"
    dvm("stop")


def test_a_timeout_names_the_hook_and_the_job_still_ends(muster, hosts, probes):
    done = muster.run(*probes, *acting("hang", "job_starting", "n2"), "--timeout", 3, "-H", hosts(2), "true",
                      status=124)
    assert "n2 is still being prepared by the jobhook inner" in only_message(done)
    assert trace("n2")[-1] == "outer job_ending"


def ending_at_gate(dvm, probes):
    client = dvm.start("run", *probes, *acting("gate", "job_ending"), "sh", "-c", "echo ready; exec sleep 600")
    client.wait_for("ready")
    client.send_signal(signal.SIGINT)
    wait_until(lambda: "inner job_ending" in trace("n1"), "the ending")
    return client


@pytest.fixture
def hooked(muster, hosts, folder):
    dvm = Dvm(muster, "hooked")
    dvm("start", *on_path(folder), "-H", hosts(1, slots=1))
    yield dvm
    dvm("stop", status=None)


def test_a_first_interrupt_lets_the_hooks_end(hooked, probes):
    client = ending_at_gate(hooked, probes)
    Path("trace.open").touch()
    assert "hooks" not in client.finish(130).stderr
    assert trace("n1")[-1] == "outer job_ending"


def test_a_second_interrupt_kills_the_hooks_before_the_next_job(hooked, probes, baseline):
    daemons = len(baseline.new_processes())
    client = ending_at_gate(hooked, probes)
    client.send_signal(signal.SIGINT)
    assert "did not wait for the job's hooks on host n1" in client.finish(130).stderr
    hooked("run", "true")
    wait_until(lambda: len(baseline.new_processes()) == daemons, "the hook's process to end")
    assert trace("n1")[-1] == "inner job_ending"


def test_a_second_interrupt_leaves_nothing_of_a_run(muster, hosts, probes):
    client = muster.start("run", *probes, *acting("hang", "job_ending"), "-H", hosts(1, slots=1),
                          "sh", "-c", "echo ready; exec sleep 600")
    client.wait_for("ready")
    client.send_signal(signal.SIGINT)
    wait_until(lambda: "inner job_ending" in trace("n1"), "the ending")
    client.send_signal(signal.SIGINT)
    assert "may remain" not in client.finish(130).stderr


def test_hooks_end_on_a_host_whose_head_has_died(muster, hosts, probes, baseline):
    dvm = Dvm(muster, "hooked")
    dvm("start", *probes, "-H", hosts(1, slots=1))
    client = dvm.start("run", "sh", "-c", "echo ready; exec sleep 600")
    client.wait_for("ready")
    os.kill(dvm.head(baseline), signal.SIGKILL)
    client.finish(125)
    wait_until(lambda: trace("n1")[-1] == "outer job_ending", "the ending")
    shutil.rmtree(directory())


def test_a_host_that_is_lost_before_its_hooks_end_fails_the_job(muster, hosts, probes):
    client = muster.start("run", *probes, *acting("hang", "job_ending"), "-H", hosts(1, slots=1),
                          "sh", "-c", "echo $PPID")
    daemon = int(client.wait_for("\n"))
    wait_until(lambda: "inner job_ending" in trace("n1"), "the ending")
    os.kill(daemon, signal.SIGKILL)
    assert re.search("host n1: lost.*before the job's hooks had ended", only_message(client.finish(125)))
    assert trace("head")[-1] == "outer job_finished 125 n1="


def test_the_hosts_that_lack_a_hook_are_named_and_refuse_it_if_it_is_required(muster, hosts, folder, probes):
    names = hosts(3, slots=1)
    for host in ("n2", "n3"):
        hosts.change(host, f"mount -t tmpfs none {folder}")
    done = muster.run(*probes, "--mca", "jobhook", "^outer", "-H", names, "true")
    assert [line for line in messages(done) if "runs without the jobhook 'inner' on hosts n[2-3]" in line]
    done = muster.run(*probes, "--mca", "jobhook_base_required", "inner", "-H", names, "touch", "ran", status=2)
    assert re.search("the required jobhook 'inner' is not installed on n[23]", done.stderr)
    assert not Path("ran").exists()


def test_a_user_cannot_leave_out_a_hook_that_the_site_requires(stage, probes):
    shutil.copytree(stage, "site", symlinks=True)
    Path("site/etc").mkdir(exist_ok=True)
    Path("site/etc/muster-mca-params-override.conf").write_text("jobhook_base_required = inner\n")
    muster = Muster(Path("site/bin/muster").absolute())
    muster.run(*probes, "-n", 1, "true")
    assert "'inner' is left out" in muster.run(*probes, "--mca", "jobhook", "^inner", "true", status=2).stderr
    assert "'inner' is not installed" in muster.run("--mca", "jobhook_base_required", "", "true", status=2).stderr


def test_a_dry_run_is_only_submitted(muster, probes):
    assert json.loads(muster.run(*probes, "--dry-run", "--json", "-n", 1, "true").stdout)
    assert trace("head") == ["outer job_submitted", "inner job_submitted"]


def test_an_option_of_a_hook_is_shown_checked_and_completed(muster, stage, folder):
    assert re.search(r"--inner-act none\|fail", muster.run(*on_path(folder), "--help").stdout)
    assert "did you mean '--inner-act'?" in muster.run(*on_path(folder), "--inner-atc", "x", "true", status=2).stderr
    assert "--inner-act" in muster.run("--inner-act", "sulk", *on_path(folder), "true", status=2).stderr
    assert "unknown option '--inner-act'" in muster.run("--inner-act", "none", "true", status=2).stderr

    def completions(*words):
        script = (f'. {stage}/share/bash-completion/completions/muster; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_muster; echo "${COMPREPLY[@]}"')
        return run("bash", "-c", script, "-", muster.path, "run", *words,
                   env={"MUSTER_MCA_mca_base_component_path": folder}).stdout.split()
    assert completions("--inner-") == ["--inner-act", "--inner-in"]
    assert completions("--inner-act", "c") == ["crash", "contain"]
    assert completions("--wrap", "env", "--private") == ["--private-tmp"]


def test_the_help_does_not_wait_for_a_parameter_file(muster):
    os.mkfifo("tune")
    client = muster.start("run", "--tune", "tune", "--help")
    client.wait_for("--timeout")
    Path("tune").write_text("")
    assert "--private-tmp" in client.finish().stdout


@pytest.mark.parametrize("table, cause", [
    ("{.size = 4096, .version = 2}", "built for jobhook interface version 2"), ("{0}", "its table is incomplete")])
def test_a_table_that_cannot_be_served_is_named(muster, stage, table, cause):
    run("cc", f"-I{stage}/include", "-shared", "-fPIC", "-o", "muster_mca_jobhook_odd.so", "-xc", "-",
        input=f"#include <muster/jobhook.h>\nMUSTER_JOBHOOK_SYMBOL(odd) = {table};")
    assert cause in muster.run(*on_path("."), "-n", 1, "true").stderr


def test_a_shorter_table_is_read_only_as_far_as_it_goes(muster, stage):
    run("cc", f"-I{stage}/include", "-shared", "-fPIC", "-o", "muster_mca_jobhook_old.so", "-xc", "-", input="""
        #include <muster/jobhook.h>
        static void greet(muster_job* job) { muster_job_log(job, 0, muster_job_parameter(job, "word")); }
        static void beyond(muster_job* job) { muster_job_fail(job, "beyond the table", 0); }
        static const struct { const char* name; muster_type type; const char* default_value; } short_ones[] = {
            {"first", MUSTER_STRING, "unused"}, {"word", MUSTER_STRING, "hello"}, {0}};
        MUSTER_JOBHOOK_SYMBOL(old) = {.size = offsetof(muster_jobhook, rank_starting), .version = 1, .name = "old",
                                      .parameter_size = sizeof *short_ones, .parameters = (const void*)short_ones,
                                      .job_submitted = greet, .job_finished = beyond};""")
    assert muster.run(*on_path("."), "-n", 1, "true").stderr == "muster: [head old] hello\n"


@pytest.mark.parametrize("language", ["c", "c++"])
def test_a_new_hook_passes_its_contract_and_carries_a_job(muster, hosts, language):
    advice = muster("new", "jobhook", "mine", "--language", language).stdout
    compilers = {"CFLAGS": STRICT, "CXXFLAGS": STRICT, "MAKEFLAGS": None,
                 **({"CXX": "false"} if language == "c" else {})}
    assert re.search(r"PASSED  \] [1-9]", run("make", "-C", "mine", "check", "install", env=compilers).stderr)
    assert "muster run --mine-label TEXT" in advice
    done = muster.run("--mine-label", "me", "--mca", "jobhook_base_verbose", 10, "-H", hosts(2, slots=2),
                      "printenv", "HOOKED_BY")
    assert done.stdout == "me\n" * 4
    assert "[head mine] n2 had 2 exits" in done.stderr


def test_cmake_builds_a_hook_with_no_cpp_compiler(muster, stage):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    muster("new", "jobhook", "mine", "--language", "c")
    run("cmake", "-S", "mine", "-B", "built", f"-DCMAKE_PREFIX_PATH={stage}", env={"CXX": "false"})
    run("cmake", "--build", "built")
    run("ctest", "--test-dir", "built", "--no-tests=error")


def test_only_a_hook_can_be_in_c(muster):
    assert "only a jobhook" in muster("new", "odls", "mine", "--language", "c", status=2).stderr
    assert not Path("mine").exists()


def test_the_contract_fails_a_hook_that_breaks_it(stage, folder):
    done = run(stage / "lib/muster/muster-contract", folder / "muster_mca_jobhook_inner.so",
               "--mca", "jobhook_inner_act", "misuse", "--mca", "jobhook_inner_in", "job_ending", status=1)
    assert "it has called muster_job_set_time_limit in job_ending" in done.stdout + done.stderr


def test_the_accounting_hook_writes_a_line_a_job(muster, stage, hosts):
    shutil.copytree(SOURCE / "contrib/jobhook/accounting", "accounting", copy_function=shutil.copyfile)
    Path("accounting").chmod(0o755)
    run("make", "-C", "accounting", "check", "install", env={**kit_environment(stage), "CFLAGS": STRICT})
    Path("busy.py").write_text("import time\nblock = b'x' * (64 << 20)\nwhile time.process_time() < 0.3: pass\n")
    Path("jobs").write_text("-H n1:2,n2:1 python3 busy.py\n-H n1 sh -c 'exit 3'\n")
    muster("batch", "--account-to", "log", "-H", hosts(2, slots=2), "jobs", status=1)
    busy, failed = sorted(Path("log").read_text().splitlines(), key=lambda line: "status=3" in line)
    assert "status=0" in busy and "ranks=3 program=python3" in busy and "status=3" in failed
    used = {host: (float(cpu), int(kib)) for host, cpu, kib in re.findall(r"(n\d):cpu=([\d.]+),kib=(\d+)", busy)}
    assert used["n1"][0] >= 0.59 and used["n1"][1] > 128 << 10
    assert used["n2"][0] >= 0.29 and 64 << 10 < used["n2"][1] < 128 << 10
    assert "cannot write to '/no/where'" in muster.run("--account-to", "/no/where", "-n", 1, "true", status=125).stderr
