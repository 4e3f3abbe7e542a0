"""`muster stacks`, and the same report under --timeout and --stall-timeout."""
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

import mpis
import training
from harness import SOURCE, messages, only_message, run, script, until_exists
from testhosts import wait_until

STALLED = "muster: the job has stalled: for 1 s no rank has written output or computed"


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """The test hosts share two cores, with ranks that spin."""
    monkeypatch.setenv("MUSTER_MCA_runtime_stacks_sample_timeout", "60")


@pytest.fixture
def hang(program):
    return lambda mpi="openmpi": program("mpi_hang", mpi, "-g", "-pthread")


@pytest.fixture
def sleeper(program):
    return program("sleeper", "plain", "-g")


@pytest.fixture
def with_py_spy():
    folder = mpis.CONDA / "py-spy/bin"
    if not (folder / "py-spy").exists():
        pytest.skip("py-spy is not installed; contrib/install-deps installs it with micromamba")
    return {"PATH": f"{os.environ['PATH']}:{folder}"}


def line_of(comment):
    lines = (SOURCE / "test/programs/mpi_hang.c").read_text().splitlines()
    return f"mpi_hang.c:{next(number for number, line in enumerate(lines, 1) if f'/* {comment} */' in line)}"


IN_REDUCTION = f"in MPI_Allreduce, from main ({line_of('the reduction')})"
IN_REFINE = f"nanosleep < refine ({line_of('the sleep')}) < main ({line_of('the call of refine')})"


def settled_report(muster, is_settled, *options, **keywords):
    """A rank says that it is ready a moment before it is where it will stay."""
    reports = []

    def look():
        reports.append(muster("stacks", *options, **keywords).stdout)
        return is_settled(reports[-1])
    try:
        wait_until(look, "the ranks to settle", 30)
    finally:
        assert is_settled(reports[-1]), reports[-1]
    return reports[-1]


def groups(muster, *options):
    return json.loads(muster("stacks", "--json", *options).stdout)["groups"]


def pid_of(muster, rank):
    return json.loads(muster("ps", "--json").stdout)["jobs"][0]["ranks"][rank]["pid"]


def end(muster, job):
    muster("kill", 1)
    job.finish(143)


# ---- The report


def test_the_rank_that_holds_the_others_up_comes_last(muster, hosts, hang, mpi):
    job = muster.start("run", "-H", hosts(3, slots=2), "--mca", "runtime_fan_out", 1, hang(mpi), "sleep")
    job.wait_for("of 6\n", 6)
    expected = (f"ranks 0,2-5 on n[1-3] wait {IN_REDUCTION}\n"
                f"rank 1 on n1, pid {pid_of(muster, 1)}, differs: {IN_REFINE}\n")
    settled_report(muster, expected.__eq__)

    many, odd = groups(muster, 1)
    assert (many["ranks"], many["hosts"], many["state"]) == ([0, 2, 3, 4, 5], ["n1", "n2", "n3"], "waiting")
    assert (odd["ranks"], odd["pid"], odd["state"], odd["threads"]) == ([1], pid_of(muster, 1), "asleep", [])
    # The program may come from the cache, and so from another copy of the source.
    assert odd["frames"][1].pop("file").endswith("/test/programs/mpi_hang.c")
    assert odd["frames"][1] == {"function": "refine", "line": int(line_of("the sleep").split(":")[1]),
                                "module": "mpi_hang"}
    end(muster, job)


def test_the_full_report_has_all_threads_and_cuts_nothing(muster, hang):
    job = muster.start("run", "-n", 2, hang(), "thread", 1000)
    job.wait_for("ready", 2)
    settled_report(muster, lambda report: re.search(r"rank 1 .* runs in .*compute", report) and IN_REDUCTION in report)
    waiting, computing = sorted(groups(muster, "--full"), key=lambda group: group["ranks"])
    names = [[frame["function"] for frame in threads["frames"]] for threads in computing["threads"]]
    assert names[0][-1] == "_start" and "main" in names[0] and any("compute" in other for other in names[1:])
    assert [frame["function"] for frame in waiting["threads"][0]["frames"]].index("MPI_Allreduce") > 0
    assert re.search(r"\n    main \(/.*mpi_hang.c:\d+\) in mpi_hang\n", muster("stacks", "--full").stdout)
    end(muster, job)


@pytest.mark.parametrize("body", [
    '"$@"; true', '"$@" | tee log', 'exec bash -c \'exec > >(tee log); "$@" & wait\' - "$@"', 'timeout 100 "$@"; true',
    f'{sys.executable} -c "import subprocess, sys; subprocess.run(sys.argv[1:])" "$@"'])
def test_a_wrapper_is_followed_to_its_program(muster, sleeper, body):
    job = muster.start("run", "-n", 1, script("wrapper", body), sleeper, "nanosleep")
    job.wait_for("ready")
    report = settled_report(muster, lambda text: "sleeps in nanosleep, from under_large_frame (sleeper.c:" in text)
    assert Path(f"/proc/{re.search(r'pid ([0-9]+)', report)[1]}/exe").resolve() == sleeper
    assert " < main (sleeper.c:" in report
    end(muster, job)


def test_a_stripped_program_that_was_deleted_has_offsets(muster, sleeper):
    run("strip", "-o", "bare", sleeper)
    job = muster.start("run", "-n", 2, "./bare", "nanosleep")
    job.wait_for("ready", 2)
    os.remove("bare")
    expected = re.compile(r"ranks 0-1 on head sleep in nanosleep, from bare\+0x\w+ < bare\+0x\w+\n")
    settled_report(muster, expected.fullmatch)
    end(muster, job)


def test_lines_come_from_a_separate_debug_file(muster, sleeper):
    run("objcopy", "--only-keep-debug", sleeper, "split.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=split.debug", sleeper, "split")
    job = muster.start("run", "-n", 1, "./split", "nanosleep")
    job.wait_for("ready")
    settled_report(muster, lambda report: "from under_large_frame (sleeper.c:" in report)
    end(muster, job)


def test_cpp_names_come_without_their_parameters(muster):
    Path("a.cpp").write_text("""#include <unistd.h>
        namespace mesh { namespace {
        template <class T> struct Grid { int operator()(const T&) const { return sleep(1000); } };
        template <class T> T refine(T start, int (*)(int)) { return [&](int) { return Grid<T>()(start); }(1); }
        } }
        int main() { return mesh::refine(1, nullptr); }""")
    run("g++", "a.cpp")
    job = muster.start("run", "-n", 1, "./a.out")
    wait_until(lambda: muster("stacks", status=None).returncode == 0, "the run")
    ending = "in sleep, from mesh::Grid::operator() < mesh::refine::{lambda#1}::operator() < mesh::refine < main\n"
    settled_report(muster, lambda report: report.endswith(ending))
    end(muster, job)


def test_ranks_that_have_exited_are_stopped_or_do_not_answer_are_named(muster, hosts, baseline):
    job = muster.start("run", "-H", hosts(2, slots=2), "--mca", "runtime_host_timeout", 300,
                       "sh", "-c", 'echo ready; [ $MUSTER_RANK = 0 ] || exec sleep 1000')
    job.wait_for("ready", 4)
    settled_report(muster, re.compile(r"ranks 1-3 on n\[1-2\] sleep in .*\nrank 0 on n1, .* has exited\n").fullmatch)
    muster("signal", "1.1", "STOP")
    settled_report(muster, re.compile(r"rank 1 on n1, pid \d+, is stopped in ").search)
    assert ") T " in Path(f"/proc/{pid_of(muster, 1)}/stat").read_text()

    daemon = next(each.parent for each in baseline.new_processes() if each.pid == pid_of(muster, 2))
    os.kill(daemon, signal.SIGSTOP)
    report = muster("stacks", "--mca", "runtime_stacks_sample_timeout", 0.5).stdout
    listing = muster("ps").stderr
    os.kill(daemon, signal.SIGCONT)
    assert report.endswith("ranks 2-3 on n2 are unknown: no answer from there\n")
    assert listing == "muster: warning: no answer from host n2; any ranks there are not listed\n"
    end(muster, job)


def test_a_rank_that_is_stuck_in_the_kernel_is_shown_with_its_state(muster, file_server):
    (file_server.backing / "mesh").write_text("")
    file_server.freeze()
    job = muster.start("run", "-n", 3, "sh", "-c",
                       f"[ $MUSTER_RANK = 2 ] && exec cat {file_server.path}/mesh; exec sleep 1000")
    wait_until(file_server.waiting, "the rank to wait")
    report = settled_report(muster, lambda text: text.startswith("ranks 0-1 on head sleep in"))
    assert report.endswith(f"pid {pid_of(muster, 2)}, is stuck in the kernel (state D, in request_wait_answer)\n")
    file_server.thaw()
    end(muster, job)


def test_a_program_on_a_dead_file_server_costs_only_its_frames(muster, file_server, sleeper):
    shutil.copy(sleeper, file_server.backing)
    job = muster.start("run", "-n", 1, file_server.path / "sleeper", "nanosleep", ":", "-n", 1, "sleep", 1000)
    job.wait_for("ready")
    settled_report(muster, lambda report: "under_large_frame" in report)
    file_server.freeze()
    report = muster("stacks", "--mca", "runtime_stacks_sample_timeout", 3).stdout
    file_server.thaw()
    assert re.match(r"rank 0 on head, pid \d+, sleeps\nrank 1 .* in \w*nanosleep.*\n", report)
    assert "note: the program's files were not read in time: check their file server" in report
    end(muster, job)


def test_a_dvms_jobs_are_named(dvm):
    assert "no job is running" in dvm("stacks", status=2).stderr
    jobs = [dvm.detach("-n", count, "sleep", 1000) for count in (3, 1, 1)]
    dvm.await_ranks(jobs[0], 3)
    dvm.await_ranks(jobs[1], 1)
    settled_report(dvm, re.compile(r"ranks 0-2 of job 1 on n\[1-2\] sleep .*\nrank 0 of job 2 on n2, .*\n").fullmatch)
    assert re.fullmatch(r"rank 0 on n2, pid \d+, sleeps in .*\n", dvm("stacks", jobs[1]).stdout)
    assert "job 3 has not started" in dvm("stacks", jobs[2], status=2).stderr


# ---- It harms no rank


def test_a_sample_fails_no_system_call(muster, sleeper):
    job = muster.start("run", "-n", 1, sleeper, "epoll", stdin=-1)
    job.wait_for("ready")
    for _ in range(3):
        settled_report(muster, lambda report: "sleeps in epoll_wait, from await_input" in report)
    assert job.finish(input="x").stdout == "ready\nepoll gave 1\n"


def test_a_sample_cuts_no_write_short(muster, sleeper):
    os.mkfifo("pipe")
    job = muster.start("run", "-n", 1, "sh", "-c", f"exec {sleeper} write 3>pipe")
    with open("pipe", "rb") as pipe:
        settled_report(muster, lambda report: "sleeps in write, from main" in report)
        assert len(pipe.read()) == 4 << 20
    assert job.finish().stdout == f"ready\nwrite gave {4 << 20}\n"


def test_a_look_for_a_stall_cuts_no_busy_write_short(muster):
    writer = """import os, time
end = time.time() + 3
while time.time() < end: assert os.write(1, bytes(4 << 20)) == 4 << 20"""
    muster.run("-n", 1, "--stall-timeout", 2, "bash", "-o", "pipefail", "-c", '"$@" | cat >/dev/null', "-",
               sys.executable, "-c", writer)


def test_a_rank_whose_main_thread_has_left_is_still_seen(muster):
    rank = """import ctypes, os, threading, time
def work():
    while not os.path.exists("grow"): time.sleep(0.1)
    held = b"x" * (200 << 20); time.sleep(1000)
threading.Thread(target=work).start(); print("ready", flush=True); ctypes.CDLL(None).pthread_exit(0)"""
    job = muster.start("run", "-n", 1, "--mem-per-rank", "100M", "/usr/bin/python3", "-c", rank)
    job.wait_for("ready")
    wait_until(lambda: ") Z " in Path(f"/proc/{pid_of(muster, 0)}/stat").read_text(), "the main thread to leave")
    settled_report(muster, lambda report: "sleeps in clock_nanosleep, from Python" in report)
    Path("grow").touch()
    job.finish(137)


def test_samples_at_once_lose_no_signal(muster, sleeper):
    job = muster.start("run", "-n", 1, sleeper, "signals")
    job.wait_for("ready")
    for _ in range(10):
        reports = [muster.start("stacks") for _ in range(4)]
        assert [re.findall("note:.*", report.finish().stdout) for report in reports] == [[]] * 4
    Path("enough").touch()
    assert job.finish().stdout == "ready\nsignals gave 0\n"


# ---- Python


PYTHON = """from mpi4py import MPI
import time
def load():
    time.sleep(1000)
def step(world):
    load() if world.rank == 1 else world.Barrier()
print("ready", flush=True)
step(MPI.COMM_WORLD)
"""


def test_pythons_frames_come_from_py_spy(muster, with_py_spy):
    Path("train.py").write_text(PYTHON)
    job = muster.start("run", "-n", 3, "/usr/bin/python3", "train.py")
    job.wait_for("ready", 3)
    expected = ("ranks 0,2 on head wait in MPI_Barrier, from step (train.py:6) < <module> (train.py:8)\n"
                f"rank 1 on head, pid {pid_of(muster, 1)}, differs: "
                "clock_nanosleep < load (train.py:4) < step (train.py:6) < <module> (train.py:8)\n")
    settled_report(muster, expected.__eq__, env=with_py_spy)
    without = muster("stacks").stdout
    assert without.startswith("ranks 0,2 on head wait in MPI_Barrier, from Python\n")
    assert without.endswith("note: Python's frames need py-spy on the PATH\n")
    end(muster, job)


def test_pytorch_that_waits_in_a_collective_has_stalled(muster, with_py_spy):
    Path("train.py").write_text("""import time, torch, torch.distributed as dist
dist.init_process_group("gloo")
print("ready", flush=True)
time.sleep(1000) if dist.get_rank() == 2 else dist.all_reduce(torch.ones(1))""")
    # Importing PyTorch from a cold disk may look like a stall.
    run(training.tool("python"), "-c", "import torch")
    result = muster.run("-n", 3, "--torch-env", "--stall-timeout", 3, training.tool("python"), "train.py",
                        env=with_py_spy, status=124)
    # LLVM's OpenMP leaves these behind when it is killed.
    for file in Path("/dev/shm").glob("__KMP_REGISTERED_LIB_*"):
        file.unlink()
    assert re.search(r"^ranks 0-1 on head wait in c10d::\S+, from all_reduce .* < <module> \(train.py:4\)\n"
                     r"rank 2 on head, pid \d+, differs: .* < <module> \(train.py:4\)\n", result.stderr, re.M)


# ---- Time limits


def test_the_report_comes_before_a_timeout_ends_the_job(muster, hosts):
    command = ["-H", hosts(2), "--timeout", 2, "sleep", 1000]
    shown = muster.start("run", "--get-stack-traces", "--events", "events", *command)
    hidden = muster.start("run", "--mca", "runtime_stacks_on_timeout", "false", *command)
    report, *message = shown.finish(124).stderr.splitlines()
    assert re.fullmatch(r"ranks 0-1 on n\[1-2\] sleep in \w*nanosleep, from .*", report)
    assert message == hidden.finish(124).stderr.splitlines()
    *_, stacks, finished = map(json.loads, Path("events").read_text().splitlines())
    assert (stacks["event"], stacks["groups"][0]["ranks"], finished["status"]) == ("stacks", [0, 1], 124)


@pytest.fixture
def goes_on_when_sampled():
    """A Python rank that goes on once a stand-in for py-spy has been started, which ends only after it."""
    Path("bin").mkdir()
    script("bin/py-spy", f"cd ..; touch sampled; {until_exists('resumed')}")
    rank = """import os, time
while not os.path.exists("sampled"): time.sleep(0.1)
print("resumed", flush=True); open("resumed", "w"); time.sleep(0.5)"""
    return {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}, ["-n", 1, "/usr/bin/python3", "-c", rank]


def test_a_job_that_ends_during_the_sample_has_still_timed_out(muster, goes_on_when_sampled):
    environment, command = goes_on_when_sampled
    script("bin/py-spy", "cd ..; touch sampled; exec sleep 1000")
    assert muster.run("--timeout", 1, *command, env=environment, status=124).stdout == "resumed\n"


def test_a_job_that_goes_on_during_the_sample_has_not_stalled(muster, goes_on_when_sampled):
    environment, command = goes_on_when_sampled
    assert muster.run("--stall-timeout", 1, *command, env=environment).stderr == ""


def test_a_batch_names_the_line_whose_stacks_it_shows(muster):
    Path("jobs").write_text("true\n--stall-timeout 1 sleep 1000\n")
    result = muster("batch", "jobs", status=1)
    assert result.stderr.startswith("jobs:2: rank 0 on head, pid ")
    assert messages(result)[0] == STALLED.replace("muster: ", "muster: jobs:2: ")


def test_ranks_that_spin_in_mpi_have_stalled(muster, hosts, hang, mpi):
    result = muster.run("-H", hosts(2, slots=2), "--stall-timeout", 1, hang(mpi), "sleep", status=124,
                        env={"OMPI_MCA_mpi_yield_when_idle": 0})
    assert only_message(result) == STALLED
    assert f"ranks 0,2-3 on n[1-2] wait {IN_REDUCTION}\n" in result.stderr
    assert f"differs: {IN_REFINE}\n" in result.stderr


@pytest.mark.parametrize("mode", ["compute", "thread", "reduce", "exchange"])
def test_a_rank_that_computes_in_silence_has_not_stalled(muster, hang, mode):
    result = muster.run("-n", 2, "--stall-timeout", 1, script("wrapper", '"$@"; exit $?'), hang(), mode, 3)
    assert result.stdout.count("of 2\n") == 2


def test_new_files_on_a_disk_are_no_stall(muster, build):
    if run("stat", "-fc", "%T", build).stdout.strip() == "tmpfs":
        pytest.skip("the build folder is in memory")
    with tempfile.TemporaryDirectory(dir=build) as disk:
        steps = f"for step in $(seq 15); do echo $step >{disk}/$step; sleep 0.2; done; echo done"
        assert muster.run("-n", 1, "--stall-timeout", 1.5, "sh", "-c", steps).stdout == "done\n"


def test_other_signs_of_life_are_no_stall(muster):
    def start(*command, **options):
        return muster.start("run", "-n", 2, "--stall-timeout", 1.5, *command, **options)
    bursts = "import time\nfor _ in range(40):\n end = time.process_time() + 0.02\n" \
             " while time.process_time() < end: pass\n time.sleep(0.08)"
    computes_in_bursts = start(sys.executable, "-c", bursts)
    writes_no_line_end = start("sh", "-c", "for step in $(seq 20); do printf .; sleep 0.2; done")
    brief_work = "awk 'BEGIN { for (i = 0; i < 1000000; i++) sum += i }'"
    has_brief_children = start("sh", "-c", f"for step in $(seq 25); do {brief_work}; sleep 0.1; done")
    writes_a_file = start("sh", "-c", "for step in $(seq 15); do echo $step; sleep 0.2; done >>$$.log")
    has_an_orphan_at_work = start("sh", "-c", "(timeout 3 sh -c 'while :; do :; done' &) | cat")
    read_slowly = start("sh", "-c", "yes | head -c 50000000", stdout=-1)
    paused = start("sh", "-c", "echo ready; until [ -e go ]; do printf .; sleep 0.1; done")
    paused.wait_for("ready", 2)
    muster("signal", "--run", paused.pid, "STOP")
    computes_in_bursts.finish()
    for job in (writes_no_line_end, has_brief_children, writes_a_file, has_an_orphan_at_work):
        job.finish()
    Path("go").touch()
    muster("signal", "--run", paused.pid, "CONT")
    paused.finish()
    read_slowly.finish()


def test_ranks_that_poll_have_stalled(muster, hang):
    assert only_message(muster.run("-n", 2, "--stall-timeout", 1, hang(), "poll", status=124)) == STALLED


def test_a_stall_is_followed_by_a_restart(muster):
    result = muster.run("-n", 2, "--stall-timeout", 1, "--max-restarts", 1,
                        "sh", "-c", '[ $MUSTER_RESTART_COUNT = 0 ] && exec sleep 1000; echo done')
    assert (only_message(result), result.stdout) == (f"{STALLED}; restart 1 of 1", "done\ndone\n")
    assert result.stderr.startswith("ranks 0-1 on head sleep in ")
