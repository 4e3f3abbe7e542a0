"""Planning large jobs: `muster run --dry-run`, from reading the hostfile to drawing the plan."""
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import MUSTER, WORK, Lost, Options, Row, figure, skipped

GNU_TIME = Path("/usr/bin/time")
TOPOLOGY = "pack:2 numa:4 core:16 pu:2"
RANKS_PER_HOST = 125


def _dry_run(options: Options, hosts: int, ranks_per_host: int, *more: str) -> tuple[str, float, float]:
    """Its output, milliseconds, and the peak megabytes of its largest process."""
    hostfile = WORK / "hosts"
    hostfile.write_text("".join(f"node{host:04} slots={ranks_per_host}\n" for host in range(hosts)))
    words = [str(options.muster), "run", "--dry-run", "--env-none", "--topology", TOPOLOGY, "--hostfile", str(hostfile)]
    with (WORK / "plan").open("w+") as plan:
        started = time.perf_counter()
        # A child of this program would start out with this program's peak memory as its own.
        measuring = [str(GNU_TIME), "--format=%M", f"--output={WORK / 'peak'}"]
        status = subprocess.call([*measuring, "timeout", "120", *words, *more, "true"], stdout=plan)
        elapsed = time.perf_counter() - started
        if status != 0:
            raise Lost(f"status {status}")
        plan.seek(0)
        return plan.read(), elapsed * 1000, int((WORK / "peak").read_text()) / 1024


def placement(options: Options) -> Iterator[Row]:
    """planning 100,000 to 10,000,000 ranks, and the size of the launch message"""
    if not GNU_TIME.exists():
        yield skipped("Planning", f"{GNU_TIME} is not installed")
        return
    for policy in ("core", "node", "numa:SPAN"):
        for hosts in map(options.scaled, (800, 8000, 80000)):
            runs = [_dry_run(options, hosts, RANKS_PER_HOST, "--map-by", policy) for _ in range(options.repeats or 3)]
            if not all(plan.startswith(f"{hosts * RANKS_PER_HOST} ranks") for plan, _, _ in runs):
                raise Lost("the plan has the wrong number of ranks")
            title = f"Planning {hosts * RANKS_PER_HOST:,} ranks on {hosts:,} hosts by {policy}"
            yield Row(title, "ms", {MUSTER: [milliseconds for _, milliseconds, _ in runs]})
            yield Row(f"{title}: peak memory", "MB", {MUSTER: [megabytes for _, _, megabytes in runs]})
    for hosts, each in ((64, 4), (1000, 128)):
        plan = json.loads(_dry_run(options, hosts, each, "--map-by", "core", "--json")[0])
        yield figure(f"Launch message for {hosts} x {each}, bound by core", "bytes", plan["launch_message_bytes"])
