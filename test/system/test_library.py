"""libmuster: its examples, and the scenarios of test/programs/library_*.cpp."""
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

import harness
import testhosts
from standing import start_worker, write_key

TOTAL = 319_999_999 * 320_000_000 // 2


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However loaded the machine is, each rank gets its first fragment."""
    monkeypatch.setenv("MUSTER_MCA_runtime_library_answer_timeout", "600")


def check_done(result, size, missing=()):
    done = [line for line in result.stdout.splitlines() if line.startswith("done")]
    expected = [f"done {rank} of {size}" for rank in range(size) if rank not in missing]
    assert sorted(done) == expected, result.stderr


def check_sum(output, size, hosts):
    assert f"total {TOTAL}\ntotal with result buffers {TOTAL}\ncorrect on {size} ranks\n" in output
    places = dict(re.findall(r"fragment (\d+) ran on (\S+)", output))
    assert len(places) == 32 and set(places.values()) == set(hosts)


def test_fragmented_sum(muster, hosts, application):
    result = muster.run("-H", hosts(3), "--mca", "transport_base_verbose", 10, application("fragmented_sum"))
    check_sum(result.stdout, 3, hosts.names(3))
    assert "link by tcp" in result.stderr


def test_fragmented_sum_on_hosts_that_joined_by_multicast(muster, hosts, application):
    write_key("key")
    group = ["--multicast", "239.77.0.9"]
    workers = [start_worker(muster, hosts, host, *group, "--slots", 1) for host in hosts.names(2)]
    muster("start", "--dvm", "lab", "--key-file", "key", *group, "--workers", 2)
    check_sum(muster.run("--dvm", "lab", application("fragmented_sum")).stdout, 2, hosts.names(2))
    muster("stop")
    for worker in workers:
        worker.finish()


@pytest.mark.parametrize("worker", ["greeter", "relay"])
def test_resource_plan(muster, hosts, application, worker):
    result = muster.run("-H", hosts(2, slots=2), "--map-by", "node", application("resource_plan"), worker)
    assert result.stdout == f"host n1: 0 2\nhost n2: 1 3\n{worker} correct on 4 ranks\n"


@pytest.mark.parametrize("lines, shares", [([], [33, 33, 34]), ([2], [0, 1, 1])])
def test_trace_server(muster, hosts, application, lines, shares):
    output = muster.run("-H", hosts(2, slots=2), application("trace_server"), *lines).stdout
    assert [int(count) for count in re.findall(r"sent (\d+) lines", output)] == 2 * shares
    assert output.endswith(f"{sum(shares)} compressed lines match the serial run\ncorrect on 4 ranks\n")


@pytest.mark.parametrize("example", ["fragmented_sum", "resource_plan", "trace_server"])
def test_examples_alone_with_no_environment(application, example):
    assert harness.run("env", "-i", application(example)).stdout.endswith("correct on 1 ranks\n")


def test_the_installation_may_move(stage, tmp_path):
    moved = tmp_path / "moved"
    shutil.copytree(stage / "lib", moved / "lib", symlinks=True)
    flags = harness.run("pkg-config", "--cflags", "--libs", "muster", env={"PKG_CONFIG_PATH": moved / "lib/pkgconfig"})
    assert str(stage) not in flags.stdout and f"-rpath,{moved}/lib" in flags.stdout


@pytest.mark.sanitize
@pytest.mark.threads
@pytest.mark.parametrize("algorithm, size", [("direct", 1), ("direct", 3), ("rcd", 4), ("ring", 3), ("bruck", 3)])
def test_collectives_and_channels(muster, hosts, application, algorithm, size):
    result = muster.run("-H", hosts(2), "-n", size, "--mca", "grpcomm", algorithm, "--mca", "grpcomm_base_verbose", 10,
                        application("library_messages"), "collectives", "channels", "cancelling", "full_queue")
    check_done(result, size)
    assert f"allgather by {algorithm} for a broadcast" in result.stderr


def test_spinning_changes_no_result(muster, application):
    result = muster.run("-n", 2, "--mca", "runtime_library_spin", "1ms", application("library_messages"), "channels")
    check_done(result, 2)


def test_a_rank_that_has_left_fails_what_needs_it(muster, hosts, application):
    check_done(muster.run("-H", hosts(3), application("library_messages"), "left_peer"), 3)


@pytest.mark.sanitize
def test_a_lost_rank_fails_what_needs_it(muster, hosts, application):
    result = muster.run("-H", hosts(3), "--keep-going", application("library_messages"), "lost_peer", status=137)
    check_done(result, 3, missing=[1])


@pytest.mark.sanitize
@pytest.mark.threads
def test_fragmented_jobs(muster, hosts, application):
    result = muster.run("-H", hosts(2), "-n", 3, "--map-by", "node", "--mca", "runtime_library_threads", 2,
                        application("library_jobs"), "schedules", "faults", "cancelling", "balancing",
                        "all_are_clients")
    check_done(result, 3)
    assert result.stderr == "[n2, rank 1] warning: hello from fragment 1\n"


@pytest.mark.threads
@pytest.mark.parametrize("binding", ["none", "hwthread"])
def test_threads_follow_the_binding(muster, application, binding):
    check_done(muster.run("-n", 1, "--bind-to", binding, application("library_jobs"), "threads", "schedules"), 1)


@pytest.mark.threads
def test_a_rank_that_makes_no_progress_holds_up_no_job(muster, application):
    job = [application("library_jobs"), "busy_worker"]
    check_done(muster.run("-n", 3, "--mca", "runtime_library_answer_timeout", "50ms", *job), 3)


@pytest.mark.sanitize
@pytest.mark.threads
def test_a_dead_workers_fragments_run_elsewhere(muster, hosts, application):
    result = muster.run("-H", hosts(3), "--keep-going", application("library_jobs"), "dying_worker", status=137)
    check_done(result, 3, missing=[1])


def test_a_lost_hosts_fragments_run_elsewhere(muster, hosts, application):
    """No link to the worker closes, so only the launcher can tell."""
    job = muster.start("run", "-H", hosts(3), "--keep-going", "--mca", "runtime_host_timeout", 5,
                       application("library_jobs"), "silent_worker")
    job.wait_for("[n2, rank 1] info: hanging", stream="stderr")
    hosts.cut_off("n2")
    check_done(job.finish(125), 3, missing=[1])


TIMEOUT = 4
# For the ranks alone: the daemons' own links are not what is tested.
IMPATIENT_RANKS = ["-x", f"MUSTER_MCA_runtime_host_timeout={TIMEOUT}"]


def start_links_in_all_states(muster, hosts, application, *options):
    """Rank 0 on n1, with an idle link, a busy one, a full one and one that is yet to be made, all to n2."""
    hosts.names(2)
    job = muster.start("run", *options, "-H", "n1:1,n2:4", application("library_outages"), "links_in_all_states")
    job.wait_for("ready")
    job.wait_for("pid")
    return job


def drop_from(hosts, source, target):
    hosts.firewall(target, f"ip saddr {hosts.ipv4(source)} drop", f"ip6 saddr {hosts.ipv6(source)} drop")


def check_all_lost(job):
    Path("begun").touch()
    assert sorted(re.findall(r"^rank (\d) on n2 is lost: ", job.finish(7).stdout, re.MULTILINE)) == list("1234")


def check_all_answer(job):
    Path("over").touch()
    result = job.finish()
    assert result.stdout.count("has answered") == 4
    check_done(result, 5)


@pytest.mark.sanitize
@pytest.mark.parametrize("ways", [[("n1", "n2"), ("n2", "n1")], [("n1", "n2")], [("n2", "n1")]],
                         ids=["both", "outward", "inward"])
def test_a_partition_is_noticed_on_a_link_in_any_state(muster, hosts, application, ways):
    job = start_links_in_all_states(muster, hosts, application, *IMPATIENT_RANKS)
    for source, target in ways:
        drop_from(hosts, source, target)
    check_all_lost(job)


def test_the_ranks_have_the_host_timeout_of_their_dvm(muster, hosts, application):
    muster("start", "--dvm", "d", "-H", f"{hosts(2, slots=4)}", "--mca", "runtime_host_timeout", 45)
    job = start_links_in_all_states(muster, hosts, application, "--dvm", "d")
    keepalives = hosts.run("n1", "ss --tcp --numeric --options --processes --no-header").stdout.splitlines()
    pid = re.search(r"pid (\d+)", job.output())[1]
    assert b"MUSTER_MCA_runtime_host_timeout=45\0" in Path(f"/proc/{pid}/environ").read_bytes()
    owners = {re.search(r'users:\(\("(\w+)', line)[1] for line in keepalives if "timer:(keepalive" in line}
    assert owners == {"library_outages"}, "the daemons' links must have no keepalives"
    Path("begun").touch()
    check_all_answer(job)
    muster("stop", "--dvm", "d")


@pytest.mark.parametrize("fault", ["drop", "no route"])
def test_a_short_outage_costs_nothing_on_a_link_in_any_state(muster, hosts, application, fault):
    """It is long enough for TCP's next retransmission, 12.6 s after the first, to come too late."""
    job = start_links_in_all_states(muster, hosts, application, "-x", "MUSTER_MCA_runtime_host_timeout=11")
    routes = f"ip route VERB unreachable {hosts.ipv4('n2')}; ip route VERB unreachable {hosts.ipv6('n2')}"
    if fault == "drop":
        drop_from(hosts, "n2", "n1")
    else:
        hosts.change("n1", routes.replace("VERB", "add"))
    Path("begun").touch()
    time.sleep(7)
    hosts.run("n1", "nft flush ruleset" if fault == "drop" else routes.replace("VERB", "delete"))
    check_all_answer(job)


def test_ranks_that_compute_or_are_stopped_are_never_given_up(muster, hosts, application):
    job = start_links_in_all_states(muster, hosts, application, "-x", "MUSTER_MCA_runtime_host_timeout=2")
    reader = int(re.search(r"pid (\d+)", job.output())[1])
    os.kill(reader, signal.SIGSTOP)
    Path("begun").touch()
    time.sleep(13)  # By then the probes of the full window are more than twice the timeout apart.
    os.kill(reader, signal.SIGCONT)
    check_all_answer(job)


def test_under_open_mpis_launcher(hosts, application):
    result = harness.run("mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent",
                         testhosts.AGENT, "-H", hosts(2, slots=2), application("resource_plan"))
    assert result.stdout == "host n1: 0 1\nhost n2: 2 3\ngreeter correct on 4 ranks\n"


def test_a_launcher_without_pmix_is_refused(application):
    result = harness.run("mpiexec.hydra", "-n", 2, application("resource_plan"), status=None)
    assert result.returncode != 0 and "offers no PMIx" in result.stderr and "correct" not in result.stdout


@pytest.mark.parametrize("order", ["mpi-outside", "mpi-inside"])
def test_beside_open_mpi(muster, hosts, application, order):
    check_done(muster.run("-H", hosts(2, slots=2), application("library_beside_mpi", "ompi-c"), order), 4)


def test_the_same_patterns_in_plain_mpi(muster, hosts, program):
    plan = muster.run("-H", hosts(2, slots=2), program("mpi_resource_plan", "openmpi"), "greeter")
    assert plan.stdout == "rank 0 on n1\nrank 1 on n1\nrank 2 on n2\nrank 3 on n2\ncorrect on 4 ranks\n"
    trace = muster.run("-H", hosts(2, slots=2), program("mpi_trace_server", "mpich", "-lz"), 50)
    assert trace.stdout == 2 * "50 lines from 3 workers match the serial run\n"
