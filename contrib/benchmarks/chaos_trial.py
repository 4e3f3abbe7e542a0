"""Runs one scenario of the chaos run on a DVM, and holds it to what Muster promises."""
import contextlib
import json
import re
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import leftovers
import testhosts
from chaos_faults import Nemesis, sleep_until
from chaos_scenario import HOST_TIMEOUT, HOSTS, ROUND, Job, Scenario
from launchers import test_program
from measure import WORK

PATIENCE = 8 * HOST_TIMEOUT  # Only a hang reaches it.
REFUSED, HOST_LOST = 2, 125

Result = subprocess.CompletedProcess[str]


class Violation(Exception):
    """Its text begins with the name of the invariant."""


def require(holds: object, violation: str) -> None:
    if not holds:
        raise Violation(violation)


def wait_for(condition: Callable[[], object], what: str) -> None:
    try:
        testhosts.wait_until(condition, what, PATIENCE)
    except TimeoutError as error:
        raise Violation(f"hang: {error}") from None


class Dvm:
    def __init__(self, muster: Path) -> None:
        self._muster = muster
        self._program = test_program("pmix_chaos", "pmix")

    def _words(self, command: str, *arguments: object) -> list[str]:
        return [str(word) for word in (self._muster, command, "--dvm", "chaos", *arguments)]

    def ask(self, command: str, *arguments: object, may_fail: bool = False) -> str:
        try:
            result = subprocess.run(self._words(command, *arguments), capture_output=True, text=True, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise Violation(f"hang: `muster {command}` did not end") from None
        require(may_fail or result.returncode == 0, f"status: `muster {command}` failed: {result.stderr}")
        return result.stdout

    def hosts(self) -> dict[str, Any]:
        return {row["host"]: row for row in json.loads(self.ask("hosts", "--json"))["hosts"]}

    def run(self, job: Job, epoch: float) -> Result:
        sleep_until(epoch + job.begin)
        words = self._words("run", "-H", ",".join(f"{host}:1" for host in job.hosts), "-n", len(job.hosts),
                            self._program, job.rounds, job.spawn_period, len(job.signal_rounds))
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            output, errors = Path(folder, "output"), Path(folder, "errors")
            with output.open("w") as stdout, errors.open("w") as stderr:
                client = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, bufsize=0)
            wait_for(lambda: _job_id(output) or client.poll() is not None, f"the start of the {job}")
            if job_id := _job_id(output):
                self._feed(job, job_id, client)
            wait_for(lambda: client.poll() is not None, f"the end of the {job}")
            return subprocess.CompletedProcess(words, client.returncode, output.read_text(), errors.read_text())

    def _feed(self, job: Job, job_id: str, client: subprocess.Popen[bytes]) -> None:
        """The input sets the job's pace. A signal that is refused shows as one that is lost."""
        assert client.stdin
        with contextlib.suppress(BrokenPipeError), client.stdin:
            for number in range(job.rounds):
                client.stdin.write(b"%d\n" % number)
                if number in job.signal_rounds:
                    self.ask("signal", job_id, int(signal.SIGRTMIN), may_fail=True)
                time.sleep(ROUND)


def _job_id(output: Path) -> str | None:
    found = re.search(r"^job (\d+)\n", output.read_text(), re.MULTILINE)
    return found[1] if found else None


def judge_status(job: Job, result: Result, victims: set[str]) -> None:
    named = any(re.search(rf"\b{host}\b", result.stderr) for host in victims & set(job.hosts))
    statuses = [HOST_LOST] if result.stdout else [HOST_LOST, REFUSED]
    require(result.returncode == 0 or (named and "lost" in result.stderr and result.returncode in statuses),
            f"status: the {job} ended with {result.returncode}: {result.stderr.strip()}")


def judge_output(job: Job, result: Result) -> None:
    written = defaultdict(list)
    for name, _, text in (line.partition(" ") for line in result.stdout.splitlines()):
        written[name].append(text)
    expected = job.output()
    for name in sorted((written.keys() | expected.keys()) - {"job"}):
        due = expected.get(name, [])[:None if result.returncode == 0 else len(written[name])]
        require(written[name] == due, f"output: {name} of the {job} is {written[name]}, not {due}")


def judge_hosts(dvm: Dvm, victims: set[str]) -> None:
    wait_for(lambda: all(dvm.hosts()[host]["state"] == "lost" for host in victims), f"the loss of {victims}")
    for host, row in dvm.hosts().items():
        require(host in victims or row["state"] == "up", f"bystander: {row}")
        require(not row["busy_slots"], f"slots: {row}")


def _work(dvm: Dvm, scenario: Scenario, nemesis: Nemesis) -> None:
    epoch = time.monotonic()
    with ThreadPoolExecutor(len(scenario.jobs)) as pool:
        runs = [pool.submit(dvm.run, job, epoch) for job in scenario.jobs]
        nemesis.play(epoch)
    results = [run.result() for run in runs]
    judge_hosts(dvm, scenario.victims)
    last = Job([host for host in HOSTS if host not in scenario.victims])
    for job, result in zip([*scenario.jobs, last], [*results, dvm.run(last, epoch)]):
        judge_status(job, result, scenario.victims)
        judge_output(job, result)


def run_trial(muster: Path, scenario: Scenario) -> None:
    """Raises a Violation if an invariant is broken. Either way it leaves the hosts as they were."""
    dvm = Dvm(muster)
    baseline = leftovers.Baseline()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(baseline.restore)
        parameters = [word for name, value in scenario.parameters.items() for word in ("--mca", name, value)]
        dvm.ask("start", "--mca", "plm_ssh_agent", testhosts.AGENT, *parameters,
                "-H", ",".join(f"{host}:32" for host in HOSTS))
        nemesis = Nemesis(scenario.faults, {host: row["pid"] for host, row in dvm.hosts().items()})
        cleanup.callback(nemesis.lift_all)
        _work(dvm, scenario, nemesis)
        nemesis.lift_all()
        dvm.ask("stop")
        left = baseline.leftovers(PATIENCE)
        require(not left, f"leftover: {left}")
