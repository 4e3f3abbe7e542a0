"""Timing one command, taking contenders in turns, and the rows of results."""
import mmap
import os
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
FLOOR = "floor"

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
    repeats: int | None
    scale: float

    @property
    def muster(self) -> Path:
        return self.prefix / "bin/muster"

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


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

    @property
    def medians(self) -> dict[str, float]:
        return {name: statistics.median(values) for name, values in self.samples.items() if values}

    @property
    def rival(self) -> str | None:
        peers = {name: value for name, value in self.medians.items()
                 if (name == self.against if self.against else name not in (MUSTER, FLOOR))}
        return min(peers, key=peers.__getitem__) if peers and MUSTER in self.medians else None

    @property
    def ratio(self) -> float | None:
        return self.medians[MUSTER] / self.medians[self.rival] if self.rival and self.limit is None else None


def figure(title: str, unit: str, value: float) -> Row:
    return Row(title, unit, {MUSTER: [value]})


class Child:
    """A command whose output goes into a pipe. All of it is counted, and its start kept."""

    def __init__(self, words: Words, env: Mapping[str, str] | None = None) -> None:
        self._argv = [str(word) for word in words]
        self._pipe, write_end = os.pipe()
        self._errors = os.memfd_create("errors")
        self._block = bytearray(1 << 20)
        self.output = ""
        self.bytes = 0
        self.seconds = 0.0
        actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, write_end, 1),
                   (os.POSIX_SPAWN_DUP2, self._errors, 2)]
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


def in_turns(row: Row, trials: Mapping[str, Trial], repeats: int, budget: float = 12) -> Row:
    """Fills the row. A contender sits out once it has used `budget` seconds, so that slow peers bound the time."""
    baseline = leftovers.Baseline()
    spent = dict.fromkeys(trials, 0.0)
    row.samples = {name: [] for name in trials}
    for turn in range(repeats):
        names = [name for name in trials if spent[name] < budget]
        for name in names if turn % 2 == 0 else reversed(names):
            started = time.monotonic()
            try:
                row.samples[name].append(trials[name]())
            except Lost as why:
                row.lost[name] = row.lost.get(name, 0) + 1
                print(f"    {name} lost a run: {why}", file=sys.stderr)
            spent[name] += time.monotonic() - started
            baseline.leftovers(seconds=0.2)  # The next contender gets a quiet machine.
            baseline.restore()
    return row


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
