"""Searches for faults on the simulator. Each seed stands for a cluster, its jobs, and the faults that strike it."""
import argparse
import math
import os
import secrets
import signal
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PROGRAM = "contrib/benchmarks/simulated-search"
SEEDS_PER_PROCESS = 200
SHOWN_PER_INVARIANT = 8


@dataclass(frozen=True)
class Verdict:
    seed: int
    invariant: str = ""  # empty if the seed has passed
    detail: str = ""


def try_seeds(program: Path, seeds: range) -> list[Verdict]:
    """The verdicts of the first few seeds. They end early with one that crashes the program."""
    result = subprocess.run([program, str(seeds.start), str(len(seeds))], capture_output=True, text=True,
                            errors="replace")
    verdicts = [Verdict(seed, *line.split("\t", 2)[1:]) for seed, line in zip(seeds, result.stdout.splitlines())]
    if result.returncode != 0:
        how = signal.strsignal(-result.returncode) if result.returncode < 0 else f"status {result.returncode}"
        del verdicts[len(seeds) - 1:]  # A crash at the program's exit goes to its last seed.
        verdicts.append(Verdict(seeds[len(verdicts)], "crash", " ".join([f"{how}.", *result.stderr.split()[:30]])))
    return verdicts


def search(program: Path, seeds: range, deadline: float) -> list[Verdict]:
    verdicts: list[Verdict] = []
    while (left := seeds[len(verdicts):]) and time.monotonic() < deadline:
        verdicts += try_seeds(program, left[:SEEDS_PER_PROCESS])
    return verdicts


def search_on_all_cores(program: Path, seeds: range, deadline: float) -> list[Verdict]:
    cores = len(os.sched_getaffinity(0))
    shares = [seeds[core * len(seeds) // cores:(core + 1) * len(seeds) // cores] for core in range(cores)]
    with ThreadPoolExecutor(cores) as pool:
        return [verdict for found in pool.map(lambda share: search(program, share, deadline), shares)
                for verdict in found]


def show(failures: list[Verdict]) -> None:
    by_invariant = defaultdict(list)
    for failure in failures:
        by_invariant[failure.invariant].append(failure)
    for invariant, found in sorted(by_invariant.items()):
        print(f"{invariant}: {len(found):,}")
        for failure in found[:SHOWN_PER_INVARIANT]:
            print(f"    {failure.seed}  {failure.detail}")


def main(words: list[str], build: Path) -> int:
    parser = argparse.ArgumentParser(prog="bench search", description=__doc__)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--seconds", type=float, help="search for so long (default: 60)")
    extent.add_argument("--seeds", type=int, help="try so many seeds")
    parser.add_argument("--seed", type=int, help="alone: replay this seed and tell what happens; "
                        "otherwise the first seed to try (default: a random one)")
    parser.add_argument("--build", type=Path, default=build, help="the build folder (default: build/)")
    arguments = parser.parse_args(words)
    subprocess.run(["make", "-s", "-C", arguments.build, PROGRAM], check=True)
    program = arguments.build / PROGRAM
    if arguments.seed is not None and arguments.seconds is None and arguments.seeds is None:
        return int(subprocess.run([program, str(arguments.seed)]).returncode != 0)

    first = secrets.randbelow(10**12) if arguments.seed is None else arguments.seed
    began = time.monotonic()
    deadline = math.inf if arguments.seeds else began + (arguments.seconds or 60)
    verdicts = search_on_all_cores(program, range(first, first + (arguments.seeds or 10**10)), deadline)
    failures = [verdict for verdict in verdicts if verdict.invariant]
    show(failures)
    print(f"{len(verdicts):,} seeds in {time.monotonic() - began:.0f} s, the first of them {first}: "
          f"{len(failures):,} failed")
    if failures:
        print(f"`contrib/bench search --seed {failures[0].seed}` replays one")
    return int(bool(failures))
