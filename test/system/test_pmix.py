"""PMIx with real clients, by both paths: fences, lost ranks, gets, queries, and a server that fails."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from pmix import servers
from testhosts import wait_until

pytestmark = [pytest.mark.pmix, pytest.mark.usefixtures("pmix_path")]


@pytest.mark.parametrize("algorithm", ["direct", "rcd", "ring", "bruck"])
def test_each_algorithm_carries_fences(muster, hosts, fence, algorithm):
    def run(count, *options):
        return muster.run("--mca", "grpcomm", algorithm, "-H", hosts(count, slots=2), fence, *options).stdout
    count = 4 if algorithm == "rcd" else 5
    assert run(count, "-n", 20, "-b", 100) == f"size {2 * count}\n"
    assert run(count, "-n", 100) == f"size {2 * count}\n"
    assert run(2, "-b", 2 << 20) == "size 4\n"


def test_rcd_on_64_hosts(muster, hosts, fence):
    result = muster.run("--mca", "grpcomm", "rcd", "-H", hosts(64), fence, "-n", 2, "-b", 64)
    assert result.stdout == "size 64\n"


@pytest.mark.sanitize
@pytest.mark.parametrize("options", ["-n 5 -b 100 -d", "-n 5 -b 100 -g 4"])
def test_data_on_demand_and_subsets(muster, hosts, fence, options):
    result = muster.run("-H", hosts(3, slots=3), fence, *options.split())
    assert (result.stdout, result.stderr) == ("size 9\n", "")


def test_a_thousand_local_ranks(muster, fence):
    assert muster.run("-n", 1000, fence, timeout=300).stdout == "size 1000\n"


@pytest.mark.parametrize("leaves", ["-x", "-X"], ids=["unconnected", "connected"])
@pytest.mark.parametrize("data", [0, 100])
def test_with_keep_going_only_fences_that_need_the_lost_rank_fail(muster, hosts, fence, leaves, data):
    result = muster.run("--keep-going", "-H", hosts(2, slots=3), fence, "-k", "-g", 2, "-b", data, leaves, 0, status=3)
    assert sorted(result.stdout.splitlines()) == [
        f"rank {rank}: fence {'passed' if rank % 2 else 'failed'}" for rank in range(1, 6)]


def test_a_rank_that_finalizes_without_joining_a_fence_is_named(muster, hosts, calls):
    result = muster.run("-H", hosts(2, slots=2), "-n", 3, calls, "fence", ":", "-n", 1, calls, status=1)
    assert "rank 3 on n2" in result.stderr and "without joining" in result.stderr


def test_data_outlives_its_rank_and_a_rank_without_any_is_not_awaited(muster, hosts, calls):
    reader = [calls, "get", "key", 1, "get", "key", 2, "get", "key", 3, "get", "key", 99]
    result = muster.run("-H", hosts(2, slots=2), "-n", 1, *reader, ":", "-n", 2, "true", ":",
                        "-n", 1, "sh", "-c", f"{calls} put key value >/dev/null")
    assert result.stdout.splitlines() == ["get failed", "get failed", "get ok value", "get failed"]


def test_facts_of_the_job(muster, hosts, calls):
    questions = "get pmix.hname 2 get pmix.lrank 3 get pmix.num.nodes * get pmix.lpeers * get pmix.univ.size *".split()
    result = muster.run("-H", hosts(3, slots=2), "-n", 1, calls, *questions, ":", "-n", 3, "true")
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["n2", "1", "2", "0,1", "6"]


def test_queries_for_jobs_and_ranks(muster, hosts, calls):
    script = f'echo $PMIX_NAMESPACE $$; exec {calls} fence jobs table local-table fence'
    result = muster.run("-H", hosts(2), "-n", 1, "sh", "-c", script, ":",
                        "-n", 1, "sh", "-c", f"exec {calls} fence fence >/dev/null")
    (name, pid), _, jobs, table, local, _ = map(str.split, result.stdout.splitlines())
    assert jobs == ["query", "ok", name]
    assert local == table[:3] == ["query", "ok", f"0:n1:sh:{pid}"]
    assert table[3].startswith("1:n2:sh:") and len(table) == 4


def test_log_and_abort_reach_the_user(muster, hosts, calls):
    result = muster.run("-H", hosts(1), calls, "log", "a note\n", "abort", 9, "out of coffee", status=9)
    assert "a note\n" in result.stderr and "out of coffee" in result.stderr


@pytest.mark.parametrize("fault, cause", [(signal.SIGKILL, "killed by signal 9"), (signal.SIGSTOP, "does not respond")])
def test_a_server_that_dies_or_hangs_fails_its_own_job_alone(muster, baseline, calls, tmp_path, fault, cause):
    patience = 5 if fault == signal.SIGSTOP else 60
    muster("start", "--dvm", "d", "-H", "localhost:2", "--mca", "pmi_pmix_timeout", patience)
    victim = muster.start("run", "--dvm", "d", "-n", 1, calls, "wait-for", "go", "put", "a", "b")
    victim.wait_for("waiting")
    [server] = servers(baseline)
    os.kill(server.pid, fault)
    (tmp_path / "go").touch()
    assert cause in victim.finish(status=125).stderr
    assert muster.run("--dvm", "d", "-n", 2, calls, "fence").stdout == "fence ok\n" * 2
    muster("stop", "--dvm", "d")


def test_a_finalize_counts_though_the_rank_has_left_before_the_server_reads_it(muster, baseline, calls):
    """A client gives up waiting for the answer after some seconds."""
    job = muster.start("run", "-n", 1, "sh", "-c", f"echo $$; exec {calls} fence wait-for go")
    rank = Path("/proc", job.wait_for("waiting").split()[0])
    [server] = servers(baseline)
    os.kill(server.pid, signal.SIGSTOP)
    Path("go").touch()
    wait_until(lambda: not rank.exists(), "the rank's exit")
    with contextlib.suppress(ProcessLookupError):  # The relay does not need the server to end the job.
        os.kill(server.pid, signal.SIGCONT)
    assert job.finish().stderr == ""


@pytest.mark.parametrize("script", [
    pytest.param("{} no-such-call", id="closed"),
    pytest.param("{} fence touch joined wait-for never & until [ -e joined ]; do sleep 0.1; done", id="open")])
def test_a_connection_that_is_never_finalized_fails_the_job(muster, calls, script):
    result = muster.run("-n", 1, "sh", "-c", script.format(calls) + "; exit 0", status=1)
    assert "without finalizing" in result.stderr


def test_a_rank_s_program_after_one_that_did_not_finalize(muster, calls, pmix_path):
    """It may run, but libpmix cannot serve its fences."""
    first = f"{calls} fence no-such-call"
    job = muster.start("run", "-n", 2, "sh", "-c", f"{first}; {calls} put k v collect; sleep 1000")
    job.wait_for("after one that left without finalizing", stream="stderr")
    if pmix_path == "off":
        job.terminate()
    job.finish(status=1 if pmix_path == "auto" else 143)
    result = muster.run("-n", 1, "sh", "-c", f"{first}; {calls} put k v; exit 3", status=3)
    assert "put ok" in result.stdout


def test_a_dvm_keeps_a_spare_server_from_its_second_job_on(muster, baseline, calls, tmp_path, pmix_path):
    muster("start", "--dvm", "d", "-H", "localhost:2")

    def run_job(binding="none"):
        """Returns the pids of the servers while the job runs."""
        (tmp_path / "go").unlink(missing_ok=True)
        job = muster.start("run", "--dvm", "d", "--bind-to", binding, "-n", 2,
                           calls, "wait-for", "go", "put", "a", "b", "fence")
        job.wait_for("waiting", 2)
        pids = {server.pid for server in servers(baseline)}
        (tmp_path / "go").touch()
        assert job.finish().stdout.count("fence ok") == 2
        return pids

    def spare_beside(used):
        wait_until(lambda: {server.pid for server in servers(baseline)} - used, "a spare server")
        [spare] = {server.pid for server in servers(baseline)} - used
        return spare

    used = run_job()
    wait_until(lambda: not servers(baseline), "the first job's server to go")
    used |= run_job()
    if pmix_path == "auto":
        spare = spare_beside(used)
        assert run_job() - used == {spare}
        used.add(spare)
        misfit = spare_beside(used)
        # Bound ranks need a server that knows the topology, and the next spare is of that kind.
        during = run_job("hwthread:overload-allowed")
        assert misfit in during and len(during - used) == 2
        wait_until(lambda: not Path(f"/proc/{misfit}").exists(), "the misfit spare to go")
        used |= during
        spare = spare_beside(used)
        os.kill(spare, signal.SIGKILL)
        wait_until(lambda: not Path(f"/proc/{spare}").exists(), "the dead spare to be reaped")
    assert len(run_job() - used) == 1
    muster("stop", "--dvm", "d")
