"""The time from a rank's death until all ranks of the next attempt run."""
import os
import signal
import time
from collections.abc import Iterator
from functools import partial

import testhosts
from measure import MUSTER, Child, Options, Row, Words, in_turns
from mpis import TRAINING

# Its line says that it runs. It is no Python, whose start would be most of the time under any launcher.
# torchrun would turn $$ into $.
RANK = ["sh", "-c", "read pid rest </proc/self/stat; echo rank $RANK is $pid; exec sleep 1000"]


def _milliseconds_to_restart(words: Words, ranks: int) -> float:
    launcher = Child(words)
    launcher.wait_for("\n", ranks, limit=60)
    victim = next(int(line.split()[-1]) for line in launcher.output.splitlines() if line.startswith("rank 1 is"))
    # torchrun looks at its ranks every 0.1 s, so the blow must come at no fixed point of that period.
    time.sleep(0.1 + time.perf_counter() * 1000 % 1 / 10)
    struck = time.perf_counter()
    os.kill(victim, signal.SIGKILL)
    launcher.wait_for("\n", 2 * ranks, limit=90)
    elapsed = time.perf_counter() - struck
    os.kill(launcher.pid, signal.SIGTERM)
    launcher.finish(limit=120, statuses=range(256))
    return elapsed * 1000


def restart(options: Options) -> Iterator[Row]:
    """from a rank's SIGKILL until all new ranks run, beside torchrun"""
    muster: Words = [options.muster, "run", "--torch-env", "--max-restarts", 1]
    trials = {MUSTER: partial(_milliseconds_to_restart, [*muster, "-n", 4, *RANK], 4)}
    if (torchrun := TRAINING / "torchrun").exists():
        words: Words = [torchrun, "--standalone", "--nproc-per-node=4", "--max-restarts=1", "--no-python", *RANK]
        trials["torchrun"] = partial(_milliseconds_to_restart, words, 4)
    yield in_turns(Row("Restart, 4 local ranks", "ms", {}, target=0.2), trials, options.repeats or 11)

    hosts = ",".join(f"{host}:4" for host in testhosts.up(8))
    trials = {MUSTER: partial(_milliseconds_to_restart, [*muster, "-H", hosts, *RANK], 32)}
    yield in_turns(Row("Restart, 8 hosts x 4", "ms", {}), trials, options.repeats or 11)
