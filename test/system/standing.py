"""A DVM for a test to work with."""
import json

from testhosts import wait_until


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

    def await_ranks(self, job, count):
        """Returns the job's ranks once that many are running."""
        def running():
            return [rank for rank in self.jobs()[job]["ranks"] if rank["state"] == "running"]
        wait_until(lambda: len(running()) == count, f"{count} ranks of job {job} to run")
        return running()
