"""Sweeps on this host, beside the tools that people use for them."""
import shutil
from collections.abc import Iterator
from functools import partial

from measure import MUSTER, WORK, Lost, Options, Row, Words, figure, in_turns, milliseconds

SLOTS = 8


def _sweep(words: Words, expected: int, pattern: str) -> float:
    """The time of a run into an empty folder, which must then hold that many files of the pattern."""
    folder = WORK / "sweep"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    time = milliseconds(words, 120)
    if sum(1 for _ in folder.rglob(pattern)) != expected:
        raise Lost("results are missing")
    return time


def sweep(options: Options) -> Iterator[Row]:
    """a sweep with a log, and one with a folder for each job"""
    count = options.scaled(2000)
    values, log, results = WORK / "values", WORK / "sweep/log", WORK / "sweep/results"
    values.write_text("".join(f"{value}\n" for value in range(count)))
    batch: Words = [options.muster, "batch", "-H", f"localhost:{SLOTS}"]
    jobs: Words = ["true", "::::", values]
    logged = {MUSTER: partial(_sweep, [*batch, "--log", log, *jobs], 1, "log"),
              "xargs": partial(_sweep, ["xargs", f"-P{SLOTS}", "-n1", "-a", values, "true"], 0, "log")}
    kept = {MUSTER: partial(_sweep, [*batch, "--results", results, *jobs], count, "stdout")}
    if shutil.which("parallel"):
        logged["parallel"] = partial(_sweep, ["parallel", f"-j{SLOTS}", "--joblog", log, *jobs], 1, "log")
        kept["parallel"] = partial(_sweep, ["parallel", f"-j{SLOTS}", "--results", results, *jobs], count, "stdout")
    yield in_turns(Row(f"{count} true with a log", "ms", {}, target=1), logged, options.repeats or 5)
    yield in_turns(Row(f"{count} true with --results", "ms", {}, target=0.2), kept, options.repeats or 5)


def graph(options: Options) -> Iterator[Row]:
    """reading and ordering jobs that each come after two others"""
    for count in (options.scaled(100_000), options.scaled(1_000_000)):
        lines = (f"--name {job} --after {job - 1},{job // 2} true\n" for job in range(1, count))
        (WORK / "jobs").write_text("--name 0 true\n" + "".join(lines))
        time = milliseconds([options.muster, "batch", "--dry-run", WORK / "jobs"], 300)
        yield figure(f"A dry run of a graph of {count} jobs", "ms", time)
