"""Whole launches, by Muster and by its peers."""
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import leftovers
import mpis
import testhosts
from launchers import (HYDRAS, KEEP_LOGINS_FOR, PMIX_PEERS, Job, agent_that_keeps_logins, barrier_floor, can_run_slurm,
                       commands, muster, require_spread, slurm_allocation, test_program)
from measure import (BASELINE, FLOOR, MUSTER, WORK, Child, Lost, Options, Row, Trial, Words, in_turns, joint_megabytes,
                     memory_megabytes, milliseconds, skipped, until_precise)

EVERYONE = (BASELINE, *HYDRAS, *PMIX_PEERS, FLOOR)
SSHD = Path("/usr/sbin/sshd")
OVER_SSHD = Job(["true"], 8, 4, testhosts.OPENSSH)


def _trials(contenders: Mapping[str, Words], trial: Callable[[Words], float]) -> dict[str, Trial]:
    return {name: partial(trial, words) for name, words in contenders.items()}


def _compare(options: Options, title: str, target: float | None, contenders: Mapping[str, Words],
             trial: Callable[[Words], float]) -> Row:
    return until_precise(options, Row(title, "ms", {}, target=target), _trials(contenders, trial))


def local(options: Options) -> Iterator[Row]:
    """`true` on this host"""
    for title, ranks, target in [("true, 1 local rank", 1, 0.55), ("true, 64 local ranks", 64, 0.68)]:
        yield _compare(options, title, target, commands(options, Job(["true"], ranks_per_host=ranks), EVERYONE),
                       partial(milliseconds, limit=4))


def remote(options: Options) -> Iterator[Row]:
    """`true` on many hosts, through the stand-in for ssh"""
    yield _compare(options, "true, 32 hosts x 4, stand-in agent", 0.6,
                   commands(options, Job(["true"], 32, 4), EVERYONE), partial(milliseconds, limit=8))


def ssh(options: Options) -> Iterator[Row]:
    """`true` through OpenSSH"""
    title = "true, 8 hosts x 4, real sshd"
    if not SSHD.exists():
        yield skipped(title, f"{SSHD} is not installed")
        return
    testhosts.start_sshd(testhosts.up(OVER_SSHD.hosts))
    yield _compare(options, title, 1.0, commands(options, OVER_SSHD, EVERYONE), partial(milliseconds, limit=6))


def kept_logins(options: Options) -> Iterator[Row]:
    """the same over logins that ssh has kept open"""
    title = "true, 8 hosts x 4, real sshd, kept logins"
    if not SSHD.exists():
        yield skipped(title, f"{SSHD} is not installed")
        return
    testhosts.start_sshd(testhosts.up(OVER_SSHD.hosts))
    contenders = commands(options, replace(OVER_SSHD, agent=agent_that_keeps_logins()), (BASELINE, *HYDRAS, FLOOR))
    contenders[MUSTER] = muster(options.muster, OVER_SSHD, "--mca", "plm_ssh_persist", KEEP_LOGINS_FOR)
    without_masters = leftovers.Baseline()
    try:
        for name in (MUSTER, FLOOR):  # The floor opens the logins that all but Muster share.
            milliseconds(contenders[name], limit=20)
        yield _compare(options, title, None, contenders, partial(milliseconds, limit=6))
    finally:
        without_masters.restore()


def slurm(options: Options) -> Iterator[Row]:
    """`true` inside one allocation of a real Slurm"""
    title = "true, 4 hosts x 4, in a Slurm allocation"
    if not can_run_slurm():
        yield skipped(title, "Slurm needs root, and the packages of contrib/install-deps")
        return
    job = Job(["true"], 4, 4, in_slurm=True)
    with slurm_allocation(job) as env:
        rivals = (BASELINE, "srun", *HYDRAS)
        require_spread(job, commands(options, replace(job, program=["hostname"]), rivals), env)
        yield _compare(options, title, 0.95, commands(options, job, rivals), partial(milliseconds, limit=8, env=env))


def mpi(options: Options) -> Iterator[Row]:
    """MPI programs from start to end"""
    job = Job(["hostname"], 4, 2)
    require_spread(job, commands(options, job, (*HYDRAS, *PMIX_PEERS)))
    # MPICH 4.0 can hang on UCX's tcp (see mpis.py). Otherwise each MPI picks its own transport.
    for library, toolchain, peers, target, env in [
            ("Open MPI 4.1", "openmpi", ("ORTE",), 0.45, {}),
            ("Open MPI 5", "openmpi5", ("PRRTE",), 0.7, {}),
            ("MPICH 4", "mpich", HYDRAS, 0.9, {"UCX_TLS": mpis.QUICK_START["UCX_TLS"]}),
            ("MPICH 5", "mpich5", HYDRAS, 0.9, {})]:
        title = f"{library} hello, 4 hosts x 2"
        if not mpis.TOOLCHAINS[toolchain].installed:
            yield skipped(title, f"{mpis.TOOLCHAINS[toolchain].compiler} is not installed")
            continue
        job = Job([test_program("mpi_hello", toolchain)], 4, 2)
        yield _compare(options, title, target, commands(options, job, (BASELINE, *peers)),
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
    rivals = (BASELINE, *PMIX_PEERS)
    yield _compare(options, "PMIx put of 1 KiB, fence and get, 32 hosts x 2", 0.3,
                   commands(options, Job([fence, "-a", "-b", 1024], 32, 2), rivals),
                   partial(milliseconds, limit=12, output="size 64\n"))
    barriers = Job([fence, "-n", 200, "-t"], 16)
    yield _compare(options, "One PMIx barrier, 16 hosts", 0.5,
                   {**commands(options, barriers, rivals), FLOOR: barrier_floor(options, barriers)},
                   partial(_one_fence, ranks=16))


def allgather(options: Options) -> Iterator[Row]:
    """the four allgather algorithms, by group size and payload"""
    fence = test_program("pmix_fence", "pmix")
    for hosts in (4, 16, 32):
        for payload, count in [(0, 100), (1024, 40), (65536, 8)]:
            job = Job([fence, "-n", count, "-b", payload, "-l", "-t"], hosts)
            algorithms = {name: muster(options.muster, job, "--mca", "grpcomm", name)
                          for name in ("direct", "rcd", "ring", "bruck")}
            yield in_turns(Row(f"One fence, {hosts} hosts, {payload} bytes each", "ms", {}),
                           _trials(algorithms, partial(_one_fence, ranks=hosts)), options.repeats or 7)


def _into_pipe(words: Words, size: int) -> float:
    child = Child(words).finish(limit=12)
    if child.bytes != size:
        raise Lost(f"delivered {child.bytes} of {size} bytes")
    return child.seconds * 1000


def _into_file(words: Words, size: int, lines: int, tagged: bool) -> float:
    """Tags differ between launchers, so tagged output need only be longer than its text."""
    file = WORK / "output"
    try:
        child = Child(words, file=file).finish(limit=60 if tagged else 12)
        written = file.stat().st_size
        # In blocks, since the commands of later workloads start out with this program's peak memory as theirs.
        with file.open("rb") as text:
            found = sum(block.count(b"\n") for block in iter(partial(text.read, 1 << 20), b""))
    finally:
        file.unlink()
    if found != lines or not (written > size if tagged else written == size):
        raise Lost(f"wrote {found} lines and {written} bytes, for {lines} lines of {size} bytes")
    return child.seconds * 1000


def output(options: Options) -> Iterator[Row]:
    """output through the launcher into a pipe, into a file, and into a file with tags"""
    source, lines_each = WORK / "lines", 1_250_000
    job = Job(["cat", source], 4)
    with source.open("wb") as text:
        text.writelines(itertools.repeat(b"x" * 79 + b"\n", lines_each))
    size = job.ranks * source.stat().st_size
    yield _compare(options, "400 MB of 80-byte lines from 4 hosts", 0.5, commands(options, job, EVERYONE),
                   partial(_into_pipe, size=size))
    for title, tagged in [("400 MB of lines into a file", False), ("400 MB of tagged lines into a file", True)]:
        yield _compare(options, title, 1.0, commands(options, replace(job, tagged=tagged), (BASELINE, *HYDRAS)),
                       partial(_into_file, size=size, lines=job.ranks * lines_each, tagged=tagged))
    source.unlink()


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
            yield in_turns(Row(f"A daemon with 4 {kind} ranks: {name}", "MB", {}),
                           _trials(commands(options, job, rivals), partial(_resident, total=total)),
                           options.repeats or 1)
