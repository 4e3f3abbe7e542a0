"""Standing daemons on 4 hosts of 2 slots."""
import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import leftovers
import testhosts
from launchers import PRRTE, Job, floor, require_spread, test_program
from measure import (BASELINE, FLOOR, MUSTER, WORK, Child, Lost, Options, Row, Words, figure, in_turns,
                     memory_megabytes, milliseconds, until_precise)

HOSTS = Job([], hosts=4, ranks_per_host=2)


@contextlib.contextmanager
def _dvm(muster: Path, name: str = MUSTER) -> Iterator[leftovers.Baseline]:
    """What is new since the baseline that this yields is the DVM."""
    baseline = leftovers.Baseline()
    Child([muster, "start", "--dvm", name, *HOSTS.remote("-H")]).finish(limit=30)
    try:
        yield baseline
        Child([muster, "stop", "--dvm", name]).finish(limit=60)
    finally:
        baseline.restore()


def _batch(options: Options, lines: str) -> Words:
    (WORK / "jobs").write_text(lines)
    return [options.muster, "batch", "--dvm", MUSTER, WORK / "jobs"]


def _pids(baseline: leftovers.Baseline) -> list[int]:
    return [process.pid for process in baseline.new_processes() if process.argv[0] != "sleep"]


def _cpu_milliseconds(pids: list[int]) -> float:
    return sum(int(thread.read_text().split()[0]) for pid in pids
               for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def _start_prrte() -> dict[str, Words]:
    if not (PRRTE / "prun").exists():
        return {}
    Child([PRRTE / "prte", "--allow-run-as-root", "--daemonize", *HOSTS.remote("-H")]).finish(limit=30)
    return {"PRRTE": [PRRTE / "prun", "--allow-run-as-root", "--wait-to-connect", 0, "--bind-to", "none"]}


def dvm(options: Options) -> Iterator[Row]:
    """idle standing daemons, and a batch on them"""
    with _dvm(options.muster) as baseline:
        daemons = _pids(baseline)
        before = _cpu_milliseconds(daemons)
        time.sleep(5)
        yield figure("CPU of 5 idle daemons", "ms a second", (_cpu_milliseconds(daemons) - before) / 5)

        count = options.scaled(2000)
        batches = {MUSTER: _batch(options, "-n 1 true\n" * count),
                   "xargs": ["sh", "-c", f"seq {count} | xargs -P8 -n1 true"]}
        yield in_turns(Row(f"A batch of {count} true, beside local xargs -P8", "ms", {}, target=2),
                       {name: partial(milliseconds, words, 60) for name, words in batches.items()},
                       options.repeats or 3)


def single_jobs(options: Options) -> Iterator[Row]:
    """`true` and a PMIx job on standing daemons"""
    with contextlib.ExitStack() as dvms:
        for name, path in options.musters.items():
            dvms.enter_context(_dvm(path, name))
        clients = {name: [path, "run", "--dvm", name] for name, path in options.musters.items()} | _start_prrte()

        def commands(job: Job) -> dict[str, Words]:
            return {name: [*client, *job.programs] for name, client in clients.items()}

        job = Job(["true"])
        yield until_precise(options, Row("One true on standing daemons", "ms", {}, against=FLOOR, target=5),
                            {name: partial(milliseconds, words, 3)
                             for name, words in {**commands(job), FLOOR: floor(job)}.items()})

        require_spread(HOSTS, commands(replace(HOSTS, program=["hostname"])))
        fence = [test_program("pmix_fence", "pmix")]
        # A daemon starts a spare PMIx server between jobs, which costs nothing only if there is a pause.
        for title, job, count in [("One PMIx job of 1 rank on standing daemons", Job(fence), 1),
                                  ("One PMIx job of 4 x 2 on standing daemons", replace(HOSTS, program=fence), 1),
                                  ("The same, 10 without a pause, each", replace(HOSTS, program=fence), 10)]:
            row = Row(title, "ms", {})
            if options.baseline:
                row.against, row.target = BASELINE, 0.5
            trials = {name: partial(_mean_of_jobs, words, job.ranks, count) for name, words in commands(job).items()}
            # No sweep, since the processes and files that daemons keep for their next job are not left over.
            yield until_precise(options, row, trials, sweep=False)


def _mean_of_jobs(words: Words, ranks: int, count: int) -> float:
    return sum(milliseconds(words, 5, f"size {ranks}\n") for _ in range(count)) / count


def _footprints(baseline: leftovers.Baseline) -> dict[str, tuple[float, int]]:
    """Each host's resident megabytes and open descriptors."""
    processes = baseline.new_processes()
    hosts = {host: [each.pid for each in processes if each.host == host] for host in testhosts.running()}
    return {host: (sum(map(memory_megabytes, pids)), sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))
            for host, pids in hosts.items()}


def endurance(options: Options) -> Iterator[Row]:
    """100,000 plain jobs and 5,000 PMIx jobs on one DVM"""
    for kind, line, count in [("plain", "-n 1 true\n", 100_000),
                              ("PMIx", f"-n 2 {test_program('pmix_fence', 'pmix')}\n", 5000)]:
        tenth = options.scaled(count // 10)
        with _dvm(options.muster) as baseline:
            batch = _batch(options, line * tenth)
            times = [milliseconds(batch, limit=300)]
            warm = _footprints(baseline)
            times += [milliseconds(batch, limit=300) for _ in range(9)]
            last = _footprints(baseline)
        title = f"{10 * tenth} {kind} jobs"
        yield figure(f"{title}: time a job in the first tenth", "ms", times[0] / tenth)
        yield figure(f"{title}: time a job in the last tenth", "ms", times[-1] / tenth)
        for index, unit in enumerate(("MB", "descriptors")):
            yield figure(f"{title}: most growth on a host after the first tenth", unit,
                         max(last[host][index] - warm[host][index] for host in warm))


def queue(options: Options) -> Iterator[Row]:
    """a million jobs that wait"""
    count = options.scaled(1_000_000)
    with _dvm(options.muster) as baseline:
        client = Child(_batch(options, "-n 8 sleep 1000\n" + "-n 1 true\n" * count))
        used = [-1000.0, _cpu_milliseconds(_pids(baseline))]
        while used[-1] - used[-2] > 20:  # until all is read and submitted
            if len(used) > 120:
                raise Lost("the batch was still being submitted after two minutes")
            time.sleep(1)
            used.append(_cpu_milliseconds(_pids(baseline)))
        processes = baseline.new_processes()
        megabytes = sum(memory_megabytes(process.pid) for process in processes if process.host == testhosts.HEAD)
        client.stop()
        if client.pid not in (process.pid for process in processes):
            raise Lost("the batch ended before it was measured")
    yield figure(f"A batch of {count} waiting jobs: client and head", "MB", megabytes)
