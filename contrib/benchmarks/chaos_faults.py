"""Brings a scenario's faults about on the test hosts."""
import contextlib
import math
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Mapping

import testhosts
from chaos_scenario import Fault


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


def _run_on(host: str, script: str, text: str = "") -> None:
    subprocess.run(testhosts.command_on(host, script), input=text, text=True, stdout=subprocess.DEVNULL, check=True)


def _drops(fault: Fault) -> dict[str, list[str]]:
    """Whose packets each host drops. They are dropped on arrival, or the sender's kernel would know."""
    incoming = {fault.host: fault.peers} if fault.kind in ("outage", "outage in") else {}
    outgoing = {peer: [fault.host] for peer in fault.peers} if fault.kind in ("outage", "outage out") else {}
    return incoming | outgoing


def _firewall(table: str, senders: list[str]) -> str:
    return f"""table inet {table} {{
        chain on_input {{
            type filter hook input priority 0
            ip saddr {{ {", ".join(map(testhosts.ipv4, senders))} }} drop
            ip6 saddr {{ {", ".join(map(testhosts.ipv6, senders))} }} drop
        }}
    }}\n"""


class Nemesis:
    def __init__(self, faults: list[Fault], daemons: Mapping[str, int]) -> None:
        """`daemons` has the process id of each host's."""
        self._faults = faults
        self._daemons = daemons
        self._active: set[int] = set()
        self._freezes: Counter[str] = Counter()

    def play(self, epoch: float) -> None:
        """Returns when only those faults are left that last for good."""
        events = [(fault.begin, self._strike, number) for number, fault in enumerate(self._faults)]
        events += [(fault.end, self._lift, number) for number, fault in enumerate(self._faults) if fault.end < math.inf]
        for moment, action, number in sorted(events, key=lambda event: event[0]):
            sleep_until(epoch + moment)
            action(number)

    def lift_all(self) -> None:
        for number in sorted(self._active):
            self._lift(number)

    def _signal(self, host: str, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):  # It was lost, which the oracle will see.
            os.kill(self._daemons[host], number)

    def _strike(self, number: int) -> None:
        fault = self._faults[number]
        self._active.add(number)
        if fault.kind == "kill":
            self._signal(fault.host, signal.SIGKILL)
        elif fault.kind == "freeze":
            self._freezes[fault.host] += 1
            self._signal(fault.host, signal.SIGSTOP)
        elif fault.kind == "reset":
            peers = " or ".join(f"dst {testhosts.ipv4(peer)} or dst [{testhosts.ipv6(peer)}]" for peer in fault.peers)
            _run_on(fault.host, f"ss --kill --tcp --numeric '{peers}'")
        for host, senders in _drops(fault).items():
            _run_on(host, "nft -f -", _firewall(f"chaos{number}", senders))

    def _lift(self, number: int) -> None:
        fault = self._faults[number]
        self._active.remove(number)
        if fault.kind == "freeze":
            self._freezes[fault.host] -= 1
            if self._freezes[fault.host] == 0:
                self._signal(fault.host, signal.SIGCONT)
        for host in _drops(fault):
            _run_on(host, f"nft delete table inet chaos{number}")
