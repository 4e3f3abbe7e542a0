"""What runs, and what lies in scratch space, anywhere in the cluster."""
import contextlib
import os
import shutil
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import testhosts


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    state: str  # as in ps: R, S, T...
    host: str
    argv: tuple[str, ...]


def processes() -> list[Process]:
    """The live processes of the cluster, but for those that make up the hosts."""
    hosts = {os.readlink(testhosts.ROOT / "hosts" / host / "process/ns/uts"): host for host in testhosts.running()}
    found = []
    for pid in sorted({int(name) for name in os.listdir("/proc") if name.isdigit()} - testhosts.services()):
        with contextlib.suppress(OSError):  # It has just ended.
            state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
            argv = tuple(os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).rstrip("\0").split("\0"))
            if state != b"Z":
                found.append(Process(pid, int(parent), state.decode(), hosts.get(_uts(pid), "?"), argv))
    return found


def _uts(pid: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/ns/uts")
    except PermissionError:
        return ""


def files() -> set[Path]:
    """The entries of every host's TMPDIR and /dev/shm."""
    return {entry for host in testhosts.running() for folder in (testhosts.tmpdir(host), Path("/dev/shm"))
            for entry in testhosts.path_on(host, folder).iterdir()}


class Baseline:
    """The processes and files of one moment, against which later ones count as left over."""

    def __init__(self) -> None:
        self._pids = {process.pid for process in processes()}
        self._files = files()

    def new_processes(self) -> list[Process]:
        return [process for process in processes() if process.pid not in self._pids]

    def leftovers(self, seconds: float = 20) -> list[str]:
        """Describes what is new and has not gone within `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            left = [f"{each.host}: process {each.pid} {' '.join(each.argv)}" for each in self.new_processes()]
            left += [f"file {file}" for file in sorted(files() - self._files)]
            if not left or time.monotonic() >= deadline:
                return left
            time.sleep(0.02)

    def restore(self) -> None:
        """Kills and removes what is new."""
        if not testhosts.inside():
            raise RuntimeError("only a cluster's own process namespace may be swept")
        testhosts.wait_until(lambda: not self._kill_new(), "killed processes to end")
        for file in files() - self._files:
            shutil.rmtree(file) if file.is_dir() and not file.is_symlink() else file.unlink()

    def _kill_new(self) -> bool:
        new = self.new_processes()
        for process in new:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        return bool(new)
