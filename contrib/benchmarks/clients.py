"""What a real PMIx client and its host pay for the size of their job.

Rank 0 is the probe, alone on its host. It calls PMIx_Init once all other ranks have started and sleep.
"""
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import leftovers
import mpis
from launchers import Job, commands, muster
from measure import MUSTER, WORK, Child, Lost, Options, Row, Words, in_turns, peak_megabytes

HERE = Path(__file__).resolve().parent
OTHER_HOSTS = 40
SMALL, LARGE = 161, 8001
SIZES = (SMALL, 481, 2001, LARGE)
# Each client's toolchain, and its MPI's own launcher.
CLIENTS = {"Debian's libpmix": ("pmix", "ORTE"), "libpmix 5": ("pmix5", "PRRTE")}
# How many MB the rank and the server may grow from SMALL to LARGE, with Debian's libpmix.
GROWTH_LIMITS = {"the rank": 3, "its server": 16}


@dataclass(frozen=True)
class Probe:
    init_ms: float
    megabytes: dict[str, float]


def _job(toolchain: str, other_hosts: int, ranks: int) -> Job:
    probe = mpis.TOOLCHAINS[toolchain].build(HERE / "pmix_probe.c")
    idle = mpis.TOOLCHAINS["plain"].build(HERE / "idle_rank.c", "-static")
    return Job([idle], other_hosts, (ranks - 1) // other_hosts, leader=[probe])


def _peaks(rank: leftovers.Process, on_host: list[leftovers.Process]) -> dict[str, float]:
    """The server is the other process that has libpmix. Under the peers that is the daemon."""
    server = next(each for each in on_host
                  if each.pid != rank.pid and "/libpmix." in Path(f"/proc/{each.pid}/maps").read_text())
    return {"the rank": peak_megabytes(rank.pid), "its server": peak_megabytes(server.pid),
            "its daemon": peak_megabytes(rank.parent)}


def _processes_of_probes_host(baseline: leftovers.Baseline) -> list[leftovers.Process]:
    return [each for each in baseline.new_processes() if each.host == "n1"]


def _probe(words: Words, ranks: int, processes: int) -> Probe:
    """Runs a job of `ranks`, of which `processes` really start."""
    baseline = leftovers.Baseline()
    limit = 30 + processes / 50 + ranks / 2000
    child = Child(words)
    child.wait_for("\n", processes, limit)
    time.sleep(1)  # The launcher may still be taking note of the last ranks.
    rank = next(each for each in _processes_of_probes_host(baseline) if each.argv[0].endswith("/pmix_probe"))
    os.kill(rank.pid, signal.SIGUSR1)
    child.wait_for("\n", processes + 1, limit + 30)
    try:
        if not (joined := re.search(rf"joined size {ranks} init_us (\d+)", child.output)):
            raise Lost(f"printed {child.output.split()[:20]}")
        return Probe(int(joined[1]) / 1000, _peaks(rank, _processes_of_probes_host(baseline)))
    finally:
        child.stop()


def _compare(title: str, contenders: Mapping[str, Words], ranks: int, processes: int, repeats: int) -> dict[str, Row]:
    """The rows of one job, by what they measure."""
    probes: dict[str, list[Probe]] = {name: [] for name in contenders}

    def trial(name: str) -> float:
        probes[name].append(_probe(contenders[name], ranks, processes))
        return probes[name][-1].init_ms

    title = f"{title}, {ranks:,} ranks"
    init = in_turns(Row(f"{title}: PMIx_Init", "ms", {}), {name: partial(trial, name) for name in contenders}, repeats,
                    seconds=120)
    return {"PMIx_Init": init, **{
        who: Row(f"{title}: peak of {who}", "MB",
                 {name: [probe.megabytes[who] for probe in runs] for name, runs in probes.items()}, init.lost,
                 target=1.0 if who == "the rank" else None)
        for who in ("the rank", "its server", "its daemon")}}


def _growth(title: str, small: Row, large: Row, limit: float | None) -> Row:
    samples = {name: [value - small.medians[name]] for name, value in large.medians.items() if name in small.medians}
    return Row(f"{title} from {SMALL:,} to {LARGE:,} ranks", "MB", samples, limit=limit)


def _installed_clients() -> Iterator[tuple[str, str, str]]:
    return ((title, toolchain, peer) for title, (toolchain, peer) in CLIENTS.items()
            if mpis.TOOLCHAINS[toolchain].installed)


def clients(options: Options) -> Iterator[Row]:
    """a real PMIx client and its server in jobs of 161 to 8,001 ranks: peak memory, and PMIx_Init"""
    for title, toolchain, peer in _installed_clients():
        rows = {}
        for ranks in SIZES:
            contenders = commands(options, _job(toolchain, OTHER_HOSTS, ranks), (peer,))
            rows[ranks] = _compare(title, contenders, ranks, ranks, options.repeats or 5)
            yield from rows[ranks].values()
        for who, limit in GROWTH_LIMITS.items():
            yield _growth(f"{title}: growth of {who}", rows[SMALL][who], rows[LARGE][who],
                          limit if toolchain == "pmix" else None)


def _build_last_rank(options: Options) -> Path:
    """Returns the component's folder."""
    folder = WORK / "components"
    folder.mkdir(exist_ok=True)
    flags = subprocess.check_output(["pkg-config", "--cflags", "muster-plugin"], text=True,
                                    env={**os.environ, "PKG_CONFIG_PATH": str(options.prefix / "lib/pkgconfig")})
    subprocess.run(["c++", *flags.split(), "-O2", "-fPIC", "-fvisibility=hidden", "-shared",
                    "-o", folder / "muster_mca_odls_last_rank.so", HERE / "last_rank.cpp"], check=True)
    return folder


def million(options: Options) -> Iterator[Row]:
    """the same in jobs of up to a million ranks, of which each of 200 other hosts really starts one"""
    hosts = 200
    settings = ["--mca", "mca_base_component_path", _build_last_rank(options), "--mca", "odls", "last_rank"]
    for title, toolchain, _ in _installed_clients():
        for ranks_per_host in (80, 640, options.scaled(5000)):
            job = _job(toolchain, hosts, hosts * ranks_per_host + 1)
            yield from _compare(f"{title}, one real host", {MUSTER: muster(options.muster, job, *settings)}, job.ranks,
                                hosts + 1, options.repeats or 3).values()
