"""Many launches, none of which may hang, give a wrong status or leave anything behind."""
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

import leftovers
import testhosts
from launchers import Job, muster
from measure import MUSTER, Child, Lost, Options, Row, Words, in_turns, milliseconds

HOST_LOST = 125


def _soak(title: str, count: int, trial: Callable[[leftovers.Baseline], float]) -> Row:
    baseline = leftovers.Baseline()

    def checked() -> float:
        elapsed = trial(baseline)
        if left := baseline.leftovers(seconds=10):
            raise Lost(f"left {left}")
        return elapsed

    return in_turns(Row(f"{title}, {count} launches", "ms", {}), {MUSTER: checked}, count, seconds=600)


def _leads_session(pid: int) -> bool:
    try:
        return os.getsid(pid) == pid
    except ProcessLookupError:
        return False


def _victim(baseline: leftovers.Baseline, host: str, program: str, client: int, chance: random.Random) -> int:
    """Waits for such a process.

    Only the two oldest count, since a younger `muster` may be a rank just before its exec. And only those that lead a
    session, which leaves out the client's child that looks up the hosts' names: a launch does without that.
    """
    def candidates() -> list[int]:
        oldest = [process.pid for process in baseline.new_processes() if process.host == host
                  and os.path.basename(process.argv[0]) == program and _leads_session(process.pid)][:2]
        return [pid for pid in oldest if pid != client]

    try:
        testhosts.wait_until(candidates, f"{program} on {host}", seconds=20)
    except TimeoutError as error:
        raise Lost(error) from None
    return chance.choice(candidates())


def _with_fault(words: Words, chance: random.Random, baseline: leftovers.Baseline) -> float:
    """Strikes at some stage of the launch, and returns the time from then to the client's exit."""
    target = chance.choice(["client", "head", "daemon", "rank"])
    number = chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
    client = Child(words)
    time.sleep(chance.uniform(0, 0.03))
    if target == "client":
        pid, status = client.pid, 128 + number
    elif target == "rank":
        pid, status = _victim(baseline, chance.choice(testhosts.up(4)), "sleep", client.pid, chance), 128 + number
    else:
        host = testhosts.HEAD if target == "head" else chance.choice(testhosts.up(4))
        pid, number, status = _victim(baseline, host, "muster", client.pid, chance), signal.SIGKILL, HOST_LOST
    struck = time.perf_counter()
    os.kill(pid, number)
    try:
        client.finish(limit=20, statuses=[status])
    except Lost as why:
        raise Lost(f"{number.name} to a {target}: {why}") from None
    return (time.perf_counter() - struck) * 1000


def soak(options: Options) -> Iterator[Row]:
    """short-lived ranks, launched over and over"""
    words = muster(options.muster, Job(["true"], 4, 4))
    yield _soak("true, 4 hosts x 4", options.scaled(2000), lambda _: milliseconds(words, limit=20))


def faults(options: Options) -> Iterator[Row]:
    """launches with a random signal to the client, the head, a daemon or a rank"""
    words = muster(options.muster, Job(["sleep", 1000], 4, 2))
    yield _soak("From a fault to the end, 4 hosts x 2", options.scaled(500),
                partial(_with_fault, words, random.Random(1)))


def wide(options: Options) -> Iterator[Row]:
    """launches on 200 hosts"""
    words = muster(options.muster, Job(["hostname"], 200))

    def launch(_: leftovers.Baseline) -> float:
        child = Child(words).finish(limit=60)
        if sorted(child.output.split()) != sorted(testhosts.up(200)):
            raise Lost("not every host ran one rank")
        return child.seconds * 1000

    yield _soak("hostname on 200 hosts", options.repeats or 3, launch)
