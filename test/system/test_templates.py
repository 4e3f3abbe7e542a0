"""What the templates of mappers, wire-ups and transports do in real jobs."""
import json
import os

import pytest

from harness import only_message, script, sorted_lines
from plugins import build_template, on_path

CPUS = ["sh", "-c", "echo $MUSTER_RANK $(hostname) $(sed -n 's/Cpus_allowed_list://p' /proc/self/status)"]


@pytest.fixture(scope="module")
def mapper(stage, tmp_path_factory):
    return on_path(build_template(stage, "rmaps", folder=tmp_path_factory.mktemp("mapper")).parent)


def test_a_mapper_gets_its_qualifier_and_the_topology(muster, mapper):
    done = muster.run(*mapper, "--dry-run", "--json", "--topology", "pack:2 core:4 pu:1", "-H", "a:4,b:4",
                      "--map-by", "mine:WIDTH=4", "true")
    assert [(rank["host"], rank["pus"]) for rank in json.loads(done.stdout)["ranks"]] == [
        ("b", "0-3"), ("b", "4-7"), ("a", "0-3"), ("a", "4-7")]


@pytest.mark.parametrize("standing", [False, True])
def test_a_mappers_choice_of_cpus_binds_the_ranks(muster, mapper, hosts, standing):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this needs two CPUs")
    where = ["-H", hosts(2, slots=1)]
    if standing:
        muster("start", "--dvm", "d", *mapper, *where)
        where = ["--dvm", "d"]
    try:
        asked = sorted_lines(muster.run(*mapper, *where, "--map-by", "mine:width=1", *CPUS))
        assert asked == sorted_lines(muster.run(*mapper, *where, "--map-by", "mine", "--bind-to", "core", *CPUS))
        assert asked != sorted_lines(muster.run(*mapper, *where, "--map-by", "mine", *CPUS))
    finally:
        if standing:
            muster("stop", "--dvm", "d")


@pytest.mark.parametrize("policy, words", [("mine:WIDHT=4", "did you mean 'width'?"), ("slot:WIDTH=4", "found 'WIDTH'"),
                                           ("mine:WIDTH=x", "--map-by: WIDTH cannot be 'x'")])
def test_a_qualifier_that_nobody_takes_is_refused(muster, mapper, policy, words):
    done = muster.run(*mapper, "--map-by", policy, "true", status=2)
    assert only_message(done) and words in done.stderr


def test_a_mapper_that_is_tuned_and_not_chosen_is_named(muster, mapper):
    job = [*mapper, "--mca", "rmaps_mine_priority", 99, "-n", 1]
    assert "choose it with --map-by mine" in only_message(muster.run(*job, "true"))
    assert muster.run(*job, "--map-by", "mine", "true").stderr == ""


def test_the_pmi_template_serves_beside_the_others(muster, stage, hosts, program):
    build_template(stage, "pmi")
    done = muster.run(*on_path("."), "-H", hosts(3), "sh", "-c", 'echo $(hostname) $FIRST_HOST $NEXT_HOST; exec "$0"',
                      program("mpi_hello", "openmpi"))
    assert sorted_lines(done) == ["n1 n1 n2", "n2 n1 n3", "n3 n1 n1", "size 3"]


def test_the_transport_template_carries_a_job_and_gives_way_between_hosts(muster, stage, hosts, program):
    build_template(stage, "transport")
    options = [*on_path("."), "--mca", "transport_base_verbose", 10, "-H", hosts(3), program("mpi_hello", "mpich")]
    on_this_host = script("agent", 'shift; exec sh -c "$*"')
    done = muster.run("--mca", "plm_ssh_agent", on_this_host, "--mca", "transport", "mine", *options)
    assert done.stdout == "size 3\n" and done.stderr.count("link by mine") >= 3

    done = muster.run("--mca", "transport_mine_priority", 100, *options)
    assert done.stdout == "size 3\n" and "link by tcp" in done.stderr
