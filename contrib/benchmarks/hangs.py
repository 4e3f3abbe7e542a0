"""The time that `muster stacks` takes to find the rank that hangs."""
import os
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mpis
import testhosts
from measure import MUSTER, Child, Lost, Options, Row, in_turns

SOURCE = Path(__file__).resolve().parents[2] / "test/programs/mpi_hang.c"


def _milliseconds_for_stacks(muster: Path, run: int) -> float:
    report = Child([muster, "stacks", "--run", run]).finish(limit=60)
    if not report.output.startswith("ranks 0,2-63 on n[1-8] wait in MPI_Allreduce") or "refine" not in report.output:
        raise Lost(f"a wrong report: {report.output}")
    return report.seconds * 1000


def stacks(options: Options) -> Iterator[Row]:
    """`muster stacks` of an Open MPI job of 8 hosts x 8, whose ranks spin"""
    program = mpis.TOOLCHAINS["openmpi"].build(SOURCE, "-g", "-pthread")
    hosts = ",".join(f"{host}:8" for host in testhosts.up(8))
    job = Child([options.muster, "run", "-H", hosts, "--bind-to", "none", program, "sleep"], mpis.QUICK_START)
    job.wait_for("ready", 64, limit=120)
    try:
        yield in_turns(Row("Stacks of 8 hosts x 8", "ms", {}, limit=1000),
                       {MUSTER: partial(_milliseconds_for_stacks, options.muster, job.pid)}, options.repeats or 11)
    finally:
        os.kill(job.pid, signal.SIGTERM)
        job.finish(limit=900, statuses=[128 + signal.SIGTERM])
