"""libmuster's channels beside Open MPI's, and its fragmented jobs."""
import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import mpis
from launchers import Job, muster
from measure import MUSTER, WORK, Child, Lost, Options, Row, Words, in_turns

HERE = Path(__file__).resolve().parent
OVER_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "mpi_yield_when_idle", "0"]


def _program(options: Options) -> Path:
    subprocess.run(["make", "-s", "-f", HERE.parent / "examples/Makefile", "EXAMPLES=library_speed", f"VPATH={HERE}"],
                   env={**os.environ, "PKG_CONFIG_PATH": str(options.prefix / "lib/pkgconfig")}, cwd=WORK, check=True)
    return WORK / "library_speed"


def _figure(words: Words, ranks: int, name: str) -> float:
    figures = json.loads(Child(words).finish(limit=60).output)
    if figures["ranks"] != ranks:
        raise Lost(f"ran on {figures['ranks']} ranks, not {ranks}")
    return float(figures[name])


def _compare(options: Options, row: Row, contenders: Mapping[str, Words], ranks: int = 2, name: str = "each_us") -> Row:
    trials = {contender: partial(_figure, words, ranks, name) for contender, words in contenders.items()}
    return in_turns(row, trials, options.repeats or 7)


def channels(options: Options) -> Iterator[Row]:
    """libmuster's round trip and bandwidth beside Open MPI's, both over TCP"""
    ours, theirs = _program(options), mpis.TOOLCHAINS["openmpi"].build(HERE / "mpi_speed.c")
    for title, arguments, target in [("Round trip of 8 bytes", ["round-trip", 20_000], 1.5),
                                     ("One of a stream of 1 MiB messages", ["bandwidth", 1600], 1.11)]:
        job = Job([ours, *arguments], 2)
        yield _compare(options, Row(f"{title}, 2 hosts", "us", {}, against="Open MPI", target=target), {
            MUSTER: muster(options.muster, job, "--mca", "runtime_library_spin", "1s"),
            "no spin": muster(options.muster, job),
            "Open MPI": muster(options.muster, Job([theirs, *arguments], 2), *OVER_TCP)})


def fragments(options: Options) -> Iterator[Row]:
    """fragmented jobs: the cost of a fragment, memory, and the gain from a second core"""
    program = _program(options)

    def empty(count: int) -> Words:
        return muster(options.muster, Job([program, "empty", count], 2))

    def busy(threads: int) -> Words:
        return muster(options.muster, Job([program, "busy", 100]), "--mca", "runtime_library_threads", threads)

    yield _compare(options, Row("An empty fragment on another host (5 us is 200,000 a second)", "us", {}),
                   {MUSTER: empty(1_000_000)})
    yield _compare(options, Row("Peak memory with 3 million fragments", "KiB", {}, against="300,000", target=1.1),
                   {MUSTER: empty(3_000_000), "300,000": empty(300_000)}, name="peak_kib")
    yield _compare(options, Row("A CPU-bound fragment, on two threads", "us", {}, against="one thread", target=0.55),
                   {MUSTER: busy(2), "one thread": busy(1)}, ranks=1)
