"""PMIx beyond the wire-up, by both paths: waits and their limits, groups, events, job control and facts."""
import math
import os
import signal
from pathlib import Path

import pytest

import harness
from pmix import said_by, scripted

pytestmark = [pytest.mark.pmix, pytest.mark.usefixtures("pmix_path")]


@pytest.fixture
def play(muster, hosts, calls):
    """Runs a rank for each script, two to a host."""
    def run(*scripts, slots=2):
        return muster.run("-l", "-H", hosts(math.ceil(len(scripts) / slots), slots=slots), *scripted(calls, *scripts))
    return run


@pytest.fixture
def told_of_failure(pmix_path, libpmix_major):
    """How many of a host's two ranks hear that a fence has failed. Left to themselves, libpmix 5 and 6 tell one."""
    return 1 if pmix_path == "off" and libpmix_major > 4 else 2


@pytest.fixture
def native_calls(program, libpmix_major):
    """With the server's own libpmix."""
    return program("pmix_calls", {4: "pmix", 5: "pmix5", 6: "pmix6"}[libpmix_major])


# ---- Waits and their limits

@pytest.mark.sanitize
@pytest.mark.parametrize("before", ["", "put other x"], ids=["first", "later"])
def test_a_get_waits_for_a_key_that_another_host_commits(play, before):
    result = play("fence get k 2", "fence", f"{before} fence sleep 1 put k late wait-for done",
                  "fence get k 2 touch done")
    assert said_by(0, result, "get") == ["get ok late"]


def test_a_get_with_a_limit_waits_for_a_key_on_its_own_host(play):
    result = play("fence limit 60 get k 1 touch done", "put other x fence sleep 3 put k late wait-for done")
    assert said_by(0, result, "get") == ["get ok late"]


def test_a_key_that_is_named_like_a_directive_is_only_absent(play):
    assert said_by(0, play("fence get pmix.timeout 2", "fence", "put other x fence"), "get") == ["get failed"]


def test_a_get_ends_when_the_owner_exits_without_the_key(play):
    assert said_by(0, play("fence get k 2", "fence", "put other x fence"), "get") == ["get failed"]


@pytest.mark.parametrize("before", ["", "put other x"], ids=["first", "later"])
def test_a_get_keeps_its_time_limit(play, before):
    result = play("fence limit 1 get k 2 touch done", "fence", f"{before} fence wait-for done")
    assert said_by(0, result, "get") == ["get timed out"]


@pytest.mark.sanitize
@pytest.mark.parametrize("call", ["fence", "collect"])
def test_a_fence_keeps_its_time_limit_and_can_be_tried_again(play, told_of_failure, call):
    """On n1 the fence has begun when the time is up. On n2 it still lacks a local rank."""
    hasty = [f"fence limit 1 {call} touch {rank} limit 0 {call} fence" for rank in range(3)]
    result = play(*hasty, f"fence wait-for 0 wait-for 1 wait-for 2 {call} fence", slots=told_of_failure)
    for rank in range(3):
        assert [line for line in said_by(rank, result)[1:] if line.startswith(("fence", "collect"))] == [
            f"{call} timed out", f"{call} ok", "fence ok"]
    assert ("on its second try" in result.stderr) == (call == "collect")


@pytest.mark.parametrize("call", ["fence", "collect"])
def test_a_second_try_passes_a_fence_that_the_others_have_left(play, call):
    result = play(f"fence limit 1 {call} touch gone wait-for passed sleep 1 limit 0 {call} fence",
                  f"fence wait-for gone {call} touch passed fence", slots=1)
    assert said_by(0, result)[-2:] == [f"{call} ok", "fence ok"] and said_by(1, result)[-1] == "fence ok"


def test_ranks_that_never_come_to_a_fence_with_a_limit_fail_nothing(play, told_of_failure):
    result = play("limit 1 fence", "limit 1 fence", "", "")
    assert result.stdout.count("fence timed out") == told_of_failure
    assert ("tell only one rank" in result.stderr) == (told_of_failure == 1)


# ---- Groups and process sets

@pytest.mark.sanitize
def test_groups_have_one_id_each(muster, hosts, native_calls, pmix_path, libpmix_major):
    """Each host has a group of its own. Then two in turn, of one name, span the hosts."""
    fence = "fence" if (pmix_path, libpmix_major) == ("off", 5) else "group-fence all"
    everyone = f"group all 0,1,2,3 {fence} ungroup all"
    scripts = [f"group left 0,1 ungroup left {everyone} {everyone}"] * 2 + [
        f"group right 2,3 ungroup right {everyone} {everyone}"] * 2
    result = muster.run("-H", hosts(2, slots=2), *scripted(native_calls, *scripts))
    made = [line for line in result.stdout.splitlines() if line.startswith("group")]
    assert sorted(made.count(line) for line in set(made)) == [2, 2, 4, 4]
    assert len({line.split()[-1] for line in made}) == 4 and "failed" not in result.stdout


def test_a_group_that_has_timed_out_fails_again_at_once(muster, hosts, native_calls):
    twice = "limit 1 group pair 0,1 limit 0 group pair 0,1 touch done"
    result = muster.run("-H", hosts(2), *scripted(native_calls, twice, "wait-for done"))
    assert [line for line in result.stdout.splitlines() if "group" in line] == ["group timed out", "group failed"]
    assert "under another name" in result.stderr


def test_a_group_with_a_job_that_has_ended_fails(muster, hosts, native_calls):
    child = harness.script("child", "true")
    result = muster.run("-H", hosts(2), "-n", 1, native_calls, "spawn", 1, child, "outlive", "family-group", "all")
    assert result.stdout.splitlines()[-1] == "group failed"


def test_a_member_that_leaves_a_group_waiting_is_named(muster, hosts, native_calls):
    result = muster.run("-H", hosts(2), *scripted(native_calls, "group pair 0,1", ""), status=1)
    assert "rank 1 on n2" in result.stderr and "without joining" in result.stderr


def test_process_sets_are_listed_with_their_members(muster, hosts, calls):
    questions = "query pmix.qry.psets members sea get pmix.pset.nm 0".split()
    result = muster.run("-H", hosts(2, slots=2), "--pset", "air", "-n", 1, calls, *questions, ":",
                        "--pset", "sea", "-n", 2, "true", ":", "-n", 1, "true")
    assert result.stdout.splitlines() == ["query ok air,sea", "query ok 1 2", "get ok air"]


# ---- Events

@pytest.mark.sanitize
def test_an_event_reaches_every_host(play):
    result = play("fence notify job news fence", *["listen fence hear fence"] * 3)
    assert [said_by(rank, result, "heard") for rank in (1, 2, 3)] == [["heard news from 0"]] * 3


def test_an_event_waits_for_a_rank_that_connects_later(muster, hosts, calls):
    result = muster.run("-H", hosts(2), "-n", 1, calls, *"notify job news touch sent fence".split(), ":",
                        "-n", 1, "sh", "-c", f"{harness.until_exists('sent')}; {calls} listen hear fence")
    assert "heard news" in result.stdout


def test_an_event_for_the_session_reaches_a_spawned_job(muster, hosts, calls):
    child = harness.script("child", f"exec {calls} listen touch ready hear touch done")
    result = muster.run("-H", hosts(2, slots=1), "-n", 1, calls, "spawn", 1, child,
                        *"wait-for ready notify family news wait-for done".split())
    assert "heard news from 0" in result.stdout


# ---- Job control

@pytest.mark.sanitize
def test_a_registered_file_is_removed_when_its_rank_is_killed(muster, hosts, calls, tmp_path):
    job = muster.start("run", "-H", hosts(1), "sh", "-c",
                       f"echo $$; exec {calls} touch mine cleanup {tmp_path}/mine wait-for never")
    pid = int(job.wait_for("waiting").split()[0])
    assert Path("mine").exists()
    os.kill(pid, signal.SIGKILL)
    job.finish(status=137)
    assert not Path("mine").exists()


def test_data_is_still_fetched_from_a_host_that_has_cleaned_up(muster, hosts, calls, tmp_path):
    Path("mine").touch()
    result = muster.run("-H", hosts(2), "-n", 1, "sh", "-c", f"while [ -e mine ]; do sleep 0.02; done; {calls} get k 1",
                        ":", "-n", 1, calls, "put", "k", "v", "cleanup", tmp_path / "mine")
    assert "get ok v" in result.stdout


def test_a_rank_signals_one_on_another_host(muster, hosts, calls):
    target = f"trap 'echo got it; exit 0' USR1; touch ready; {harness.until_exists('never')}"
    result = muster.run("-H", hosts(2), "-n", 1, calls, "wait-for", "ready", "signal", 1, int(signal.SIGUSR1), ":",
                        "-n", 1, "sh", "-c", target)
    assert "signal ok" in result.stdout and "got it" in result.stdout


def test_a_rank_that_is_killed_on_request_fails_fences_but_not_the_job(play, told_of_failure):
    result = play("fence kill 2 fence", "fence fence", "fence wait-for never", slots=told_of_failure)
    assert "rank 2: ended at a rank's request" in result.stderr
    assert said_by(0, result) == ["fence ok", "kill ok", "fence failed"]


def test_a_rank_that_leaves_a_fence_of_two_jobs_waiting_is_named_also_after_a_loss(muster, hosts, calls):
    """The child has no rank on its parent's host."""
    child = harness.script("child", f'[ "$PMIX_RANK" = 1 ] || exec {calls} kill 1 touch killed wait-for never\n'
                                    + harness.until_exists("never"))
    result = muster.run("-H", hosts(2, slots=2), *scripted(
        calls, f"spawn 2 {child} wait-for killed family-fence", "wait-for killed"), status=1)
    assert "rank 1 on n1" in result.stderr and "without joining" in result.stderr


def test_a_child_that_was_killed_on_request_never_gives_the_status(muster, hosts, calls):
    child = harness.script("child", f"exec {calls} kill 0 wait-for never")
    parent = f"{calls} spawn 1 {child} outlive; exit 3"
    muster.run("--with-ft", "ulfm", "-H", hosts(2), "-n", 1, "sh", "-c", parent, status=3)


def test_a_timeout_names_the_ranks_of_parent_and_child(muster, hosts, calls):
    child = harness.script("child", harness.until_exists("never"))
    result = muster.run("--timeout", 5, "-H", hosts(2, slots=1), "-n", 1, calls, "spawn", 1, child, "wait-for", "never",
                        status=124)
    assert "still running: rank 0 on n1, and rank 0 of spawned job 2 on n2" in result.stderr


def test_what_is_not_served_fails_on_every_rank_and_is_named_once(play):
    result = play(*["allocate query pmix.qry.qlst"] * 4)
    assert harness.sorted_lines(result) == [f"[{rank}] {call} failed" for rank in range(4)
                                            for call in ("allocate", "query")]
    first, second = harness.messages(result)
    assert "PMIx_Allocation_request" in first and "PMIX_QUERY_QUEUE_LIST" in second


# ---- Facts

def facts(muster, calls, asked, *options, others=()):
    """The values that rank 0 gets for questions such as "pmix.lrank 3"."""
    words = [word for question in asked for word in ("get", *question.split())]
    result = muster.run(*options, "-n", 1, calls, *words, *others)
    return dict(zip(asked, (line.removeprefix("get ok ") for line in result.stdout.splitlines())))


def test_the_keys_that_prrte_gives(muster, hosts, program, tmp_path):
    """A client of release 4.2.2 finds neither the session's id nor another host's, whatever it is given."""
    calls = program("pmix_calls", "pmix5")
    expected = {"pmix.wdir *": str(tmp_path), "pmix.offset *": "0", "pmix.session.id *": "1", "pmix.mapby *": "node",
                "pmix.rankby *": "node", "pmix.bindto *": "none", "pmix.lprocs *": "[2]", "pmix.node.size *": "2",
                "pmix.alias *": "n1", "pmix.grank 0": "0", "pmix.reinc 0": "0", "pmix.grank 3": "3",
                "pmix.apprank 3": "2", "pmix.nrank 3": "1", "pmix.max.size *": "4", "pmix.nodeid 3": "2"}
    others = "pmix.app.argv *", "pmix.pmem *", "pmix.pdir 0"
    found = facts(muster, calls, [*expected, *others], "-H", hosts(2, slots=2), "--map-by", "node", "--rank-by", "node",
                  "--bind-to", "none", others=(":", "-n", 3, "true"))
    argv, memory, folder = map(found.pop, others)
    assert found == expected
    assert argv.startswith(f"{calls} get ") and folder.endswith("/0")
    assert int(memory) == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def test_node_ids_and_node_ranks_span_jobs(muster, hosts, calls):
    """The child's only host is its parent's second."""
    questions = "get pmix.nodeid 0 get pmix.nrank 0 get pmix.grank 0 touch done"
    child = harness.script("child", f"exec {calls} {questions} >facts")
    result = muster.run("-l", "-H", f"{hosts(1)}:1,{hosts.names(2)[1]}:2", *scripted(
        calls, f"spawn 1 {child} wait-for done get pmix.nodeid 0", "wait-for done get pmix.nodeid 1"))
    node, node_rank, global_rank = Path("facts").read_text().splitlines()[:3]
    assert said_by(0, result, "get") != [node] == said_by(1, result, "get")
    assert (node_rank, global_rank) == ("get ok 1", "get ok 2")


def test_a_parent_knows_the_places_of_its_children(muster, hosts, calls, native_calls, pmix_path, libpmix_major):
    if pmix_path == "off" and libpmix_major >= 6:
        calls = native_calls  # That server does not answer this for a client of 4.2.
    child = harness.script("child", harness.until_exists("done"))
    result = muster.run("-H", hosts(2, slots=2), "-n", 1, calls, "spawn", 3, child,
                        *"get-spawned pmix.lrank 2 get-spawned pmix.appnum 2 touch done".split())
    assert result.stdout.splitlines()[1:3] == ["get ok 1", "get ok 0"]


@pytest.mark.parametrize("limit", [2, 0], ids=["shared store", "no tables"])
def test_a_job_above_the_table_limit_runs_as_any_other(muster, hosts, fence, calls, limit):
    options = "--mca", "pmi_pmix_table_limit", limit, "-H", hosts(3, slots=2)
    assert muster.run(*options, fence, "-n", 3, "-b", 100).stdout == "size 6\n"
    assert muster.run(*options, fence, "-n", 3, "-b", 100, "-d").stdout == "size 6\n"
    expected = {"pmix.num.nodes *": "3", "pmix.lpeers *": "0,1", "pmix.hname 1": "n1", "pmix.lrank 1": "1"}
    assert facts(muster, calls, expected, *options, others=(":", "-n", 5, "true")) == expected


def test_a_rank_with_a_shared_store_knows_every_host_of_a_large_job(muster, hosts, native_calls):
    assert facts(muster, native_calls, ["pmix.hname 600"], "-H", f"{hosts(1)}:1,{hosts.names(2)[1]}:600",
                 others=(":", "-n", 600, "true")) == {"pmix.hname 600": "n2"}
