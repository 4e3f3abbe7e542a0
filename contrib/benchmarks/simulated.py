"""Whole launches on the simulator, at sizes that no test machine has."""
import json
import subprocess
from collections.abc import Iterator

from measure import MUSTER, Child, Options, Row

PROGRAM = "contrib/benchmarks/simulated-launch"
MILLION = 1_000_000

# What the program prints, with each figure's title, unit and divisor.
FIGURES = {
    "rounds": ("longest chain of messages", "rounds", 1),
    "simulated_us": ("time of the launch", "ms", 1000),
    "messages": ("all messages", "thousand", 1000),
    "bytes": ("all bytes", "MB", MILLION),
    "head_messages": ("the head's messages", "", 1),
    "head_bytes": ("the head's bytes", "kB", 1000),
    "head_connections": ("the head's connections once the tree has formed", "", 1),
    "work_us": ("CPU time of all hosts", "s", MILLION),
    "head_work_us": ("the head's CPU time", "ms", 1000),
    "memory_bytes": ("memory of all hosts", "MB", MILLION),
    "head_memory_bytes": ("the head's heap", "MB", MILLION),
}


def simulated(options: Options) -> Iterator[Row]:
    """simulated tree and flat launches with a barrier on 1,024 to 16,384 hosts x 128 ranks (needs 4 GB)"""
    subprocess.run(["make", "-s", "-C", options.build, PROGRAM], check=True)
    sizes = [options.scaled(hosts) for hosts in (1024, 4096, 16384)]
    for launch in ("tree", "flat"):
        runs = [json.loads(Child([options.build / PROGRAM, launch, hosts]).finish(limit=900).output) for hosts in sizes]
        for name, (title, unit, divisor) in FIGURES.items():
            samples = {f"{run['hosts']:,} hosts": [run[name] / divisor] for run in runs}
            yield Row(f"Simulated {launch} launch: {title}", unit, samples, against=MUSTER)
