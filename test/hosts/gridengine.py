"""A real, private Grid Engine on the test hosts: the master on the head, and an execution daemon on each host.

It runs from Debian's packages, which contrib/install-deps unpacks into the cache.
"""
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

import testhosts

UNPACKED = Path(os.environ.get("MUSTER_CACHE", Path.home() / ".cache/muster")) / "gridengine"
PROGRAMS = UNPACKED / "usr/lib/gridengine"
SHARE = UNPACKED / "usr/share/gridengine"
FOLDER = testhosts.ROOT / "gridengine"
COMMON = FOLDER / "default/common"
ENVIRONMENT = {"SGE_ROOT": str(FOLDER), "SGE_CELL": "default", "SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445",
               "LD_LIBRARY_PATH": str(PROGRAMS)}


def client(program: str, *arguments: object, check: bool = True, **variables: str) -> str:
    """Runs one of Grid Engine's programs, and returns its output."""
    done = subprocess.run([PROGRAMS / program, *map(str, arguments)], env={**ENVIRONMENT, **variables},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    if check and done.returncode != 0:
        raise RuntimeError(f"{program} ended with status {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout


def _write(path: Path, template: str, **changes: object) -> Path:
    """Writes the template's "NAME VALUE" lines with some values changed."""
    lines = [line.split(None, 1) for line in template.replace("\\\n", "").splitlines() if line[:1].isalpha()]
    settings: Mapping[str, object] = {**{name: value for name, value in lines}, **changes}
    path.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    return path


def _as_if_installed(script: str) -> list[str]:
    """Debian's build loads its spooling library only from /usr/lib/gridengine, so a script gets a mount of its own."""
    overlay = f"mount -t overlay -o lowerdir={PROGRAMS.parent}:/usr/lib overlay /usr/lib"
    return ["unshare", "--mount", "sh", "-c", f"{overlay} && {script}"]


def _create_cell() -> None:
    for folder in (COMMON, FOLDER / "master", FOLDER / "spool"):
        folder.mkdir(parents=True)
    for name in ("bin", "utilbin", "lib"):
        (FOLDER / name).mkdir()
        for architecture in ("lx-amd64", "lx-arm64"):
            (FOLDER / name / architecture).symlink_to(PROGRAMS)
    (COMMON / "act_qmaster").write_text(f"{testhosts.HEAD}\n")
    spool = f"{COMMON};{FOLDER}/master"
    _write(COMMON / "bootstrap", (SHARE / "default-bootstrap").read_text(), admin_user="none",
           spooling_method="classic", spooling_lib="libspoolc", spooling_params=spool, binary_path=FOLDER / "bin",
           qmaster_spool_dir=FOLDER / "master")
    configuration = _write(FOLDER / "global", (SHARE / "default-configuration").read_text(), min_uid=0, min_gid=0,
                           execd_spool_dir=FOLDER / "spool", mailer="/bin/true", login_shells="none",
                           load_report_time=1, reporting_params="accounting=true accounting_flush_time=00:00:00")
    steps = [f"spoolinit classic libspoolc '{spool}' init", f"spooldefaults configuration {configuration}",
             f"spooldefaults complexes {SHARE}/util/resources/centry",
             f"spooldefaults usersets {SHARE}/util/resources/usersets", "spooldefaults managers root"]
    subprocess.run(_as_if_installed(" && ".join(f"{PROGRAMS}/{step}" for step in steps)), check=True,
                   env={**ENVIRONMENT, "PATH": testhosts.SYSTEM_PATH})


def _serve(host: str, name: str, command: list[str]) -> None:
    variables = [f"{variable}={value}" for variable, value in ENVIRONMENT.items()]
    testhosts.serve(host, name, shlex.join(["env", *variables, "SGE_ND=1", *command]))


def _add_queue(nodes: list[str], slots: int) -> None:
    form = FOLDER / "form"
    client("qconf", "-Msconf", _write(form, client("qconf", "-ssconf"), schedule_interval="0:0:1",
                                      job_load_adjustments="NONE"))
    for name, controls_slaves in (("tight", "TRUE"), ("loose", "FALSE")):
        client("qconf", "-Ap", _write(form, (SHARE / "util/resources/pe/mpi").read_text(), pe_name=name,
                                      allocation_rule="$round_robin", control_slaves=controls_slaves))
    client("qconf", "-Aq", _write(form, client("qconf", "-sq"), qname="main", hostlist=",".join(nodes), slots=slots,
                                  pe_list="tight,loose", load_thresholds="NONE", shell="/bin/sh", notify=60,
                                  tmpdir=testhosts.ROOT / "tmp"))


def _all_report() -> bool:
    """A queue's line has a sixth column, its state, only while something is amiss."""
    return {len(line.split()) for line in client("qstat", "-f").splitlines() if "@" in line} == {5}


def start(nodes: list[str], slots: int) -> None:
    """Returns once the nodes take jobs, in the parallel environments "tight" and "loose". It needs root."""
    _create_cell()
    _serve(testhosts.HEAD, "sge_qmaster", _as_if_installed(f"exec {PROGRAMS}/sge_qmaster"))
    testhosts.wait_until(lambda: client("qconf", "-sh", check=False), f"sge_qmaster (see {FOLDER})")
    client("qconf", "-as", testhosts.HEAD)
    client("qconf", "-ah", ",".join(nodes))
    _add_queue(nodes, slots)
    for node in nodes:
        _serve(node, "sge_execd", [f"{PROGRAMS}/sge_execd"])
    testhosts.wait_until(_all_report, f"Grid Engine's nodes (see {FOLDER})")
