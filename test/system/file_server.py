"""A real file system, mounted on every test host, whose server can be frozen or slowed."""
import glob
import os
import shutil
import signal
from pathlib import Path

import testhosts
from harness import WORK, Started, run


class FileServer:
    """`path` is the mount. `backing` is the plain folder behind it, which a test can use at any time."""

    def __init__(self, program):
        self.path = testhosts.MOUNTS / "server"
        self.backing = WORK / "file-server/files"
        self._delay = WORK / "file-server/delay"
        self._pid_file = testhosts.ROOT / "hosts" / testhosts.HEAD / "file-server.pid"
        self.path.mkdir()
        self.backing.mkdir(parents=True)
        self._server = Started([program, self.backing, self.path, self._delay], cwd="/")
        self._pid_file.write_text(str(self._server.pid))  # It is now a part of the host, and no leftover.
        testhosts.wait_until(lambda: self.path.is_mount() or self._server.poll() is not None, "the mount")

    def refusal(self):
        """Why the machine did not allow the mount, or None."""
        return None if self._server.poll() is None else self._server.output("stderr")

    def freeze(self):
        """From now on every call on the mount waits, as on a dead NFS server: only a fatal signal ends it."""
        self._server.send_signal(signal.SIGSTOP)
        threads = Path(f"/proc/{self._server.pid}/task")
        testhosts.wait_until(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")), "the stop")

    def thaw(self):
        self._server.send_signal(signal.SIGCONT)

    def slow(self, seconds):
        """Delays each answer. Not even SIGKILL ends a call that the server has begun to answer."""
        self._delay.write_text(str(seconds))

    def waiting(self):
        """The ids of the processes that have a thread in a call on the mount."""
        # Unlike pathlib's, this glob passes over a process that ends meanwhile.
        return {int(wchan.parts[2]) for wchan in map(Path, glob.glob("/proc/[0-9]*/task/*/wchan")) if _waits(wchan)}

    def remove(self):
        self._server.kill()
        self._server.wait()
        run("umount", "--lazy", "--no-canonicalize", self.path, status=None)
        os.rmdir(self.path)
        self._pid_file.unlink()
        shutil.rmtree(self.backing.parent)


def _waits(wchan):
    try:
        return wchan.read_text() in ("request_wait_answer", "fuse_lock_inode", "d_alloc_parallel")
    except OSError:  # It has just ended.
        return False
