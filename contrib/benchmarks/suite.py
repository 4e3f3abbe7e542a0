"""The list of workloads, and the command line of contrib/bench."""
import argparse
import json
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import chaos
import clients
import hangs
import launch
import launchers
import library
import placing
import report
import restarts
import search
import soak
import simulated
import standing
import sweeps
import transports
from measure import MUSTER, PRECISION, WORK, Lost, Options, Row, enter_cluster

Workload = Callable[[Options], Iterator[Row]]

SETS: dict[str, list[Workload]] = {
    "launch": [launch.local, launch.remote, launch.ssh, launch.kept_logins, launch.mpi, launch.pmix, launch.output,
               launch.slurm],
    "daemons": [launch.memory, standing.dvm, standing.single_jobs, standing.queue, restarts.restart, hangs.stacks],
    "sweeps": [sweeps.sweep, sweeps.head_by_hosts],
    "collectives": [launch.allgather],
    "network": [transports.links],
    "planning": [placing.placement],
    "scale": [clients.clients, clients.million, simulated.simulated],
    "library": [library.channels, library.fragments],
    "long": [standing.endurance, sweeps.graph],
    "robustness": [soak.soak, soak.faults, soak.wide],
}
DEFAULT = [name for name in SETS if name != "long"]
# These look for faults and measure nothing. Each has a command line of its own.
SEARCHES = {"search": search, "chaos": chaos}


def parse_arguments(build: Path) -> argparse.Namespace:
    listing = "".join(f"\n  {name}\n" + "".join(f"    {each.__name__:11} {each.__doc__}\n" for each in workloads)
                      for name, workloads in SETS.items())
    listing += "\nsearches, each with its own --help:\n"
    listing += "".join(f"  {name:13} {module.__doc__}\n" for name, module in SEARCHES.items())
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__, epilog=f"sets:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=DEFAULT,
                        help="a set or a workload (default: every set but `long`)")
    parser.add_argument("--build", type=Path, default=build, help="the build folder (default: build/)")
    parser.add_argument("--prefix", type=Path, help="the installation to measure (default: BUILD/stage)")
    parser.add_argument("--baseline", type=Path, metavar="PREFIX",
                        help="another installation of Muster, to measure beside it in launches and single jobs")
    parser.add_argument("--seconds", type=float, default=25,
                        help=f"how long a launch or single job is repeated while its ratio's 95%% interval is wider "
                             f"than +-{PRECISION} (default: %(default)s)")
    parser.add_argument("--repeats", type=int, help="a fixed number of rounds for every workload")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of jobs and launches")
    parser.add_argument("--output", type=Path, help="folder for results.json and the plots (default: BUILD/bench)")
    arguments = parser.parse_args()
    known = {*SETS, *(each.__name__ for workloads in SETS.values() for each in workloads)}
    if unknown := set(arguments.names) - known:
        parser.error(f"no set or workload is named {', '.join(unknown)}; --help lists them")
    arguments.prefix = arguments.prefix or arguments.build / "stage"
    if not (arguments.prefix / "bin/muster").exists():
        parser.error(f"{arguments.prefix} holds no muster; run `make stage`, or give --prefix")
    if arguments.baseline and not (arguments.baseline / "bin/muster").exists():
        parser.error(f"the baseline {arguments.baseline} holds no muster")
    return arguments


def machine() -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"processor": model[1] if model else platform.machine(), "cores": len(os.sched_getaffinity(0)),
            "kernel": platform.release(), "load_at_start": os.getloadavg()[0]}


def rows_of(workload: Workload, options: Options) -> Iterator[Row]:
    try:
        yield from workload(options)
    except Lost as why:
        print(f"    {workload.__name__} was given up: {why}", file=sys.stderr)
        yield Row(workload.__name__, "", {MUSTER: []}, lost={MUSTER: 1})


def main(top: Path) -> int:
    """Fails if Muster lost a run. A missed target only shows in the report."""
    build = Path(os.environ.get("MUSTER_BUILD", top / "build"))
    if len(sys.argv) > 1 and sys.argv[1] in SEARCHES:
        return int(SEARCHES[sys.argv[1]].main(sys.argv[2:], build))
    arguments = parse_arguments(build)
    enter_cluster()
    options = Options(arguments.build.resolve(), arguments.prefix.resolve(),
                      arguments.baseline and arguments.baseline.resolve(), arguments.repeats, arguments.seconds,
                      arguments.scale)
    output = (arguments.output or arguments.build / "bench").resolve()
    output.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    if missing := launchers.missing_peers():
        print(f"These peers are not installed, and take no part: {', '.join(missing)}", flush=True)

    results: list[dict[str, object]] = []
    document = {"machine": machine(), "results": results}
    failed = False
    for name, workloads in SETS.items():
        comparisons = []
        for workload in (each for each in workloads if {name, each.__name__} & set(arguments.names)):
            for row in rows_of(workload, options):
                print(report.as_text(row), flush=True)
                results.append({"workload": workload.__name__, **report.as_json(row)})
                (output / "results.json").write_text(json.dumps(document, indent=1) + "\n")
                comparisons += [row] if len(row.medians) > 1 else []
                failed |= MUSTER in row.lost or (MUSTER not in row.samples and bool(row.lost))
        if comparisons:
            (output / f"{name}.svg").write_text(report.as_svg(comparisons))
    print(f"Results and plots are in {output}")
    return int(failed)
