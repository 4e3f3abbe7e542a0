"""Whole launches, by Muster and by its peers."""
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import leftovers
import mpis
import testhosts
from launchers import HYDRAS, PMIX_PEERS, Job, barrier_floor, commands, muster, test_program
from measure import (FLOOR, WORK, Child, Lost, Options, Row, Words, in_turns, joint_megabytes, memory_megabytes,
                     milliseconds)


def _compare(options: Options, title: str, target: float | None, repeats: int, contenders: Mapping[str, Words],
             trial: Callable[[Words], float], unit: str = "ms") -> Row:
    trials = {name: partial(trial, words) for name, words in contenders.items()}
    return in_turns(Row(title, unit, {}, target=target), trials, options.repeats or repeats)


def local(options: Options) -> Iterator[Row]:
    """`true` on this host"""
    for title, ranks, target, repeats in [("true, 1 local rank", 1, 1.0, 51), ("true, 64 local ranks", 64, 0.9, 21)]:
        yield _compare(options, title, target, repeats, commands(options, Job(["true"], ranks_per_host=ranks)),
                       partial(milliseconds, limit=4))


def remote(options: Options) -> Iterator[Row]:
    """`true` on many hosts, through the stand-in for ssh"""
    yield _compare(options, "true, 32 hosts x 4, stand-in agent", 0.9, 15, commands(options, Job(["true"], 32, 4)),
                   partial(milliseconds, limit=8))


def ssh(options: Options) -> Iterator[Row]:
    """`true` through OpenSSH"""
    testhosts.start_sshd(testhosts.up(8))
    yield _compare(options, "true, 8 hosts x 4, real sshd", 1.05, 9,
                   commands(options, Job(["true"], 8, 4, testhosts.OPENSSH)), partial(milliseconds, limit=6))


def mpi(options: Options) -> Iterator[Row]:
    """MPI programs from start to end"""
    # MPICH 4.0 can hang on UCX's tcp (see mpis.py). Otherwise each MPI picks its own transport.
    for title, toolchain, rivals, target, env in [
            ("Open MPI 4.1", "openmpi", ("ORTE",), 0.75, {}),
            ("MPICH 4", "mpich", HYDRAS, 1.0, {"UCX_TLS": mpis.QUICK_START["UCX_TLS"]})]:
        job = Job([test_program("mpi_hello", toolchain)], 4, 2)
        yield _compare(options, f"{title} hello, 4 hosts x 2", target, 11, commands(options, job, rivals),
                       partial(milliseconds, limit=8, output="size 8\n", env=env))


def _one_fence(words: Words, ranks: int) -> float:
    output = Child(words).finish(limit=15).output
    time = re.search(r"fence_us ([\d.]+)", output)
    if not time or f"size {ranks}\n" not in output:
        raise Lost(f"printed {output[:100]!r}")
    return float(time[1]) / 1000


def pmix(options: Options) -> Iterator[Row]:
    """the wire-up alone"""
    fence = test_program("pmix_fence", "pmix")
    yield _compare(options, "PMIx put of 1 KiB, fence and get, 32 hosts x 2", 0.5, 7,
                   commands(options, Job([fence, "-a", "-b", 1024], 32, 2), PMIX_PEERS),
                   partial(milliseconds, limit=12, output="size 64\n"))
    barriers = Job([fence, "-n", 200, "-t"], 16)
    yield _compare(options, "One PMIx barrier, 16 hosts", 0.5, 15,
                   {**commands(options, barriers, PMIX_PEERS), FLOOR: barrier_floor(options, barriers)},
                   partial(_one_fence, ranks=16))


def allgather(options: Options) -> Iterator[Row]:
    """the four allgather algorithms, by group size and payload"""
    fence = test_program("pmix_fence", "pmix")
    for hosts in (4, 16, 32):
        for payload, count in [(0, 100), (1024, 40), (65536, 8)]:
            job = Job([fence, "-n", count, "-b", payload, "-l", "-t"], hosts)
            algorithms = {name: muster(options.muster, job, "--mca", "grpcomm", name)
                          for name in ("direct", "rcd", "ring", "bruck")}
            yield _compare(options, f"One fence, {hosts} hosts, {payload} bytes each", None, 7, algorithms,
                           partial(_one_fence, ranks=hosts))


def output(options: Options) -> Iterator[Row]:
    """output through the launcher into a pipe"""
    lines = WORK / "lines"
    size = lines.write_bytes((b"x" * 79 + b"\n") * 1_250_000)

    def relay(words: Words) -> float:
        child = Child(words).finish(limit=12)
        if child.bytes != 4 * size:
            raise Lost(f"delivered {child.bytes} of {4 * size} bytes")
        return child.seconds * 1000

    yield _compare(options, "400 MB of 80-byte lines from 4 hosts", 0.6, 11, commands(options, Job(["cat", lines], 4)),
                   relay)
    lines.unlink()


def _resident(words: Words, total: Callable[[list[int]], float]) -> float:
    baseline = leftovers.Baseline()
    child = Child(words)
    child.wait_for("waiting", 4, limit=8)
    try:
        return total([process.pid for process in baseline.new_processes()
                      if process.host == "n1" and process.argv[0] not in ("sh", "sleep", "")])
    finally:
        child.stop()


def memory(options: Options) -> Iterator[Row]:
    """the memory of a host's daemon"""
    totals: dict[str, Callable[[list[int]], float]] = {
        "resident, largest process": lambda pids: max(map(memory_megabytes, pids)),
        "resident, all its processes": joint_megabytes}
    for kind, first, rivals in [("plain", "true", (*HYDRAS, *PMIX_PEERS)),
                                ("PMIx", test_program("pmix_fence", "pmix"), PMIX_PEERS)]:
        job = Job(["sh", "-c", f"{first} && echo waiting && exec sleep 60"], 1, 4)
        for name, total in totals.items():
            yield _compare(options, f"A daemon with 4 {kind} ranks: {name}", None, 1, commands(options, job, rivals),
                           partial(_resident, total=total), "MB")
