"""Muster behaves the same whatever it inherits."""
import json
import os
import resource
import signal
from pathlib import Path

import pytest

import harness


def in_shell(muster, prelude, *words, redirections="", **options):
    return harness.run("bash", "-c", f'{prelude}; exec "$@" {redirections}', "bash", muster.path, *words, **options)


def test_ranks_start_with_clean_signals_whatever_was_ignored_or_blocked(muster, hosts):
    def spoil():
        numbers = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    result = muster.run("-H", hosts(1) + ",head", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status", preexec_fn=spoil)
    assert [int(line.split()[1], 16) & 0x7fffffff for line in result.stdout.splitlines()] == [0] * 4

    job = muster.start("run", "-n", 1, "sh", "-c", "echo ready; exec sleep 600", preexec_fn=spoil)
    job.wait_for("ready")
    job.terminate()
    job.finish(143)


def test_closed_standard_streams_do_no_harm(muster):
    in_shell(muster, ":", "run", "-n", 2, "sh", "-c", "cat && echo out && echo error >&2 && touch ran$MUSTER_RANK",
             redirections="<&- >&- 2>&-")
    assert sorted(os.listdir()) == ["ran0", "ran1"]


def test_stray_descriptors_do_not_reach_the_ranks(muster):
    result = in_shell(muster, "exec 9>stray 200>stray", "run", "-n", 1, "ls", "-l", "/proc/self/fd")
    assert "pipe:" in result.stdout and "stray" not in result.stdout


def test_stray_descriptors_are_closed_on_a_kernel_without_close_range(muster):
    old_kernel = "strace --follow-forks --output=trace --trace=close_range --inject=close_range:error=ENOSYS"
    words = "run", "-n", 1, "ls", "/proc/self/fd"
    result = in_shell(muster, f'exec 9>stray 200>stray; set -- {old_kernel} "$@"', *words)
    assert result.stdout == muster(*words).stdout
    assert "INJECTED" in Path("trace").read_text()


@pytest.mark.parametrize("folder", ["/no/such/folder", "/proc", "", "relative", "long" * 50])
def test_any_tmpdir_will_do(muster, program, folder):
    if folder.startswith("long"):
        folder = Path(folder, "with space", folder).resolve()
        folder.mkdir(parents=True)
    assert muster.run("-n", 2, program("mpi_hello", "mpich"), env={"TMPDIR": folder}).stdout == "size 2\n"


def test_a_local_job_needs_no_name_and_no_network(muster):
    alone = ["unshare", "--net", "--uts", "sh", "-c", 'hostname unknown.invalid; exec "$@"', "sh"]
    assert harness.run(*alone, muster.path, "run", "-n", 2, "hostname").stdout == "unknown.invalid\n" * 2


def test_muster_runs_inside_a_rank(muster, program):
    inner = [muster.path, "run", "-n", 3, program("mpi_hello", "mpich")]
    assert muster.run("-n", 2, *inner).stdout == "size 3\n" * 2


def test_launches_side_by_side_do_not_meet(muster, hosts):
    names = hosts(2)
    jobs = [muster.start("run", "-H", names, "sh", "-c", f"echo {index} $MUSTER_SIZE") for index in range(6)]
    assert [job.finish().stdout for job in jobs] == [f"{index} 2\n" * 2 for index in range(6)]


def test_a_thousand_ranks_run_and_keep_the_original_descriptor_limit(muster):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("the hard limit on descriptors is too low")
    assert in_shell(muster, "ulimit -Sn 256", "run", "-n", 1000, "sh", "-c", "ulimit -n").stdout == "256\n" * 1000


def test_a_hard_limit_that_is_too_low_is_refused_before_anything_starts(muster):
    result = in_shell(muster, "ulimit -n 100", "run", "-n", 200, "touch", "ran", status=125)
    assert "ulimit" in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("options", [[], ["-H", "localhost:10000000"], ["-H", "localhost:1", "--oversubscribe"]])
def test_a_job_too_large_for_the_descriptors_is_refused_before_it_takes_memory(muster, options):
    result = in_shell(muster, "ulimit -n 1000 -d 100000", "run", *options, "-n", 10_000_000, "true", status=125)
    assert "10000000 ranks need 30000024 open descriptors" in result.stderr


def test_thousands_of_programs_and_variables_fit_into_little_memory(muster):
    variables = [word for index in range(1000) for word in ("-genv", f"V{index}=1", "--mca", f"btl_v{index}", 1)]
    programs = [word for _ in range(4000) for word in (":", "-n", 1, "true")]
    result = in_shell(muster, "ulimit -d 100000", "run", "--dry-run", "--json", *variables, *programs[1:])
    assert len(json.loads(result.stdout)["ranks"]) == 4000


def test_a_working_directory_that_is_gone_is_named(muster):
    result = in_shell(muster, "mkdir gone; cd gone; rmdir ../gone", "run", "true", status=2)
    assert "working directory" in result.stderr
