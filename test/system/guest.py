"""One boot of test/hosts/guest, with the staged Muster on its PATH, that runs shell code on request."""
import itertools
import re
import shlex
import shutil
import subprocess

import pytest

import mpis
from harness import SOURCE, Started

PATIENCE = 600  # Seconds, for a boot or a command. Only a hang reaches it.
USER = 65534
AS_USER = f"setpriv --reuid {USER} --regid {USER} --clear-groups"

# The emulated processor is slow and shared, so nothing may be decided by a timer unless a test says so.
TIMEOUTS = {"transport_base_handshake_timeout": 300, "plm_base_timeout": 600, "runtime_host_timeout": 300,
            "pmi_pmix_timeout": 300, "runtime_stacks_sample_timeout": 300}


class Guest:
    """A context manager. It has `folder` as /mnt, and of this process's variables none: `settings` are Muster's."""

    def __init__(self, folder, stage, settings=None, mebibytes=None):
        if not shutil.which("qemu-system-x86_64") or not (mpis.CACHE / "rdma-guest/vmlinuz").exists():
            pytest.skip("QEMU or the guest's kernel is missing; contrib/install-deps fetches them")
        self.folder = folder
        self._numbers = itertools.count()
        # The guest's own copy, which is quick to load and which any user may read.
        for part in ("bin", "lib"):
            shutil.copytree(stage / part, folder / "stage" / part, symlinks=True)
        parameters = {f"MUSTER_MCA_{name}": value for name, value in {**TIMEOUTS, **(settings or {})}.items()}
        self._machine = Started([SOURCE / "test/hosts/guest", folder, f"""
            cp -a /mnt/stage /muster && chmod -R a+rX /muster && cd /tmp || exit
            export PATH=/muster/bin:$PATH LD_LIBRARY_PATH=/muster/lib
            export {shlex.join(f"{name}={value}" for name, value in {**mpis.QUICK_START, **parameters}.items())}
            echo ready
            while read -r number && [ "$number" != end ]; do
                sh -e /mnt/$number.sh </dev/null >/mnt/$number.out 2>&1
                echo "$number: $? finished"
            done"""], stdin=subprocess.PIPE, env={"GUEST_MEBIBYTES": mebibytes})
        self._machine.wait_for("ready", timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._machine.finish(input="end\n", timeout=PATIENCE)

    def bring(self, program):
        """Returns the program's path in the guest."""
        shutil.copy(program, self.folder)
        return f"/mnt/{program.name}"

    def run(self, commands, status=0):
        """Runs them as root under `sh -e`, checks the status, and returns what they wrote to either stream."""
        number = next(self._numbers)
        (self.folder / f"{number}.sh").write_text(commands)
        self._machine.stdin.write(b"%d\n" % number)
        self._machine.stdin.flush()
        said = self._machine.wait_for("finished", count=number + 1, timeout=PATIENCE)
        output = (self.folder / f"{number}.out").read_text()
        assert int(re.search(rf"^{number}: (\d+)", said, re.MULTILINE)[1]) == status, output
        return output


def until(condition):
    """Shell code that waits for the condition, or for the end of the process $job."""
    return f"until {condition} || ! kill -0 $job 2>/dev/null; do sleep 0.2; done"
