"""Where the installed launchers put a job's ranks on a described machine, and what they say they take."""
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
import mpis
import testhosts

ORTE = Path("/usr/bin/mpirun.openmpi")
PRRTE = mpis.CONDA_OPENMPI / "bin/mpirun"
HYDRAS = {"mpich": Path("/usr/bin/mpiexec.hydra"), "mpich5": mpis.CONDA_MPICH / "bin/mpiexec.hydra",
          "impi": mpis.CONDA / "impi/bin/mpiexec.hydra"}


def installed(path):
    if not path.exists():
        pytest.skip(f"{path} is not installed; contrib/install-deps installs it")
    return path


@dataclass(frozen=True)
class Machine:
    packages: int
    numas: int  # in each package, and so on
    cores: int
    threads: int

    def __str__(self):
        return f"pack:{self.packages} numa:{self.numas} core:{self.cores} pu:{self.threads}"

    @property
    def all_cores(self):
        return self.packages * self.numas * self.cores

    @property
    def all_pus(self):
        return set(range(self.all_cores * self.threads))


def numbers_in(ranges):
    ends = [[int(end) for end in part.split("-")] for part in ranges.split(",")]
    return {number for pair in ends for number in range(pair[0], pair[-1] + 1)}


def _output(launcher, machine, *words, **variables):
    env = {"HWLOC_SYNTHETIC": machine, "HWLOC_COMPONENTS": None, "TMPDIR": Path.cwd(), **variables}
    # An input that never ends, since Hydra dies of telling its end to a job that is gone.
    reader, writer = os.pipe()
    with open(reader) as held, open(writer, "w"):
        result = harness.run(installed(launcher), *words, env=env, stdin=held, status=None)
    return result.stdout + result.stderr


def by_orte(machine, words):
    """Each rank's host and hardware threads; nothing if it refuses. The map that it shows without a launch is wrong."""
    shim = mpis.TOOLCHAINS["plain"].build(harness.SOURCE / "test/programs/record_binding.c", "-shared", "-fPIC")
    pretending = harness.script("pretending", f"unset HWLOC_COMPONENTS; export HWLOC_SYNTHETIC='{machine}' "
                                f'HWLOC_THISSYSTEM=1 LD_PRELOAD={shim} BINDINGS=$PWD TMPDIR=$PWD\nexec "$@"')
    daemon = harness.script("daemon", f'exec {pretending} orted "$@"')
    report = "echo rank $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_SIZE $(hostname) $(cat $$ 2>&-) >>ranks"
    Path("ranks").write_text("")
    job = harness.Started([pretending, installed(ORTE), "--allow-run-as-root", "--launch-agent", daemon,
                           "--mca", "plm_rsh_no_tree_spawn", 1, *words[:-1], "sh", "-c", report])

    def ranks():
        lines = Path("ranks").read_text().splitlines()
        return sorted((line.split()[1:] for line in lines), key=lambda row: int(row[0]))
    # It may hang when many ranks exit at once, so it is not waited for.
    testhosts.wait_until(lambda: job.poll() is not None or (rows := ranks()) and len(rows) == int(rows[0][1]), "ORTE")
    job.kill()
    job.wait()
    return [(host, set(map(int, pus)) or machine.all_pus)
            for _, size, host, *pus in ranks() if int(size) == len(ranks())]


def by_prrte(machine, words):
    """Likewise."""
    text = _output(PRRTE, machine, "--allow-run-as-root", "--do-not-launch", "--display", "map", *words,
                   HWLOC_THISSYSTEM=1)
    ranks = {}
    for host, part in re.findall(r"Data for node: (\S+)(.*?)(?=Data for node|$)", text, re.S):
        for rank, bound in re.findall(r"Process rank: (\d+) Bound: (.*)", part):
            cores = {core for ranges in re.findall(r"\[core:L?([-,\d]+)\]", bound) for core in numbers_in(ranges)}
            pus = {pu for pu in machine.all_pus if pu // machine.threads in cores}
            ranks[int(rank)] = host, pus or machine.all_pus
    return [ranks[rank] for rank in sorted(ranks)]


def hosts_by_hydra(launcher, words):
    """The programs must be REPORT_HOST."""
    text = _output(launcher, "pu:1", "-launcher-exec", testhosts.AGENT, *words)
    return [host for _, host in sorted((int(rank), host) for rank, host in re.findall(r"^(\d+) (\S+)$", text, re.M))]


REPORT_HOST = ["sh", "-c", "echo $PMI_RANK $(hostname)"]


def bindings_by_hydra(launcher, machine, words):
    text = _output(launcher, machine, *words, HYDRA_TOPO_DEBUG=1)
    masks = {int(rank): mask.replace(" ", "") for rank, mask in re.findall(r"process (\d+) binding: ([01 ]+)", text)}
    return [{pu for pu, bit in enumerate(masks.get(rank, "")) if bit == "1"} or machine.all_pus
            for rank in range(words[words.index("-n") + 1])]
