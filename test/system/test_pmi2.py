"""PMI-2, spoken by Slurm's libpmi2."""
import shlex

import pytest

from harness import only_message


@pytest.fixture
def steps(program):
    return lambda text: [program("pmi2_calls", "pmi2"), *shlex.split(text)]


def lines(result):
    return sorted(result.stdout.splitlines())


@pytest.mark.parametrize("host_count, mapping", [(1, "(0,1,3)"), (2, "(0,1,2),(1,1,1)")])
def test_ranks_know_their_job(muster, hosts, steps, host_count, mapping):
    asks = steps("who job-id job-attribute PMI_process_mapping job-attribute universeSize job-attribute absent")
    result = lines(muster.run("-H", hosts(host_count, slots=4 // host_count), "-n", 1, *asks, ":", "-n", 2, *asks))
    assert result[:9] == sorted([f"job-attribute {value}" for value in (f"(vector,{mapping})", 4, "failed")] * 3)
    assert result[9:12] == [result[9]] * 3 and "@" in result[9]
    assert result[12:] == [f"who {rank} of 3, program {min(rank, 1)}, spawned 0" for rank in range(3)]


@pytest.mark.sanitize
@pytest.mark.parametrize("host_count", [1, 3])
def test_each_fence_shares_what_was_put(muster, hosts, steps, host_count):
    result = muster.run("-H", hosts(host_count, slots=6 // host_count), *steps(
        "put a% '%;= x;' fence get a5 put b% second% fence get b0 on 0 get absent"))
    assert lines(result) == ["get 5;= x;"] * 6 + ["get failed"] + ["get second0"] * 6


def test_both_dialects_share_one_store(muster, hosts, steps):
    pmi1 = """for request in 'init pmi_version=1' 'put key=k1 value=one' barrier_in 'get key=k0' finalize; do
                echo "cmd=$request" >&$PMI_FD; read -r reply <&$PMI_FD; echo "$reply"
              done | grep -o 'value=.*'"""
    result = muster.run("-H", hosts(2), "-n", 1, *steps("put k0 two fence get k1"), ":", "-n", 1, "bash", "-c", pmi1)
    assert lines(result) == ["get one", "value=two"]


@pytest.mark.sanitize
def test_node_attributes_stay_on_their_host_and_can_be_awaited(muster, hosts, steps):
    result = muster.run("-H", hosts(2, slots=2), *steps(
        "on 1 node-put ping 1 on 0 node-wait ping on 0 node-put pong 0 on 1 node-wait pong fence on 2 node-get ping"))
    assert lines(result) == ["node-get failed", "node-wait 0", "node-wait 1"]


@pytest.mark.parametrize("script, count", [("node-wait key", 2), ("on 0 node-wait key", 1),
                                           ("on 0 node-wait key fence", 1)])
def test_a_wait_for_a_node_attribute_that_nobody_can_put_fails(muster, steps, script, count):
    assert muster.run("-n", 2, *steps(script)).stdout == "node-wait failed\n" * count


def test_names_are_shared_by_hosts(muster, hosts, steps):
    result = muster.run("-H", hosts(2), *steps(
        "on 0 publish name port fence on 1 publish name again on 1 lookup name fence on 0 unpublish name fence "
        "on 1 lookup name"))
    assert result.stdout == "publish failed\nlookup port\nlookup failed\n"


@pytest.mark.sanitize
def test_a_spawn_of_two_programs(muster, hosts, steps, tmp_path):
    # Only a job that runs has a name, so the children wait until the parent has heard it.
    child = f"until [ -e {tmp_path}/go ]; do sleep 0.01; done; {steps('')[0]} who get gift on 0 job-id fence"
    job = muster.start("run", "-H", hosts(2, slots=2), "-n", 1, *steps("spawn"), child, f"{child}; pwd")
    job.wait_for("spawn ")
    (tmp_path / "go").touch()
    result = lines(job.finish())
    name = result[5].removeprefix("job-id ")
    assert result == ["/", "/", *["get a;b"] * 3, f"job-id {name}", f"spawn {name}",
                      *(f"who {rank} of 3, program {min(rank, 1)}, spawned 1" for rank in range(3))]


def test_a_failed_spawn_returns_an_error(muster, hosts, steps):
    result = muster.run("-H", hosts(2), "-n", 1, *steps("spawn-one ./absent"))
    assert result.stdout == "spawn-one failed\n" and "absent" in result.stderr


@pytest.mark.parametrize("script, words", [("ring x", "the PMI-2 command 'ring'"),
                                           ("connect other", "the PMI-2 command 'job-connect'"),
                                           ("get-of other key", "a PMI-2 key of another job")])
def test_what_is_not_served_fails_on_every_rank_and_is_named_once(muster, hosts, steps, script, words):
    result = muster.run("-H", hosts(2), *steps(script))
    assert result.stdout == f"{script.split()[0]} failed\n" * 2
    assert result.stderr.count(words) == 1


@pytest.mark.parametrize("script, status, cause", [
    ("on 1 abort 'no; more' fence", 1, "aborted the job with code 1: no; more"),
    ("on 1 exit 0 fence", 1, "without finalizing"),
    ("on 1 exit 3 fence", 3, "status 3"),
    ("on 0 fence", 1, "without joining a fence")])
def test_a_rank_that_leaves_ends_the_job(muster, hosts, steps, script, status, cause):
    message = only_message(muster.run("-H", hosts(2), *steps(script), status=status))
    assert "rank 1 on n2" in message and cause in message


@pytest.mark.parametrize("script", ["fence", "node-wait key"])
def test_a_rank_that_never_initializes_is_named(muster, steps, script):
    message = only_message(muster.run("-n", 1, *steps(script), ":", "-n", 1, "true", status=1))
    assert "rank 1 on" in message and "without joining the wire-up" in message


def test_with_keep_going_what_needs_a_lost_rank_fails(muster, hosts, steps):
    result = muster.run("--keep-going", "-H", hosts(2, slots=3), "-n", 4,
                        *steps("on 1 exit 3 on 0 node-wait key fence fence"), status=3)
    assert lines(result) == ["fence failed"] * 6 + ["node-wait failed"]


def test_garbage_ends_the_job_with_its_cause(muster):
    script = "printf '12    cmd=kvs-put;' >&$PMI_FD; exec sleep 600"
    result = muster.run("-n", 1, "bash", "-c", script, status=125)
    assert "rank 0 broke the PMI-2 protocol: a request lacks the field key" in result.stderr
