"""Sweeps on this host, beside the tools that people use for them."""
import json
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial

from measure import MUSTER, WORK, Child, Lost, Options, Row, Words, figure, in_turns, milliseconds

SLOTS = 8
SIMULATOR = "contrib/benchmarks/simulated-sweep"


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
    """jobs that each come after two others: a dry run, and a real one (takes ten minutes)"""
    for count in (options.scaled(100_000), options.scaled(1_000_000)):
        lines = (f"--name {job} --after {job // 2},{job // 3} true\n" for job in range(1, count))
        (WORK / "jobs").write_text("--name 0 true\n" + "".join(lines))
        batch: Words = [options.muster, "batch", "-H", f"localhost:{SLOTS}", WORK / "jobs"]
        yield figure(f"A dry run of a graph of {count} jobs", "ms", milliseconds([*batch, "--dry-run"], 300))
        yield figure(f"A graph of {count} jobs", "ms", milliseconds(batch, 3600))


def head_by_hosts(options: Options) -> Iterator[Row]:
    """the head's CPU time for one job of a sweep, on 4 to 16,384 simulated hosts"""
    subprocess.run(["make", "-s", "-C", options.build, SIMULATOR], check=True)
    sizes = [4, *(options.scaled(hosts) for hosts in (1024, 16384))]
    output = Child([options.build / SIMULATOR, options.scaled(50_000), *sizes]).finish(limit=900).output
    runs = [json.loads(line) for line in output.splitlines()]
    samples = {f"{run['hosts']:,} hosts": [run["head_work_ns"] / 1000] for run in runs}
    yield Row("A job of a simulated sweep: the head's CPU time", "us", samples, against=MUSTER)
