"""PMI-1, spoken by hand. MPICH speaks it in test_mpi.py."""
import pytest

PRELUDE = """
ask() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
show() { ask "$@"; echo "$reply"; }
ask init pmi_version=1 pmi_subversion=1
"""


def client(script):
    return "bash", "-c", f"{PRELUDE}{script}\nask finalize"


@pytest.mark.sanitize
def test_each_barrier_shares_what_was_put(muster, hosts):
    result = muster.run("-H", hosts(3, slots=2), *client("""
        for round in 1 2 3; do
          ask put kvsname=k key=$round-$PMI_RANK "value=a=$PMI_RANK $round"
          ask barrier_in
          show get kvsname=k key=$round-$(((PMI_RANK + 3) % PMI_SIZE))
        done"""))
    assert sorted(result.stdout.splitlines()) == [
        f"cmd=get_result rc=0 msg=success value=a={rank} {round}" for rank in range(6) for round in (1, 2, 3)]


def test_missing_keys_long_values_and_taken_names_are_refused(muster):
    result = muster.run("-n", 1, *client(f"""
        show get kvsname=k key=absent
        show put kvsname=k key=long value={"x" * 1025}
        show publish_name service=s port=p1
        show publish_name service=s port=p2
        show lookup_name service=s
        show unpublish_name service=s
        show lookup_name service=s"""))
    replies = result.stdout.splitlines()
    assert [" rc=0" in reply for reply in replies] == [False, False, True, False, True, True, False]
    assert replies[4].endswith(" port=p1")


def test_with_keep_going_a_barrier_that_needs_a_lost_rank_fails(muster, hosts):
    result = muster.run("--keep-going", "-H", hosts(2, slots=2), *client("""
        [ $PMI_RANK != 1 ] || exit 3
        show barrier_in
        show barrier_in"""), status=3)
    assert [reply.split()[0] for reply in result.stdout.splitlines()] == ["cmd=barrier_failed"] * 6


def test_an_abort_needs_no_code(muster):
    result = muster.run("-n", 1, *client("ask abort"), status=1)
    assert "aborted the job with code 1" in result.stderr


def test_a_version_that_is_not_served_is_named(muster):
    result = muster.run("-n", 1, *client("show init pmi_version=3"))
    assert result.stdout.endswith(" rc=-1\n") and "version 3 of PMI" in result.stderr


@pytest.mark.parametrize("script, cause", [
    ("echo hello", "lacks the field cmd"),
    ("echo cmd=dance", "'dance' is unknown"),
    ("echo cmd=barrier_in group=0:1", "a barrier of a group"),
    ("head -c 2000000 /dev/zero", "longer than 1 MiB"),
    ("yes \"$(printf '%s\\n' mcmd=spawn nprocs=1 execname=$(printf %9000s | tr ' ' x) argcnt=0 info_num=0 "
     "preput_num=0 spawnssofar=1 totspawns=2 endcmd)\"", "more than 16 MiB"),
    ("yes cmd=get_maxes", "does not read")])
def test_garbage_ends_the_job_with_its_cause(muster, script, cause):
    result = muster.run("-n", 1, "bash", "-c", f"{script} >&$PMI_FD; exec sleep 600", status=125)
    assert "rank 0 broke the PMI-1 protocol" in result.stderr and cause in result.stderr


def test_a_spawned_job_that_fails_at_once_fails_its_parent_every_time(dvm):
    request = "mcmd=spawn nprocs=1 execname=false totspawns=1 spawnssofar=1 argcnt=0 preput_num=0 info_num=0 endcmd"
    parent = client(f"printf '%s\\n' {request} >&$PMI_FD; read -r reply <&$PMI_FD")
    for _ in range(40):
        dvm("run", "-n", 1, *parent, status=1)
