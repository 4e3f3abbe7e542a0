"""The tree's shape, and links and relays that fail under jobs which must not notice."""
import os
import signal
import time
from pathlib import Path

import pytest

from harness import only_message, until_exists
from standing import Dvm
from testhosts import wait_until

HOST_TIMEOUT = 6
FLAT = ["--mca", "plm_ssh_no_tree_spawn", 1]


@pytest.fixture
def tree(muster, hosts):
    """Starts a DVM on six hosts: n1 and n4 are the head's children, n2 and n3 are n1's, and n5 and n6 are n4's."""
    dvm = Dvm(muster, "test")

    def start(*options):
        dvm("start", "-H", hosts(6, slots=2), "--mca", "runtime_fan_out", 2, "--mca", "runtime_host_timeout",
            HOST_TIMEOUT, *options)
        return dvm
    yield start
    dvm("stop", status=None)


class Busy:
    """Two jobs: one numbers its lines until it is told to end, and the other waits to enter a fence with data."""

    def __init__(self, dvm, program, where):
        lines = ("n=0; until [ -e stop ]; do n=$((n + 1)); echo $MUSTER_RANK $n; sleep 0.01; done; "
                 "echo $MUSTER_RANK end $n")
        self.lines = dvm.start("run", "-H", where, "sh", "-c", lines)
        self.fences = dvm.start("run", "-H", where, program("pmix_calls", "pmix"), "collect", "wait-for", "fence",
                                "put", "key", "value", "collect", "get", "key", 0, "fence")
        self.size = where.count(",") + 1
        self.fences.wait_for("waiting", count=self.size)
        self.lines.wait_for(" 1\n", count=self.size)

    def enter_fence(self):
        Path("fence").touch()

    def check(self):
        self.enter_fence()
        assert self.fences.finish().stdout.count("get ok value") == self.size
        Path("stop").touch()
        rows = [line.split() for line in self.lines.finish().stdout.splitlines()]
        for rank in range(self.size):
            *numbers, end = [row[1:] for row in rows if row[0] == str(rank)]
            assert numbers == [[str(number + 1)] for number in range(int(end[1]))]


def states(dvm):
    return {name: host["state"] for name, host in dvm.hosts().items()}


def assert_all_up(dvm):
    assert set(states(dvm).values()) == {"up"}


# ---- Shape


@pytest.mark.parametrize("options", [[], FLAT], ids=["tree", "flat"])
def test_the_head_has_links_to_its_children_alone(muster, hosts, baseline, program, options):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(24), "--mca", "runtime_fan_out", 4, *options)
    assert dvm("run", program("pmix_fence", "pmix")).stdout == "size 24\n"
    assert hosts.links(dvm.head(baseline)) == ["n1", "n13", "n19", "n7"]
    dvm("stop")


def test_a_daemon_that_cannot_reach_its_parent_stays_with_the_head(tree, hosts, baseline, program):
    hosts(6)
    hosts.firewall("n1", f"ip saddr {hosts.ipv4('n2')} drop", f"ip6 saddr {hosts.ipv6('n2')} drop")
    dvm = tree(*FLAT)
    assert dvm("run", program("pmix_fence", "pmix")).stdout == "size 12\n"
    assert hosts.links(dvm.head(baseline)) == ["n1", "n2", "n4"]


# ---- Links


@pytest.mark.sanitize
@pytest.mark.parametrize("options", [[], FLAT], ids=["tree", "flat"])
def test_resets_cost_nothing(tree, hosts, baseline, program, options):
    dvm = tree(*options)
    job = Busy(dvm, program, "n1,n2,n5,n6")
    for turn in range(2):
        for host, peer in [("n1", "head"), ("head", "n4"), ("n2", "n1"), ("n4", "n5"), ("n5", "n1"), ("n1", "n6")]:
            hosts.reset(host, peer)
        job.enter_fence()
    job.check()
    assert_all_up(dvm)
    wait_until(lambda: hosts.links(dvm.head(baseline)) == ["n1", "n4"], "the head to have its two links")


@pytest.mark.parametrize("host, hooks", [("head", ["input", "output"]), ("n1", ["input"]), ("n5", ["output"])])
def test_an_outage_costs_nothing(tree, hosts, program, host, hooks):
    dvm = tree()
    job = Busy(dvm, program, "n1,n2,n5,n6")
    for hook in hooks:
        hosts.firewall(host, f"{hook[0]}ifname != lo drop", hook=hook)
    job.enter_fence()
    time.sleep(HOST_TIMEOUT * 0.6)  # The fault under test. The simulator goes to the limit, where time is exact.
    hosts.restore()
    job.check()
    assert_all_up(dvm)


def test_a_reset_inside_an_outage_is_not_taken_for_a_death(tree, hosts, program):
    dvm = tree()
    job = Busy(dvm, program, "n4,n5")
    hosts.cut_off("n4")
    hosts.reset("head", "n4")
    hosts.reset("n5", "n4")
    time.sleep(HOST_TIMEOUT * 0.5)
    hosts.restore()
    job.check()
    assert_all_up(dvm)


def test_a_host_that_cannot_reach_its_parent_any_more_turns_to_the_head(tree, hosts, program):
    dvm = tree()
    job = Busy(dvm, program, "n1,n2,n3")
    hosts.firewall("n1", f"ip saddr {hosts.ipv4('n2')} drop", f"ip6 saddr {hosts.ipv6('n2')} drop")
    job.check()
    assert_all_up(dvm)


def test_check_finds_a_network_that_drops_large_packets(muster, hosts):
    hosts(2)
    hosts.firewall("n2", "meta length > 1200 drop")
    rows = muster("check", "-H", "n1,n2", status=125).stdout.splitlines()
    assert any(row.split()[:2] == ["n1", "ok"] for row in rows)
    assert any(row.startswith("n2") and "connection failed" in row and "a large one does not" in row for row in rows)


def test_a_link_that_passes_only_small_packets_does_not_live_for_ever(muster, hosts):
    hosts(1)
    hosts.firewall("n1", "meta length > 1200 drop")
    result = muster.run("-H", "n1", "--mca", "runtime_host_timeout", 2, "true", "x" * 5000, status=125)
    assert "host n1" in only_message(result)


# ---- Relays


@pytest.mark.sanitize
@pytest.mark.parametrize("fate", [[signal.SIGKILL], [signal.SIGSTOP], [signal.SIGSTOP, signal.SIGKILL]])
def test_a_relay_takes_nothing_with_it(tree, program, fate):
    dvm = tree("--mca", "runtime_max_side_links", 0)
    relay = dvm.hosts()["n1"]["pid"]
    job = Busy(dvm, program, "n2,n5")
    counter = dvm.start("run", "-H", "n3", "sh", "-c",
                        f"trap 'echo signal' USR1; echo ready; {until_exists('stop')} 2>/dev/null")
    counter.wait_for("ready")
    os.kill(relay, fate[0])
    job.enter_fence()
    dvm("signal", 3, "USR1")
    for number in fate[1:]:
        os.kill(relay, number)
    counter.wait_for("signal")
    job.check()
    assert counter.finish().stdout == "ready\nsignal\n"

    wait_until(lambda: states(dvm)["n1"] == "lost", "n1 to be given up")
    assert [name for name, state in states(dvm).items() if state != "up"] == ["n1"]
    assert "host n1 was lost: " in only_message(dvm("run", "-H", "n1", "true", status=125))


def test_stop_names_a_daemon_that_remains(tree):
    dvm = tree()
    daemon = dvm.hosts()["n5"]["pid"]
    os.kill(daemon, signal.SIGSTOP)
    assert only_message(dvm("stop", status=125)).startswith("muster: host n5: the DVM has stopped, but")
    wait_until(lambda: not Path(f"/proc/{daemon}").exists(), "its keeper to end the daemon")
