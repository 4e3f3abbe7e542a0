"""A plugin that throws, crashes or hangs is named as the cause, with its words, on any host."""
import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, WORK, only_message, run, until_exists
from plugins import STRICT, kit_flags, on_path
from standing import Dvm, directory, start_worker, write_key
from testhosts import wait_until

WORDS = {"throw": "failed: boom", "throw error": "failed: boom", "throw 42": "failed: it threw something",
         "segv": "crashed with signal 11 (SIGSEGV", "overflow": "crashed with signal 11 (SIGSEGV",
         "abort": "crashed with signal 6 (SIGABRT", "exit": "called exit()", "thread segv": "crashed with signal 11",
         "thread throw": "failed: boom", "hang": "did not return", "spin": "did not return", "crash": "crashed"}
# The rank sets the timer off, and leaves a stray.
GOES = ["sh", "-c", "setsid sleep 600 & touch go; exec sleep 600"]
IMPATIENT = ["--mca", "runtime_host_timeout", 3]
PATIENT = ["--mca", "runtime_host_timeout", "1h", "--mca", "runtime_grace_period", "0.1"]


def checked(act):
    """A sanitizer would report a wild access itself."""
    return pytest.param(act, marks=[pytest.mark.sanitize, pytest.mark.threads])


@pytest.fixture(scope="module")
def built(stage):
    """A folder for each framework, with its component `bad`."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        common = [*STRICT.split(), "-shared", "-fPIC", "-o"]
        run("c++", *kit_flags(stage), *common, f"{name}/all.so", SOURCE / "test/programs/misbehaving_plugin.cpp")
        run("cc", f"-I{stage}/include", "-DNAME=bad", "-DPRIORITY=1", *common, f"{name}/hook.so",
            SOURCE / "test/programs/probe_hook.c")
        for framework in "odls", "ras", "grpcomm", "transport", "jobhook":
            Path(name, framework).mkdir()
            shutil.copy(Path(name, "hook.so" if framework == "jobhook" else "all.so"),
                        Path(name, framework, f"muster_mca_{framework}_bad.so"))
        yield Path(name)


@pytest.fixture
def bad(built):
    """The options for a plugin that acts so in that call on those hosts."""
    def options(act, call, on, framework="odls"):
        values = {"act": act, "in": call, "on": on, "trace" if framework == "jobhook" else "marks": Path.cwd()}
        return [*on_path(built / framework),
                *(word for name, value in values.items() for word in ("--mca", f"{framework}_bad_{name}", value))]
    return options


@pytest.fixture
def doomed(muster):
    """A DVM whose head may die, and leave its log."""
    dvm = Dvm(muster, "test")
    yield dvm
    dvm("stop", status=None)
    shutil.rmtree(directory(), ignore_errors=True)


def assert_named(result, host, act, framework="odls"):
    message = only_message(result)
    assert f"the {framework} component bad {WORDS[act]}" in message
    assert host is None or f"host {host}" in message
    assert "`muster info" in result.stderr and "memory" not in result.stderr


def start_interruptible(muster, *words):
    return muster.start(*words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


# ---- Throwing and crashing

@pytest.mark.parametrize("host", ["head", "n2"])
@pytest.mark.parametrize("act", [checked("throw"), "throw error", "throw 42", "segv", "overflow", checked("abort"),
                                 checked("exit"), "thread segv", "thread throw"])
def test_a_timers_callback(muster, hosts, bad, act, host):
    done = muster.run(*bad(act, "timer", host), *PATIENT, "-H", f"head:1,{hosts(2, slots=1)}", *GOES, status=125)
    assert_named(done, host, act)


@pytest.mark.parametrize("act, call", [("segv", "open"), ("segv", "launch"), ("segv", "exit"), ("throw", "exit")])
def test_other_calls_on_a_worker(muster, hosts, bad, act, call):
    assert_named(muster.run(*bad(act, call, "n1"), "-H", hosts(2, slots=1), "true", status=125), "n1", act)


@pytest.mark.parametrize("act", ["throw", "segv", "hang"])
def test_a_worker_far_down_the_tree(muster, hosts, bad, act):
    done = muster.run(*bad(act, "timer", "n4"), *IMPATIENT, "--mca", "runtime_fan_out", 2, "-H", hosts(4, slots=1),
                      *GOES, status=125)
    assert_named(done, "n4", act)


@pytest.mark.parametrize("act", ["throw", "segv"])
def test_all_workers_at_once(muster, hosts, bad, act):
    done = muster.run(*bad(act, "timer", hosts(4)), *PATIENT, "--mca", "runtime_fan_out", 2, "-H", hosts(4, slots=1),
                      *GOES, status=125)
    assert_named(done, "n", act)


@pytest.mark.parametrize("act", ["throw", "segv", "hang"])
def test_a_worker_that_only_its_agents_streams_reach(muster, hosts, bad, act):
    done = muster.run(*bad(act, "timer", "n1"), *IMPATIENT, "--mca", "transport", "pipe", "-H", hosts(1, slots=1),
                      *GOES, status=125)
    assert_named(done, "n1", act)


def test_a_transport_does_not_carry_the_news_of_itself(muster, hosts, bad):
    done = muster.run(*bad("segv", "timer", "n1", "transport"), "-H", hosts(1, slots=1), *GOES, status=125)
    assert_named(done, "n1", "segv", "transport")


@pytest.mark.parametrize("act", ["segv", "hang"])
def test_a_daemon_that_has_not_reported_yet(muster, hosts, bad, act):
    done = muster.run(*bad(act, "open", "n1", "transport"), *IMPATIENT, "-H", hosts(1), "true", status=125)
    assert_named(done, "n1", act, "transport")
    assert "firewall" not in done.stderr


@pytest.mark.parametrize("act", ["throw", "segv"])
def test_a_collective(muster, hosts, bad, program, act):
    done = muster.run(*bad(act, "allgather", hosts(2), "grpcomm"), "-H", hosts(2, slots=1),
                      program("mpi_hello", "mpich"), status=125)
    assert f"the grpcomm component bad {WORDS[act]}" in done.stderr


@pytest.mark.parametrize("act", ["segv", checked("abort"), "exit"])
def test_the_client_itself(muster, bad, act):
    done = muster.run(*bad(act, "allocate", "head", "ras"), *IMPATIENT, "-H", "head", "true", status=125)
    assert_named(done, None, act, "ras")


@pytest.mark.parametrize("act", ["crash", "hang"])
@pytest.mark.parametrize("call, host", [("job_submitted", "head"), ("rank_starting", "n1"), ("rank_exited", "n1")])
def test_a_hook_on_the_loop(muster, hosts, bad, act, call, host):
    done = muster.run(*bad(act, call, host, "jobhook"), *IMPATIENT, "-H", hosts(1, slots=1), "true", status=125)
    assert_named(done, host, act, "jobhook")


def test_a_hook_that_is_asked_whether_it_wants_the_job(muster, stage):
    Path("hook.c").write_text("#include <muster/jobhook.h>\n#include <stdlib.h>\n"
                              "static int wants(muster_job* job) { abort(); }\nMUSTER_JOBHOOK(bad, .wants = wants);\n")
    run("cc", f"-I{stage}/include", "-shared", "-fPIC", "-o", "muster_mca_jobhook_bad.so", "hook.c")
    assert_named(muster.run(*on_path(Path.cwd()), "true", status=125), "head", "abort", "jobhook")


@pytest.mark.parametrize("call", ["job_starting", "rank_forked", "job_ending", "job_finished"])
def test_a_hook_that_crashes_in_its_own_process_ends_no_daemon(doomed, hosts, bad, call):
    doomed("start", *bad("none", "", "", "jobhook"), "-H", hosts(1, slots=1))
    done = doomed("run", "--bad-act", "crash", "--bad-in", call, *bad("", "", "", "jobhook")[:3], "true", status=125)
    assert "jobhook bad" in only_message(done) and "lost" not in done.stderr
    assert doomed("run", "hostname").stdout == "n1\n"


def test_a_crash_that_is_no_plugins_accuses_none(muster, hosts, bad):
    client = muster.start("run", *bad("", "", ""), "-H", hosts(1, slots=1), "sh", "-c", "echo $PPID; exec sleep 600")
    os.kill(int(client.wait_for("\n")), signal.SIGSEGV)
    assert "its daemon has died" in only_message(client.finish(125))


@pytest.mark.parametrize("call, framework", [("launch", "odls"), ("allocate", "ras")])
def test_a_crash_leaves_its_core(muster, bad, call, framework):
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    muster.run(*bad("segv", call, "head", framework), "true", status=125,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (limit, limit)))
    # Other machines hand their cores to a program.
    if limit == resource.RLIM_INFINITY and Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        assert len(list(Path().glob("core*"))) == 1


# ---- Hanging

@pytest.mark.parametrize("act", [checked("hang"), "spin"])
@pytest.mark.parametrize("on", ["head", "n1", "head,n1,n2"])
def test_the_time_limit_names_a_plugin_that_hangs(muster, hosts, bad, act, on):
    # In launch(), the head would hang before the workers had been started.
    done = muster.run(*bad(act, "timer" if "," in on else "launch", on), *PATIENT, "--timeout", 2,
                      "-H", f"head:1,{hosts(2, slots=1)}", *GOES, status=124)
    assert_named(done, on.split(",")[0], act)


@pytest.mark.parametrize("host", ["head", "n1"])
def test_ctrl_c_names_a_plugin_that_hangs(muster, hosts, bad, host):
    client = start_interruptible(muster, "run", *bad("hang", "launch", host), *PATIENT,
                                 "-H", f"head:1,{hosts(1, slots=1)}", "sleep", 600)
    wait_until(Path(f"acting.{host}").exists, "the plugin to hang")
    client.send_signal(signal.SIGINT)
    assert_named(client.finish(130), host, "hang")


@pytest.mark.threads
def test_the_client_names_a_plugin_that_waits_and_lets_it(muster, bad):
    client = muster.start("run", *bad("hang", "allocate", "head", "ras"), *IMPATIENT, "true", stderr=subprocess.STDOUT)
    client.wait_for("warning: the ras component bad did not return")
    client.send_signal(signal.SIGTERM)
    assert client.finish(None).returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_the_time_limit_names_a_plugin_that_hangs_in_the_client(muster, bad):
    done = muster.run(*bad("hang", "allocate", "head", "ras"), *PATIENT, "--timeout", 2, "true", status=124)
    assert_named(done, None, "hang", "ras")


@pytest.mark.parametrize("call, host", [("launch", "head"), ("close", "head"), ("launch", "n1")])
def test_the_host_timeout_ends_a_hang(muster, hosts, bad, call, host):
    done = muster.run(*bad("hang", call, host), *IMPATIENT, "-H", f"head:1,{hosts(1, slots=1)}", "true", status=125)
    assert_named(done, host, "hang")


@pytest.mark.sanitize
def test_a_plugin_that_is_only_slow_is_not_named(muster, hosts, bad):
    done = muster.run(*bad("nap", "launch", "head,n1"), "-H", f"head:1,{hosts(1, slots=1)}",
                      "sh", "-c", "sleep 1; exit 3", status=3)
    assert "component" not in done.stderr


def test_a_reset_during_a_slow_call_costs_nothing(muster, hosts, bad):
    def callers():
        links = hosts.run("n1", f"ss -Htnp state established dst {hosts.ipv4('head')}").stdout
        return set(re.findall(r"pid=(\d+)", links))

    client = muster.start("run", *bad("gate", "launch", "n1"), *PATIENT, "-H", hosts(1, slots=1), "true")
    wait_until(Path("acting.n1").exists, "the plugin to be called")
    [daemon, *_] = sorted(callers(), key=int)
    wait_until(lambda: callers() - {daemon}, "the keeper's call")
    hosts.reset("head", "n1")
    wait_until(lambda: callers() - {daemon}, "the keeper's next call")
    Path("go").touch()
    assert client.finish().stderr == ""


def test_a_plugin_may_take_its_time_to_close(muster, hosts, bad):
    assert muster.run(*bad("nap", "close", "n1"), "-H", hosts(1, slots=1), "true").stderr == ""
    wait_until(Path("rested").exists, "the plugin to finish")


def test_a_signal_during_a_slow_call_is_passed_on(muster, hosts, bad, baseline):
    client = muster.start("run", *bad("nap", "launch", "n1"), "-H", hosts(1, slots=1), "sleep", 600)
    wait_until(Path("acting.n1").exists, "the plugin to be called")
    daemons = [each for each in baseline.new_processes() if each.host == "n1" and "daemon" in each.argv]
    [keeper] = [each for each in daemons if each.parent not in [other.pid for other in daemons]]
    os.kill(keeper.pid, signal.SIGTERM)
    assert "signal 15" in only_message(client.finish(125)) and Path("rested").exists()


def test_an_epilog_is_not_awaited_on_a_host_that_hangs(muster, hosts, bad):
    done = muster.run(*bad("hang", "launch", "n1"), *PATIENT, "--mca", "jobhook_script_epilog", "true", "--timeout", 2,
                      "-H", hosts(1, slots=1), "true", status=124)
    assert_named(done, "n1", "hang")


def test_time_for_which_all_was_stopped_does_not_count(muster, hosts, bad, baseline):
    client = muster.start("run", *bad("gate", "launch", "head,n1"), "--mca", "runtime_host_timeout", 4,
                          "-H", f"head:1,{hosts(1, slots=1)}", "true")
    wait_until(Path("acting.head").exists, "the plugin to be called")
    # A login's processes still come and go.
    stopped = []
    while running := [each.pid for each in baseline.new_processes() if each.pid not in stopped]:
        for pid in running:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        stopped += running
    # The delay is the fault under test.
    run("sleep", 6)
    for pid in reversed(stopped):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)
    Path("go").touch()
    assert client.finish().stderr == ""


def test_ctrl_z_accuses_nobody(muster, hosts, bad):
    client = muster.start("run", *bad("", "timer", ""), "--mca", "runtime_host_timeout", 2, "-H",
                          f"head:1,{hosts(1, slots=1)}", "sh", "-c", f"echo ready; {until_exists('done')}")
    client.wait_for("ready", 2)
    client.send_signal(signal.SIGTSTP)
    run("sleep", 4)
    Path("done").touch()
    client.send_signal(signal.SIGCONT)
    assert client.finish().stderr == ""


# ---- On a standing DVM

@pytest.mark.parametrize("act", ["throw", "segv", "hang"])
def test_a_standing_worker_is_lost_for_that_reason(doomed, hosts, bad, act):
    doomed("start", *bad(act, "timer", "n2"), *IMPATIENT, "-H", hosts(2, slots=1))
    assert_named(doomed("run", *GOES, status=125), "n2", act)
    assert f"component bad {WORDS[act]}" in doomed("hosts").stdout
    assert doomed("run", "hostname").stdout == "n1\n"


@pytest.mark.parametrize("act", ["throw", "segv", "hang"])
def test_a_standing_head_names_it_to_its_clients_and_in_its_log(doomed, hosts, bad, act):
    doomed("start", *bad(act, "timer", "head"), *IMPATIENT, "-H", f"head:1,{hosts(1, slots=1)}")
    message = only_message(doomed("run", *GOES, status=125))
    for text in message, (directory() / "test.log").read_text():
        assert f"host head: the odls component bad {WORDS[act]}" in text


@pytest.mark.parametrize("host", ["head", "n1"])
def test_a_standing_daemon_is_named_while_it_hangs_and_serves_afterwards(doomed, hosts, bad, host):
    doomed("start", *bad("gate", "launch", host), *PATIENT, "-H", f"head:1,{hosts(1, slots=1)}")
    message = only_message(doomed("run", "--timeout", 2, "true", status=124))
    assert f"host {host}: the odls component bad did not return" in message
    Path("go").touch()
    doomed("run", "true")


def test_a_job_elsewhere_that_times_out_accuses_nobody(doomed, hosts, bad):
    doomed("start", *bad("gate", "launch", "n2"), *PATIENT, "-H", hosts(2, slots=1))
    job = doomed.detach("-H", "n2", "true")
    wait_until(Path("acting.n2").exists, "the plugin to be called")
    assert "component" not in doomed("run", "-H", "n1", "--timeout", 3, "sleep", 600, status=124).stderr
    Path("go").touch()
    doomed("wait", job)


def test_a_worker_that_has_joined(muster, doomed, hosts, bad):
    doomed("start", *bad("segv", "timer", "n1"), "--key-file", write_key("key"), "--port", 7001)
    worker = start_worker(muster, hosts, hosts(1), "--head", "head:7001")
    wait_until(lambda: "n1" in doomed.hosts(), "the worker to join")
    assert_named(doomed("run", "-H", "n1", "-n", 1, *GOES, status=125), "n1", "segv")
    assert "the odls component bad crashed" in only_message(worker.finish(125))
