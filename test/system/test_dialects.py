"""Under a dialect, generated lines and host files give the placement that the launcher itself gives."""
import json
import os
import random
from pathlib import Path

import pytest

import harness
import mpis
import peers
from peers import Machine

LINES = int(os.environ.get("MUSTER_TEST_LINES", 40))
MACHINES = [Machine(2, 2, 2, 2), Machine(2, 1, 4, 1), Machine(1, 2, 3, 1), Machine(2, 2, 4, 1)]


def by_muster(muster, dialect, machine, words):
    result = muster.run("--mca", "runtime_dialect", dialect, "--dry-run", "--json", "--topology", machine, *words,
                        status=None)
    if result.returncode != 0:
        return result.stderr
    return [(rank["host"], peers.numbers_in(rank["pus"]) if rank["pus"] else machine.all_pus)
            for rank in json.loads(result.stdout)["ranks"]]


def shown(ranks):
    return ranks if isinstance(ranks, str) else " ".join(f"{host}:{min(pus)}-{max(pus)}" for host, pus in ranks)


def name_hosts(entries, chance, option, file_option, form):
    """As an option or a file. A count of None is left out."""
    if chance.random() < 0.5:
        return [option, ",".join(f"{host}:{count}" if count else host for host, count in entries)]
    Path("hosts").write_text("".join(f"{host}{form}{count}\n" if count else f"{host}\n" for host, count in entries))
    return [file_option, "hosts"]


def line_for_open_mpi(chance, machine):
    mapping = chance.choice([None, None, None, "slot", "node", "core", "numa", "socket", "slot:PE=2", "socket:PE=2",
                             "ppr:2:node", "ppr:1:numa", "ppr:2:socket", "-N", "--npersocket"])
    # ORTE cuts a pattern short where the slots end, and Muster refuses it.
    is_pattern = mapping and mapping.startswith(("ppr", "-"))
    names = chance.sample(["n1", "n2", "n3", "head"], chance.randint(1, 3))
    entries = [(name, chance.randint(4 if is_pattern else 1, machine.all_cores)) for name in names]
    if chance.random() < 0.2 and not is_pattern:
        entries = [(name, None) for name in chance.choices(names, k=5)]
    words = name_hosts(entries, chance, "-H", "--hostfile", " slots=")
    slots = sum(count or 1 for _, count in entries)
    if mapping in ("-N", "--npersocket"):
        words += [mapping, chance.randint(1, 4 if mapping == "-N" else 2)]
    elif mapping:
        words += ["--map-by", mapping]
    if chance.random() < 0.5 and "PE" not in (mapping or ""):
        words += ["--bind-to", chance.choice(["none", "core", "numa", "socket"])]
    if is_pattern:
        return [*words, "true"]
    if chance.random() < 0.15:
        words += ["--rank-by", chance.choice(["slot", "node"])]
    # PRRTE puts all ranks of an oversubscribed mapping by objects on the first host.
    if chance.random() < 0.3 and mapping in ("slot", "node"):
        return [*words, "--oversubscribe", "-n", slots + chance.randint(1, 5), "true"]
    # Once a host is full, ORTE deals by node a little unevenly to the rest.
    most = min(count or 1 for _, count in entries) * len(dict(entries)) if mapping == "node" else slots
    return [*words, "-n", chance.randint(1, most), "true"]


@pytest.mark.parametrize("dialect", ["ompi4", *("ompi5" for _ in mpis.offered("openmpi5"))])
def test_open_mpi_places_generated_lines_alike(muster, dialect):
    by_peer = peers.by_orte if dialect == "ompi4" else peers.by_prrte
    compared, differences = 0, []
    for seed in range(LINES):
        chance = random.Random(seed)
        machine = chance.choice(MACHINES)
        words = line_for_open_mpi(chance, machine)
        if theirs := by_peer(machine, words):
            compared += 1
            if (ours := by_muster(muster, dialect, machine, words)) != theirs:
                listed = Path("hosts").read_text().split("\n") if "hosts" in words else ""
                differences.append(f"{machine} {' '.join(map(str, words))} {listed}\n"
                                   f"  {shown(theirs)}\n  {shown(ours)}")
    assert not differences, "\n".join(differences)
    assert compared > LINES / 2


@pytest.mark.parametrize("line", ["-n 4 --map-by socket:span", "-n 4 --map-by socket --rank-by socket --bind-to core",
                                  "-n 4 --map-by socket --rank-by socket:fill", "-n 3 --cpu-list 1,2,5"])
def test_orte_places_rarer_lines_alike(muster, line):
    words = ["-H", "n1:8", *line.split(), "true"]
    assert shown(by_muster(muster, "ompi4", MACHINES[3], words)) == shown(peers.by_orte(MACHINES[3], words))


@pytest.fixture(params=mpis.offered("mpich", "mpich5"))
def hydra(request):
    return peers.HYDRAS[request.param]


def test_hydra_takes_generated_lists_in_the_same_order(muster, hydra):
    for seed in range(LINES // 2):
        chance = random.Random(seed)
        entries = [(chance.choice(["n1", "n2", "n3"]), chance.choice([None, None, 1, 2, 3]))
                   for _ in range(chance.randint(1, 5))]
        words = name_hosts(entries, chance, "-hosts", "-f", ":")
        words += chance.choice([[], [], ["-ppn", chance.randint(1, 3)]])
        without_count = [] if hydra == peers.HYDRAS["mpich"] else ["-n", 1]  # MPICH 5 needs one.
        words += chance.choice([without_count, ["-n", chance.randint(1, 9)],
                                ["-n", chance.randint(1, 4), *peers.REPORT_HOST, ":", "-n", chance.randint(1, 5)]])
        words += peers.REPORT_HOST
        assert [host for host, _ in by_muster(muster, "hydra", MACHINES[0], words)] == \
            peers.hosts_by_hydra(hydra, words), (entries, words)


def test_hydra_binds_generated_lines_alike(muster, hydra):
    objects = ["hwthread", "core", "core:2", "hwthread:2", "numa", "socket", "core:3"]
    for seed in range(LINES // 2):
        chance = random.Random(seed)
        machine = chance.choice(MACHINES)
        words = ["-bind-to", chance.choice([*objects, "rr", "user:1,0+2,3"]),
                 *chance.choice([[], ["-map-by", chance.choice(objects[:-1])]]), "-n", chance.randint(1, 9), "true"]
        assert [pus for _, pus in by_muster(muster, "hydra", machine, words)] == \
            peers.bindings_by_hydra(hydra, machine, words), (str(machine), words)


@pytest.fixture
def link(muster):
    def call(name, *words, **options):
        if not os.path.lexists(name):
            os.symlink(muster.path, name)
        return harness.run(Path(name).absolute(), *words, **options)
    return call


def first_pus(result):
    return [rank["pus"] and min(peers.numbers_in(rank["pus"])) for rank in json.loads(result.stdout)["ranks"]]


DRY_RUN = "--dry-run", "--json", "--topology", "pack:2 core:4 pu:1", "-n", 4


@pytest.mark.parametrize("name, pus", [("orterun", [0, 4, 0, 4]), ("mpirun.openmpi", [0, 4, 0, 4]),
                                       ("mpiexec.hydra", [0, 4, 0, 4]), ("prterun", [0, 0, 4, 4]),
                                       ("mpirun", [0, 0, 4, 4])])
def test_a_link_picks_its_dialect_and_an_option_beats_it(link, name, pus):
    line = *DRY_RUN, "-bind-to", "socket", "-map-by", "socket", "true"
    assert first_pus(link(name, *line)) == pus
    assert first_pus(link(name, "--mca", "runtime_dialect", "muster", *line)) == [0, 0, 4, 4]


def test_only_its_dialect_reads_open_mpi_s_file(link, tmp_path):
    Path(".openmpi").mkdir()
    Path(".openmpi/mca-params.conf").write_text("/* for the library */\nbtl = self\nhwloc_base_binding_policy = core\n"
                                                "rmaps_base_mapping_policy = core\n")
    result = link("orterun", *DRY_RUN, "true", env={"HOME": tmp_path})
    assert (first_pus(result), result.stderr) == ([0, 1, 2, 3], "")
    assert first_pus(link("mpirun", *DRY_RUN, "true", env={"HOME": tmp_path})) == [None] * 4


@pytest.mark.parametrize("name, options, kept", [("orterun", [], True), ("prterun", [], True), ("mpirun", [], False),
                                                 ("mpirun", ["--line-buffered"], True)])
def test_a_pty_keeps_the_line_before_a_crash(link, name, options, kept):
    result = link(name, *options, "-n", 1, "python3", "-c", "import os; print('step'); os.kill(os.getpid(), 9)",
                  env={"PYTHONUNBUFFERED": None}, status=137)
    assert result.stdout == ("step\n" if kept else "")


@pytest.mark.parametrize("name, has, lacks", [
    ("mpirun", "Open MPI", "HYDRA"), ("orterun", "Open MPI", "HYDRA"), ("prterun", "Open MPI", "(Open MPI) 5"),
    ("mpiexec.hydra", "HYDRA", "Open MPI"), ("mpiexec.muster", "Muster", "MPI")])
def test_the_version_says_whose_options_are_taken(link, name, has, lacks):
    text = link(name, "--version").stdout
    assert text.startswith("Muster ") and has in text and lacks not in text


@pytest.mark.parametrize("name, line", [("orterun", "[1,0]<stdout>:hi\n"), ("mpirun", "[1,0]<stdout>: hi\n")])
def test_a_tag_is_spaced_as_the_launcher_s(link, name, line):
    assert link(name, "--tag-output", "-n", 1, "echo", "hi").stdout == line


def test_hydra_s_counts_are_no_limits_in_an_allocation(link, hosts):
    Path("nodes").write_text("\n".join(hosts.names(2)))
    result = link("mpiexec.hydra", "-n", 4, "-ppn", 2, "-hosts", "n1,n2", "hostname", env={"PBS_NODEFILE": "nodes"})
    assert harness.sorted_lines(result) == ["n1", "n1", "n2", "n2"]


@pytest.mark.parametrize("name, library", [("orterun", "openmpi"), ("mpiexec.hydra", "mpich")])
def test_an_mpi_job_runs_under_its_dialect(link, hosts, program, name, library):
    assert link(name, "-host", hosts(2, slots=3), "-n", 5, program("mpi_hello", library)).stdout == "size 5\n"


def test_one_rank_jobs_share_a_dvm_s_hosts_under_hydra(dvm):
    script = f"touch $(hostname).$MUSTER_JOB; {harness.until_exists('n2.*')}".replace("[ -e n2.* ]", "ls n2.* 2>&-")
    dvm("batch", "--mca", "runtime_dialect", "hydra", "-", input=f"sh -c '{script}'\n" * 3)
    assert len(list(Path().glob("n[12].*"))) == 3


def test_a_cycle_of_bindings_goes_round_the_cores_that_other_jobs_leave(dvm):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this needs two CPUs")
    line = "-H", "n1", "--binding", "core", "sh", "-c"
    dvm.detach(*line, f"grep Cpus_allowed_list /proc/self/status >first; {harness.until_exists('go')}")
    second = dvm("run", *line, "grep Cpus_allowed_list /proc/self/status; until [ -s first ]; do :; done; touch go")
    assert second.stdout != Path("first").read_text()
