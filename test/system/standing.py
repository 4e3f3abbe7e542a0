"""A DVM for a test to work with, and workers that join it."""
import json
import os
import secrets
import shlex
from pathlib import Path

from testhosts import wait_until


def directory():
    """Where this user's DVMs keep their sockets and logs."""
    return Path(os.environ["TMPDIR"], f"muster-dvms-{os.geteuid()}")


def write_key(name, text=None, mode=0o600):
    Path(name).write_text(text or secrets.token_hex(32))
    Path(name).chmod(mode)
    return name


def start_worker(muster, hosts, host, *options, key="key"):
    words = [muster.path, "join", "--key-file", Path(key).resolve(), *options]
    return hosts.start(host, "exec " + shlex.join(map(str, words)))


class Dvm:
    def __init__(self, muster, name):
        self.muster = muster
        self.name = name

    def __call__(self, command, *arguments, **options):
        return self.muster(command, "--dvm", self.name, *arguments, **options)

    def start(self, command, *arguments, **options):
        return self.muster.start(command, "--dvm", self.name, *arguments, **options)

    def detach(self, *arguments):
        """Returns the job's id."""
        return int(self("run", "--detach", *arguments).stdout)

    def jobs(self):
        return {job["job"]: job for job in json.loads(self("ps", "--json").stdout)["jobs"]}

    def hosts(self):
        return {host["host"]: host for host in json.loads(self("hosts", "--json").stdout)["hosts"]}

    @staticmethod
    def head(baseline):
        """The head's pid, while there is one DVM: the child of a keeper that has the same command line."""
        starts = {each.pid: each.parent for each in baseline.new_processes() if each.argv[1:2] == ("start",)}
        [pid] = [pid for pid, parent in starts.items() if parent in starts]
        return pid

    def await_ranks(self, job, count):
        """Returns the job's ranks once that many are running."""
        def running():
            return [rank for rank in self.jobs()[job]["ranks"] if rank["state"] == "running"]
        wait_until(lambda: len(running()) == count, f"{count} ranks of job {job} to run")
        return running()
