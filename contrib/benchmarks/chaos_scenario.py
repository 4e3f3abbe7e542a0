"""From a seed to one trial of the chaos run: a DVM, its jobs, and the faults that strike it. Times are in seconds."""
import math
import random
from dataclasses import dataclass
from typing import Literal

from testhosts import HEAD

WORKERS = [f"n{number}" for number in range(1, 7)]
HOSTS = [HEAD, *WORKERS]
HOST_TIMEOUT = 4
# Muster promises four fifths of the timeout. The rest is left for a busy machine that is slow to lift a fault.
LONGEST_OUTAGE = 0.6 * HOST_TIMEOUT
CALM = 0.3 * HOST_TIMEOUT
ROUND = 0.1

Kind = Literal["reset", "outage", "outage in", "outage out", "freeze", "kill"]
HARMLESS: list[Kind] = ["reset", "reset", "outage", "outage in", "outage out", "freeze"]
FATAL: list[Kind] = ["kill", "kill", "freeze", "outage", "outage in", "outage out"]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    host: str
    peers: list[str]  # the other ends of a reset or an outage
    begin: float
    end: float  # infinite if the host is gone for good

    def __str__(self) -> str:
        peers = "" if self.kind in ("freeze", "kill") else f" with {','.join(self.peers)}"
        end = "" if self.kind in ("reset", "kill") else f" until {self.end:.2f} s"
        return f"fault at {self.begin:.2f} s: {self.kind} of {self.host}{peers}{end}"


@dataclass(frozen=True)
class Job:
    """A run of test/programs/pmix_chaos.c, with a rank on each host."""

    hosts: list[str]
    begin: float = 0
    rounds: int = 1
    spawn_period: int = 1
    signal_rounds: tuple[int, ...] = (0,)

    def __str__(self) -> str:
        return f"job at {self.begin:.2f} s on {','.join(self.hosts)}: {self.rounds} rounds"

    def output(self) -> dict[str, list[str]]:
        """The lines of each series, without its name."""
        numbers = [str(number) for number in range(self.rounds)]
        ranks = range(len(self.hosts))
        return {"input": numbers, **{f"rank{rank}": numbers for rank in ranks},
                **{f"spawn{number}": ["ran"] for number in numbers[::self.spawn_period]},
                **{f"signals{rank}": [str(len(self.signal_rounds))] for rank in ranks}}


@dataclass(frozen=True)
class Scenario:
    parameters: dict[str, object]
    jobs: list[Job]
    faults: list[Fault]

    @property
    def victims(self) -> set[str]:
        """The hosts that must be lost. No other may be."""
        return {fault.host for fault in self.faults if fault.end == math.inf}

    def __str__(self) -> str:
        parameters = " ".join(f"{name}={value}" for name, value in self.parameters.items())
        return "\n".join(f"    {line}" for line in [parameters, *self.jobs, *self.faults])


def _others(host: str) -> list[str]:
    return [other for other in HOSTS if other != host]


def _harmless_fault(chance: random.Random, earliest: float, latest: float) -> Fault:
    kind, host = chance.choice(HARMLESS), chance.choice(HOSTS)
    peers = chance.choice([_others(host), chance.sample(_others(host), 2)])
    begin = chance.choice([earliest, chance.uniform(earliest, latest)])
    return Fault(kind, host, peers, begin, chance.choice([latest, chance.uniform(begin, latest)]))


def _fatal_faults(chance: random.Random, begin: float) -> list[Fault]:
    """What a frozen relay has not passed on when it dies must come another way."""
    kind, host = chance.choice(FATAL), chance.choice(WORKERS)
    if kind == "kill" and chance.random() < 0.5:
        return [Fault("freeze", host, [], begin, math.inf), Fault("kill", host, [], begin + 5 * ROUND, math.inf)]
    return [Fault(kind, host, _others(host), begin, math.inf)]


def _job(chance: random.Random, end: float) -> Job:
    hosts = sorted(chance.sample(HOSTS, chance.randint(2, 4)))
    begin = chance.choice([0, chance.uniform(0, end / 2)])
    rounds = math.ceil((end - begin) / ROUND)
    return Job(hosts, begin, rounds, chance.randint(5, 15), tuple(chance.sample(range(rounds), 8)))


def draw(seed: int) -> Scenario:
    chance = random.Random(seed)
    parameters = {"runtime_host_timeout": HOST_TIMEOUT, "runtime_fan_out": chance.choice([1, 2, 2, 3]),
                  "plm_ssh_no_tree_spawn": chance.choice([0, 1]),
                  "runtime_max_side_links": chance.choice([0, 160, 160]),
                  "grpcomm": chance.choice(["direct", "ring", "bruck", "rcd,ring"])}
    begin = chance.uniform(0, 1)
    end = begin + LONGEST_OUTAGE
    faults = [_harmless_fault(chance, begin, end) for _ in range(chance.randint(2, 4))]
    if chance.random() < 0.5:
        end += CALM
        faults += _fatal_faults(chance, end)
    jobs = [_job(chance, end + 1) for _ in range(3)]
    return Scenario(parameters, jobs, sorted(faults, key=lambda fault: fault.begin))
