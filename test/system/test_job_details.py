"""What pmi components are told of a job and its host: process sets, policies, node ranks and the topology."""
import re
from pathlib import Path

import pytest

import plugins
from harness import SOURCE, only_message, run, sorted_lines, until_exists
from standing import Dvm


@pytest.fixture(scope="module")
def revealing(stage, tmp_path_factory):
    """The options that load test/programs/revealing_plugin.cpp."""
    folder = tmp_path_factory.mktemp("revealing")
    run("c++", *plugins.STRICT.split(), *plugins.kit_flags(stage), "-shared", "-fPIC",
        "-o", folder / "muster_mca_pmi_revealing.so", SOURCE / "test/programs/revealing_plugin.cpp")
    return plugins.on_path(folder)


def test_each_program_has_its_own_process_set(muster, revealing):
    show = "sh -c 'echo $MUSTER_RANK:$PROCESS_SET'"
    Path("programs").write_text(f"-n 1 --pset ocean {show} : -n 1 {show} : -n 1 --pset ice {show}\n")
    expected = ["0:ocean", "1:", "2:ice"]
    assert sorted_lines(muster.run(*revealing, "--app", "programs")) == expected
    assert sorted_lines(muster("batch", *revealing, "programs")) == expected


@pytest.mark.parametrize("name", ["a,b", ""])
def test_a_process_set_has_one_name(muster, name):
    assert "--pset" in only_message(muster.run("--pset", name, "true", status=2))


def test_policies_are_spelled_as_the_options_take_them(muster, revealing):
    result = muster.run(*revealing, "-n", 1, "--map-by", "PPR:1:socket:pe=1", "printenv", "POLICIES")
    assert result.stdout == "ppr:1:package:PE=1 fill core\n"


def test_node_ranks_span_the_running_jobs(dvm):
    show = "echo $OMPI_COMM_WORLD_NODE_RANK $OMPI_COMM_WORLD_LOCAL_RANK"
    first = dvm.start("run", "-H", "n1", "sh", "-c", f"{show}; {until_exists('go')}")
    first.wait_for("0 0")
    assert dvm("run", "-H", "n1", "sh", "-c", show).stdout == "1 0\n"
    Path("go").touch()
    first.finish()
    assert dvm("run", "-H", "n1", "sh", "-c", show).stdout == "0 0\n"


def test_the_topology_has_the_devices_and_leaves_hwloc_out_of_the_daemon(muster, hosts, revealing):
    def objects(xml):
        return sorted(re.findall(r'<object type="(\w+)"', xml))
    result = muster.run(*revealing, "-H", hosts(1), "sh", "-c", "cat $TOPOLOGY; ! grep libhwloc /proc/$PPID/maps")
    assert '<topology version="2.0">' in result.stdout
    own = hosts.run("n1", "lstopo-no-graphics --whole-io --no-icaches --of xml").stdout
    assert objects(result.stdout) == objects(own)


def test_the_topology_is_discovered_once_and_written_again_when_it_is_gone(muster, revealing):
    run("lstopo-no-graphics", "--input", "pack:3 core:1 pu:1", "pretended.xml")
    dvm = Dvm(muster, "topology")
    pretence = {"HWLOC_XMLFILE": Path("pretended.xml").absolute(), "HWLOC_COMPONENTS": None}
    dvm("start", *revealing, env=pretence)
    try:
        for _ in range(2):
            script = "grep -c 'type=\"Package\"' $TOPOLOGY; rm -rf ${TOPOLOGY%/*} pretended.xml"
            assert dvm("run", "-n", 1, "sh", "-c", script, env=pretence).stdout == "3\n"
    finally:
        dvm("stop")


def test_the_topology_is_discovered_with_the_first_jobs_hwloc_components(muster, hosts, revealing):
    def topology(components):
        script = 'cat "$TOPOLOGY" || echo "$TOPOLOGY"'
        return dvm("run", "-H", "n1", "-x", f"HWLOC_COMPONENTS={components}", "sh", "-c", script).stdout
    dvm = Dvm(muster, "components")
    dvm("start", *revealing, "-H", hosts(1))
    try:
        assert 'type="PU"' in (bare := topology("no_os,stop")) and 'type="Core"' not in bare
        assert "variables of its own" in topology("-gl")
    finally:
        dvm("stop")
