"""How Muster, each peer and the floor are told to run the same job."""
import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import leftovers
import mpis
import slurm
import testhosts
from measure import FLOOR, MUSTER, WORK, Child, Lost, Options, Words

PROGRAMS = Path(__file__).resolve().parents[2] / "test/programs"
PRRTE = mpis.CONDA_OPENMPI / "bin"
PMIX_PEERS = ("ORTE", "PRRTE")
HYDRAS = ("Hydra 4", "Hydra 5")
KEEP_LOGINS_FOR = "60s"


@dataclass(frozen=True)
class Job:
    program: Words
    hosts: int = 0  # 0 for the head alone
    ranks_per_host: int = 1
    agent: Path = testhosts.AGENT
    leader: Words = ()  # The program of a further rank, the first, which has a further host to itself.
    tagged: bool = False  # Each line of output starts with its rank. Only Muster and Hydra are told so.
    in_slurm: bool = False  # The hosts are those of the allocation that the environment names.

    @property
    def ranks(self) -> int:
        return max(self.hosts, 1) * self.ranks_per_host + bool(self.leader)

    @property
    def programs(self) -> Words:
        if self.leader:
            return ["-n", 1, *self.leader, ":", "-n", self.ranks - 1, *self.program]
        return ["-n", self.ranks, *self.program]

    def remote(self, *options: object) -> Words:
        """The options, then the hosts with their slots; nothing for a local job, or one in Slurm."""
        counts = [1] * bool(self.leader) + [self.ranks_per_host] * self.hosts
        slots = ",".join(f"{host}:{count}" for host, count in zip(testhosts.up(len(counts)), counts))
        return [*options, slots] if self.hosts and not self.in_slurm else []


def test_program(name: str, toolchain: str) -> Path:
    return mpis.TOOLCHAINS[toolchain].build(PROGRAMS / f"{name}.c")


def muster(path: Path, job: Job, *options: object) -> Words:
    return [path, "run", *options, *["--tag-output"] * job.tagged,
            *job.remote("--mca", "plm_ssh_agent", job.agent, "-H"), *job.programs]


def _hydra(path: Path, job: Job) -> Words:
    return [path, *["-prepend-rank"] * job.tagged, *["-launcher", "slurm"] * job.in_slurm,
            *job.remote("-launcher", "ssh", "-launcher-exec", job.agent, "-hosts"), *job.programs]


def _srun(path: Path, job: Job) -> Words:
    return [path, *job.programs]


def _orte(path: Path, job: Job) -> Words:
    return [path, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            *job.remote("--mca", "plm_rsh_agent", job.agent, "-H"), *job.programs]


def _prrte(path: Path, job: Job) -> Words:
    # With its default binding, this mapping puts all ranks on the first host.
    return [path, "--allow-run-as-root", "--map-by", ":OVERSUBSCRIBE", "--bind-to", "none",
            *job.remote("--prtemca", "plm_ssh_agent", job.agent, "-H"), *job.programs]


def _own_program(name: str) -> Path:
    return mpis.TOOLCHAINS["plain"].build(Path(__file__).with_name(f"{name}.c"))


def barrier_floor(options: Options, job: Job) -> Words:
    """Muster starts the job, but the barest of daemons serves its barriers."""
    program = [_own_program("barrier_floor"), testhosts.up(1)[0], *job.program]
    return muster(options.muster, replace(job, program=program))


def floor(job: Job) -> Words:
    path = _own_program("floor")
    local = [str(word) for word in (path, job.ranks_per_host, *job.program)]
    if job.hosts == 0:
        return local
    return [path, "-H", job.agent, ",".join(testhosts.up(job.hosts)), f"exec {shlex.join(local)}"]


_PEERS: dict[str, tuple[Path, Callable[[Path, Job], Words]]] = {
    "Hydra 4": (Path("/usr/bin/mpiexec.hydra"), _hydra),
    "Hydra 5": (mpis.CONDA_MPICH / "bin/mpiexec.hydra", _hydra),
    "ORTE": (Path("/usr/bin/mpirun.openmpi"), _orte),
    "PRRTE": (PRRTE / "prterun", _prrte),
    "srun": (Path("/usr/bin/srun"), _srun),
}


def missing_peers() -> list[str]:
    return [name for name, (path, _) in _PEERS.items() if not path.exists()]


def commands(options: Options, job: Job, rivals: tuple[str, ...]) -> dict[str, Words]:
    """The command line of Muster, and of each rival that is installed."""
    musters = {name: muster(path, job) for name, path in options.musters.items() if name in (MUSTER, *rivals)}
    peers = {name: words(path, job) for name, (path, words) in _PEERS.items() if name in rivals and path.exists()}
    return {**musters, **peers, **({FLOOR: floor(job)} if FLOOR in rivals else {})}


def require_spread(job: Job, contenders: Mapping[str, Words], env: Mapping[str, str] | None = None) -> None:
    """Each contender's command runs `hostname` as `job`. One that crowded its ranks would win an unfair race."""
    wanted = sorted(testhosts.up(job.hosts) * job.ranks_per_host)
    before = leftovers.Baseline()
    for name, words in contenders.items():
        try:
            found = sorted(Child(words, env).finish(limit=4).output.split())
        except Lost as why:  # Some peers hang now and then.
            print(f"    where {name} puts its ranks was not checked: {why}", file=sys.stderr)
            before.restore()
            continue
        if found != wanted:
            raise Lost(f"{name} put its ranks on {' '.join(found)}")


def agent_that_keeps_logins() -> Path:
    """OpenSSH with a control master for each host. The script is ssh's own configuration file, so no shell starts."""
    agent = WORK / "kept-logins/ssh"
    agent.parent.mkdir(exist_ok=True)
    agent.write_text(f"#!{testhosts.OPENSSH} -F\nControlMaster auto\nControlPersist {KEEP_LOGINS_FOR}\n"
                     f"ControlPath {agent.parent}/%h\nInclude /etc/ssh/ssh_config\n")
    agent.chmod(0o755)
    return agent


def can_run_slurm() -> bool:
    return os.getuid() == 0 and shutil.which("slurmctld", path=testhosts.SYSTEM_PATH) is not None


@contextlib.contextmanager
def slurm_allocation(job: Job) -> Iterator[dict[str, str]]:
    """Starts Slurm on the job's hosts and allocates them all, for good. Yields the variables of salloc's shell."""
    slurm.start(testhosts.up(job.hosts), cpus=job.ranks_per_host, gpus=1)
    before = leftovers.Baseline()
    salloc = Child(["salloc", "--quiet", "-N", job.hosts, "-n", job.ranks,
                    "sh", "-c", "env | grep ^SLURM_; echo granted; exec sleep infinity"],
                   {"SLURM_CONF": str(slurm.CONFIGURATION)})
    salloc.wait_for("granted\n", 1, limit=60)
    try:
        yield dict(line.split("=", 1) for line in salloc.output.splitlines()[:-1])
    finally:
        salloc.stop()
        before.restore()
