"""Strikes a DVM on test hosts with seeded faults while its jobs run. A trial takes five to ten seconds."""
import argparse
import dataclasses
import itertools
import os
import secrets
import time
from pathlib import Path

import testhosts
from chaos_scenario import WORKERS, draw
from chaos_trial import Violation, run_trial
from measure import WORK, enter_cluster


def parse_arguments(words: list[str], build: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench chaos", description=__doc__)
    parser.add_argument("--seconds", type=float, help="begin trials for so long (default: 60)")
    parser.add_argument("--seed", type=int, help="alone: try this seed, whose timing no two runs share; "
                        "otherwise the first seed to try (default: a random one)")
    parser.add_argument("--no-faults", action="store_true", help="run the jobs alone")
    parser.add_argument("--prefix", type=Path, default=os.environ.get("MUSTER_STAGE", build / "stage"),
                        help="the installation to try (default: build/stage)")
    arguments = parser.parse_args(words)
    if not (arguments.prefix / "bin/muster").exists():
        parser.error(f"{arguments.prefix} holds no muster; run `make stage`, or give --prefix")
    return arguments


def passes(muster: Path, seed: int, with_faults: bool) -> bool:
    scenario = draw(seed) if with_faults else dataclasses.replace(draw(seed), faults=[])
    try:
        run_trial(muster, scenario)
    except Violation as violation:
        print(f"seed {seed} FAILED, {violation}\n{scenario}", flush=True)
        return False
    print(f"seed {seed} passed", flush=True)
    return True


def main(words: list[str], build: Path) -> int:
    arguments = parse_arguments(words, build)
    enter_cluster()
    testhosts.up(len(WORKERS))
    muster = arguments.prefix.resolve() / "bin/muster"
    os.chdir(WORK)
    if arguments.seed is not None and arguments.seconds is None:
        return int(not passes(muster, arguments.seed, not arguments.no_faults))

    deadline = time.monotonic() + (arguments.seconds or 60)
    first = secrets.randbelow(10**12) if arguments.seed is None else arguments.seed
    seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first))
    verdicts = [passes(muster, seed, not arguments.no_faults) for seed in seeds]
    print(f"{len(verdicts)} seeds: {verdicts.count(False)} failed")
    return int(not all(verdicts))
