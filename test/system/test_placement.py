"""Placement through the real program: plans, the launch message's size, and the ranks' real affinity."""
import csv
import json
import os
import random

import pytest

from harness import SOURCE, agent, run

BIG = "pack:2 numa:4 core:16 pu:2"
REPORT = ["sh", "-c",
          "echo $MUSTER_RANK $MUSTER_SIZE $(hostname) $(sed -n 's/Cpus_allowed_list://p' /proc/self/status)"]


def plan(muster, topology, *options):
    return json.loads(muster.run("--dry-run", "--json", "--env-none", "--topology", topology, *options, "true").stdout)


def cpu_set(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)}


def affinities(result):
    """Each rank's host and CPUs."""
    lines = sorted((int(rank), int(size), host, cpu_set(cpus))
                   for rank, size, host, cpus in map(str.split, result.stdout.splitlines()))
    assert [line[:2] for line in lines] == [(rank, len(lines)) for rank in range(len(lines))]
    return [line[2:] for line in lines]


@pytest.fixture
def two_cores():
    """Confines the test, and so Muster, to one hardware thread on each of two cores."""
    allowed = os.sched_getaffinity(0)
    cores = {}
    for cpu in sorted(allowed):
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as siblings:
            cores.setdefault(siblings.read(), cpu)
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    chosen = sorted(cores.values())[:2]
    os.sched_setaffinity(0, chosen)
    yield chosen
    os.sched_setaffinity(0, allowed)


def test_every_recorded_row_holds_on_the_command_line(muster):
    with open(SOURCE / "test/data/placement.tsv") as table:
        rows = list(csv.DictReader((line for line in table if not line.startswith("#")), delimiter="\t"))
    assert len(rows) > 90
    for row in rows:
        options = ["-H", row["hosts"], *row["arguments"].replace(" : ", " true : ").split()]
        if row["expected"] == "refused":
            muster.run("--dry-run", "--topology", row["topology"], *options, "true", status=2)
            continue
        ranks = plan(muster, row["topology"], *options)["ranks"]
        shown = [f"{each['rank']}={each['host']}:{'*' if '*' in row['expected'] else each['pus'] or 'none'}"
                 for each in ranks]
        assert " ".join(shown) == row["expected"], row


@pytest.mark.parametrize("hosts, each, limit", [(64, 4, 512), (1000, 128, 1024)])
def test_a_regular_launch_message_stays_small(muster, tmp_path, hosts, each, limit):
    (tmp_path / "hosts").write_text("".join(f"node{host:04} slots={each}\n" for host in range(hosts)))
    document = plan(muster, BIG, "--hostfile", "hosts", "--map-by", "core")
    assert len(document["ranks"]) == hosts * each
    assert document["ranks"][-1] == {"rank": hosts * each - 1, "host": f"node{hosts - 1:04}",
                                     "pus": f"{2 * each - 2}-{2 * each - 1}", "gpus": [], "nic": None}
    assert document["launch_message_bytes"] <= limit


def test_an_irregular_launch_message_takes_at_most_8_bytes_a_rank(muster, tmp_path):
    seats = random.Random(1).sample([(f"n{host}", core) for host in range(200) for core in range(128)], 3000)
    (tmp_path / "ranks").write_text("".join(f"rank {n}={host} slot={core}\n" for n, (host, core) in enumerate(seats)))
    document = plan(muster, BIG, "--rankfile", "ranks")
    assert [(each["host"], each["pus"]) for each in document["ranks"]] == [
        (host, f"{2 * core}-{2 * core + 1}") for host, core in seats]
    assert document["launch_message_bytes"] <= 8 * len(seats)


def test_the_drawings_in_the_manual_are_what_muster_prints(muster):
    examples = (SOURCE / "docs/placement.md").read_text().split("```\n$ muster ")[1:]
    assert examples
    for example in examples:
        command, drawing = example.split("```")[0].split("\n", 1)
        assert run("sh", "-c", f'"$0" {command}', muster.path).stdout == drawing


def test_a_plan_in_json_has_a_line_for_each_rank_and_shows_default_bindings(muster):
    text = muster.run("--dry-run", "--json", "--topology", "core:2 pu:2", "-H", "a:2,b:2", "-n", "3", "true").stdout
    assert text.splitlines()[:-1] == ['{"ranks": [',
                                      '  {"rank": 0, "host": "a", "pus": "0-1", "gpus": [], "nic": null},',
                                      '  {"rank": 1, "host": "a", "pus": "2-3", "gpus": [], "nic": null},',
                                      '  {"rank": 2, "host": "b", "pus": null, "gpus": [], "nic": null}],']
    assert list(json.loads(text)) == ["ranks", "launch_message_bytes"]


@pytest.mark.sanitize
def test_ranks_are_really_bound(muster, two_cores):
    first, second = ({cpu} for cpu in two_cores)
    both = first | second
    for options, expected in [("-n 2", [first, second]),
                              ("-n 1", [both]),
                              ("-n 3", [both] * 3),
                              ("-n 2 --bind-to none", [both] * 2),
                              ("-n 1 --bind-to core", [first]),
                              ("--cpu-list 1,0", [second, first]),
                              ("--map-by slot:PE=2", [both]),
                              ("-n 3 --bind-to core:overload-allowed", [first, first, second])]:
        assert [cpus for _, cpus in affinities(muster.run(*options.split(), *REPORT))] == expected, options


def test_binding_stays_within_an_inherited_mask(muster, two_cores):
    os.sched_setaffinity(0, two_cores[1:])
    for options in ([], ["--bind-to", "core"], ["--bind-to", "package"], ["--cpu-list", "0"]):
        assert [cpus for _, cpus in affinities(muster.run(*options, *REPORT))] == [{two_cores[1]}]
    assert "has 1 core" in muster.run("-n", 2, "--bind-to", "core", "true", status=2).stderr


def test_unlike_hosts_need_no_flag(muster, hosts, two_cores, tmp_path):
    first, second = two_cores
    narrowing = agent(f'[ "$1" != n1 ] || exec taskset -c {second} ssh "$@"')
    (tmp_path / "hosts").write_text("\n".join(hosts.names(2)))
    for options in ([], ["--map-by", "core"]):
        result = muster.run(*narrowing, "--hostfile", "hosts", *options, *REPORT)
        assert affinities(result) == [("n1", {second}), ("n2", {first}), ("n2", {second})]


def test_a_pretended_topology_counts_with_and_without_hwloc_options(muster):
    # hwloc ignores the first variable where the second is set.
    pretence = {"HWLOC_SYNTHETIC": "pack:3 core:2 pu:2", "HWLOC_COMPONENTS": None}
    for options in ([], ["--map-by", "core"]):
        assert len(affinities(muster.run(*options, *REPORT, env=pretence))) == 6


def test_an_xml_topology_is_cut_to_what_its_cgroup_allowed(muster, tmp_path):
    def node(kind, index, cpus, inside="", more=""):
        return (f'<object type="{kind}" os_index="{index}" cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" '
                f'nodeset="0x1" complete_nodeset="0x1" {more}>\n{inside}</object>\n')
    threads = [node("PU", pu, 1 << pu) for pu in range(6)]
    cores = "".join(node("Core", core, 3 << 2 * core, threads[2 * core] + threads[2 * core + 1]) for core in range(3))
    machine = node("Machine", 0, 0x3f, node("NUMANode", 0, 0x3f) + cores, 'allowed_cpuset="0x38" allowed_nodeset="0x1"')
    (tmp_path / "host.xml").write_text(f'<topology version="2.0">\n{machine}</topology>\n')
    assert [each["pus"] for each in plan(muster, "host.xml", "--map-by", "core")["ranks"]] == ["0", "1-2"]


def test_pe_sets_the_number_of_threads_unless_the_user_did(muster, two_cores):
    command = ["--map-by", "slot:PE=2", "printenv", "OMP_NUM_THREADS"]
    assert muster.run(*command, env={"OMP_NUM_THREADS": None}).stdout == "2\n"
    assert muster.run(*command, env={"OMP_NUM_THREADS": "5"}).stdout == "5\n"


def test_display_map_draws_and_runs(muster, hosts, two_cores):
    result = muster.run("-H", hosts(3, 2), "--display-map", *REPORT)
    assert len(affinities(result)) == 6
    assert "6 ranks on 3 hosts" in result.stderr and "alike on 2 hosts, n[2-3]" in result.stderr


def test_a_refusal_starts_no_rank(muster, hosts, tmp_path):
    result = muster.run("-H", hosts(2, 1), "--map-by", "slot:PE=60000", "-n", 2, "touch", "started", status=2)
    assert "PE=60000" in result.stderr and not (tmp_path / "started").exists()
    (tmp_path / "hosts").write_text("n1\nn2 slots=two\n")
    assert "hosts:2: expected a number" in muster.run("--hostfile", "hosts", "true", status=2).stderr


def test_hwloc_is_loaded_only_when_hardware_is_named(muster):
    command = ["sh", "-c", "grep -c muster_support_hwloc /proc/$PPID/maps || true"]
    assert set(muster.run(*command).stdout.split()) == {"0"}
    assert int(muster.run("-n", 1, "--bind-to", "core", *command).stdout) > 0


@pytest.mark.parametrize("topology, ranks, width, expected", [
    ("pack:2 core:8 pu:1", 4, 3, "0-2 3-5 8-10 11-13"),
    ("pack:2 core:8 pu:1", 5, 3, "0-2 3-5 8-10 11-13 6-7,14"),
    ("pack:2 numa:2 core:4 pu:1", 3, 3, "0-2 4-6 8-10"),
    ("pack:2 numa:2 core:4 pu:1", 2, 6, "0-5 8-13"),
])
def test_a_rank_straddles_packages_or_numa_nodes_only_if_it_must(muster, topology, ranks, width, expected):
    placed = plan(muster, topology, "-n", ranks, "--map-by", f"slot:PE={width}")["ranks"]
    assert " ".join(rank["pus"] for rank in placed) == expected


def test_more_threads_than_a_binding_has_are_warned_of_once(muster, hosts, two_cores):
    line = "-H", hosts(2, slots=2), "true"
    [warning] = muster.run(*line, env={"OMP_NUM_THREADS": 2}).stderr.splitlines()
    assert "OMP_NUM_THREADS is 2, but a rank is bound to 1 hardware thread" in warning
    assert muster.run(*line, env={"OMP_NUM_THREADS": 1}).stderr == ""
    assert muster.run("--bind-to", "none", *line, env={"OMP_NUM_THREADS": 2}).stderr == ""
