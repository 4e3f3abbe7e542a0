"""Timing one command, taking contenders in turns, and the rows of results."""
import itertools
import math
import mmap
import os
import random
import select
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import leftovers
import testhosts

WORK = testhosts.ROOT / "work"
MUSTER = "Muster"
BASELINE = "baseline"  # another installation of Muster
FLOOR = "floor"
PRECISION = 0.025  # How far to either side a ratio's 95% interval may reach for its row to be done.
SCREENING_ROUNDS = 3
LEAST_ROUNDS_FOR_INTERVAL = 12  # That of fewer rounds is often narrow by chance.

Words = Sequence[object]
Trial = Callable[[], float]


def enter_cluster() -> None:
    """Starts this program anew on the head of a cluster of test hosts, unless it runs on one."""
    if not testhosts.inside():
        cluster = str(Path(testhosts.__file__).with_name("cluster"))
        os.execv(cluster, [cluster, "--hosts", "4", "--capacity", "201", *sys.orig_argv])


class Lost(Exception):
    """A run hung, failed, or gave a wrong result."""


@dataclass(frozen=True)
class Options:
    build: Path
    prefix: Path
    baseline: Path | None
    repeats: int | None
    seconds: float
    scale: float

    @property
    def muster(self) -> Path:
        return self.prefix / "bin/muster"

    @property
    def musters(self) -> dict[str, Path]:
        return {MUSTER: self.muster, **({BASELINE: self.baseline / "bin/muster"} if self.baseline else {})}

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


def _is_peer(name: str) -> bool:
    return name not in (MUSTER, BASELINE, FLOOR)


@dataclass
class Row:
    """One figure for each contender. Less is better."""

    title: str
    unit: str
    samples: dict[str, list[float]]
    lost: dict[str, int] = field(default_factory=dict)
    against: str | None = None  # The ratio's denominator; by default the best peer.
    target: float | None = None  # for the ratio
    limit: float | None = None  # A target for Muster's own figure, in the place of any ratio.
    skipped: str | None = None  # why nothing was measured

    @property
    def medians(self) -> dict[str, float]:
        return {name: statistics.median(values) for name, values in self.samples.items() if values}

    @property
    def rival(self) -> str | None:
        peers = {name: value for name, value in self.medians.items()
                 if (name == self.against if self.against else _is_peer(name))}
        return min(peers, key=peers.__getitem__) if peers and MUSTER in self.medians else None

    def ratio_to(self, name: str | None) -> float | None:
        medians = self.medians
        return medians[MUSTER] / medians[name] if MUSTER in medians and name in medians and self.limit is None else None

    def interval_to(self, name: str | None) -> tuple[float, float] | None:
        """The ratio's 95% interval, by a bootstrap. It draws whole rounds, in which both met the same machine."""
        if name is None or self.ratio_to(name) is None:
            return None
        pair = self.samples[MUSTER], self.samples[name]
        rounds = min(map(len, pair))
        if rounds < LEAST_ROUNDS_FOR_INTERVAL:
            return None
        chance = random.Random(0)
        ratios = []
        for _ in range(1000):
            moments = [chance.random() for _ in range(rounds)]  # Fractions, since lost runs make the lengths differ.
            ours, theirs = (statistics.median(runs[int(moment * len(runs))] for moment in moments) for runs in pair)
            ratios.append(ours / theirs)
        low, *_, high = statistics.quantiles(ratios, n=40)
        return low, high


def skipped(title: str, why: str) -> Row:
    return Row(title, "", {}, skipped=why)


def figure(title: str, unit: str, value: float) -> Row:
    return Row(title, unit, {MUSTER: [value]})


class Child:
    """A command whose output goes into a pipe. All of it is counted, and its start kept. Or it goes into `file`."""

    def __init__(self, words: Words, env: Mapping[str, str] | None = None, file: Path | None = None) -> None:
        self._argv = [str(word) for word in words]
        self._pipe, write_end = os.pipe()
        self._errors = os.memfd_create("errors")
        self._block = bytearray(1 << 20)
        self.output = ""
        self.bytes = 0
        self.seconds = 0.0
        to_file = (os.POSIX_SPAWN_OPEN, 1, str(file), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                   to_file if file else (os.POSIX_SPAWN_DUP2, write_end, 1), (os.POSIX_SPAWN_DUP2, self._errors, 2)]
        environment = {**os.environ, **(env or {})}
        self._started = time.perf_counter()
        self.pid = os.posix_spawnp(self._argv[0], self._argv, environment, file_actions=actions, setsid=True,
                                   setsigdef=[signal.SIGPIPE, signal.SIGINT])
        os.close(write_end)
        self._exit = os.pidfd_open(self.pid)
        self._watched = [self._pipe, self._exit]

    def _follow(self, limit: float, enough: Callable[[], bool]) -> bool:
        """Reads until `enough` or the command's exit. Returns False if `limit` seconds pass first."""
        while not enough():
            ready = select.select(self._watched, [], [], max(0, self._started + limit - time.perf_counter()))[0]
            if self._pipe not in ready:
                return bool(ready)
            size = os.readv(self._pipe, [self._block])
            if size == 0:
                self._watched.remove(self._pipe)
            if self.bytes < 65536:
                self.output += self._block[:min(size, 65536)].decode(errors="replace")
            self.bytes += size
        return True

    def wait_for(self, text: str, count: int, limit: float) -> None:
        self._follow(limit, lambda: self.output.count(text) >= count)
        if self.output.count(text) < count:
            self.finish(0, statuses=[])

    def finish(self, limit: float, statuses: Sequence[int] = (0,)) -> "Child":
        in_time = self._follow(limit, lambda: False)
        self.seconds = time.perf_counter() - self._started
        if not in_time:
            os.kill(self.pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        said = " ".join(os.pread(self._errors, 300, 0).decode(errors="replace").split())
        for descriptor in (self._pipe, self._errors, self._exit):
            os.close(descriptor)
        if not in_time:
            raise Lost(f"still running after {self.seconds:.0f} s. {said}")
        if (status if status >= 0 else 128 - status) not in statuses:
            raise Lost(f"status {status}. {said}")
        return self

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        self.finish(float(1 << 20), statuses=range(256))


def milliseconds(words: Words, limit: float, output: str = "", env: Mapping[str, str] | None = None) -> float:
    """The time of one run, which must print `output`."""
    child = Child(words, env).finish(limit)
    if output not in child.output:
        raise Lost(f"printed {child.output[:100]!r}, not {output!r}")
    return child.seconds * 1000


def _contenders(row: Row) -> list[str]:
    """Who runs in the next round. A peer sits out if it is far slower than the rival, or keeps losing runs."""
    medians, rival = row.medians, row.rival

    def is_beaten(name: str) -> bool:
        is_slow = rival and len(row.samples[name]) >= SCREENING_ROUNDS and medians[name] > 2 * medians[rival]
        return bool(is_slow) or row.lost.get(name, 0) >= 2

    return [name for name in row.samples if name == rival or not _is_peer(name) or not is_beaten(name)]


def _is_precise(row: Row) -> bool:
    interval = row.interval_to(row.rival)
    return interval is None or interval[1] - interval[0] <= 2 * PRECISION


def in_turns(row: Row, trials: Mapping[str, Trial], rounds: int | None, seconds: float = math.inf,
             sweep: bool = True) -> Row:
    """Fills the row in `rounds` rounds or, with None, until its ratio is precise.

    It also ends once those who still take turns have used `seconds`. `sweep` removes what each run leaves behind.
    """
    before = leftovers.Baseline()
    spent = dict.fromkeys(trials, 0.0)
    row.samples = {name: [] for name in trials}
    next_look = LEAST_ROUNDS_FOR_INTERVAL
    for done in range(rounds) if rounds else itertools.count():
        names = _contenders(row)
        if done >= SCREENING_ROUNDS and sum(spent[name] for name in names) >= seconds:
            break
        if not rounds and done == next_look:
            if _is_precise(row):
                break
            next_look += done // 4
        first = done % max(len(names), 1)
        for name in names[first:] + names[:first]:
            started = time.monotonic()
            try:
                row.samples[name].append(trials[name]())
            except Lost as why:
                row.lost[name] = row.lost.get(name, 0) + 1
                print(f"    {name} lost a run: {why}", file=sys.stderr)
            if sweep:  # Either way the next contender gets a quiet machine.
                before.leftovers(seconds=0.2)
                before.restore()
            else:
                time.sleep(0.05)
            spent[name] += time.monotonic() - started
    return row


def until_precise(options: Options, row: Row, trials: Mapping[str, Trial], sweep: bool = True) -> Row:
    """Takes as many rounds as the ratio needs and --seconds allows, unless --repeats fixes their number."""
    return in_turns(row, trials, options.repeats, math.inf if options.repeats else options.seconds, sweep)


def memory_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Rss:")) / 1024


def peak_megabytes(pid: int) -> float:
    """The most that the process has had resident, shared pages included."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024


def _resident_pages(pid: int) -> Iterator[tuple[object, int]]:
    """Names a page of a file by its place in the file, and any other by its place in the process."""
    present, of_file = 1 << 63, 1 << 61
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, rights, offset, device, inode = line.split()[:5]
            first, end = (int(address, 16) // mmap.PAGESIZE for address in addresses.split("-"))
            if not rights.startswith("r"):
                continue
            entries = memoryview(os.pread(pagemap.fileno(), 8 * (end - first), 8 * first)).cast("Q")
            for index, entry in enumerate(entries):
                if entry & present and entry & of_file:
                    yield (device, inode), int(offset, 16) // mmap.PAGESIZE + index
                elif entry & present:
                    yield pid, first + index


def joint_megabytes(pids: list[int]) -> float:
    """What the processes have resident together. A page of a program or library that they share counts once."""
    return len({page for pid in pids for page in _resident_pages(pid)}) * mmap.PAGESIZE / (1 << 20)
