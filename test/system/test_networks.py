"""Launches on awkward networks."""
import json
import os
import re
import shlex

import pytest

from harness import agent, run

SHOW_LINKS = ["--mca", "transport_base_verbose", "10"]
TCP_ONLY = ["--mca", "transport", "tcp", *SHOW_LINKS]
NEW_CONNECTION = "iifname != lo tcp flags & (syn|ack) == syn"


def dialled(done):
    """The transport and the address of each link."""
    return re.findall(r"link by (\w+) to peer \d+ at (\S+)", done.stderr)


@pytest.fixture
def wire_up(muster, hosts, program):
    """Runs a PMIx job on n2..n4 from n1, whose network a test may change. The ring needs links beside the tree."""
    def run_job(*options):
        words = [muster.path, "run", "-H", "n2,n3,n4", "--mca", "grpcomm", "ring", *options,
                 program("pmix_fence", "pmix"), "-b", 100]
        done = hosts.run("n1", shlex.join(map(str, words)))
        assert done.stdout == "size 3\n"
        assert len(dialled(done)) >= 3
        return dialled(done)
    hosts(4)
    return run_job


def add_bridge(hosts, host, name, address):
    """It leads nowhere."""
    hosts.change(host, f"ip link add {name} up type bridge && ip address add {address} dev {name}")


@pytest.mark.sanitize
def test_misleading_addresses_are_raced(hosts, wire_up):
    for number, host in enumerate(hosts.names(4), 1):
        add_bridge(hosts, host, "docker0", "172.17.0.1/16")
        add_bridge(hosts, host, "island", f"10.78.0.{number}/24")
    # With one port everywhere, a daemon that dials the bridge address reaches itself.
    links = wire_up(*TCP_ONLY, "--mca", "transport_tcp_port_range", "5000",
                    "--mca", "transport_tcp_if_include", "docker0,island,10.77.0.0/24")
    assert all(address.startswith("10.77.0.") for _, address in links)


def test_ipv6_only(hosts, wire_up):
    for host in hosts.names(4):
        hosts.change(host, "ip -4 address flush dev eth0")
    assert all(address.startswith("[fd77::") for _, address in wire_up(*TCP_ONLY))


def test_a_port_range_gets_through_a_firewall(hosts, wire_up):
    for host in hosts.names(4):
        hosts.firewall(host, f"{NEW_CONNECTION} tcp dport != 5000-5003 drop")
    links = wire_up(*TCP_ONLY, "--mca", "transport_tcp_port_range", "5000-5003")
    assert all(address.endswith(":5000") for _, address in links)


@pytest.mark.parametrize("name, value, start", [("if_include", "fd77::/64", "[fd77::"),
                                                ("if_exclude", "lo,fd77::/64", "10.77.0.")])
def test_interface_lists(wire_up, name, value, start):
    assert all(address.startswith(start) for _, address in wire_up(*TCP_ONLY, "--mca", f"transport_tcp_{name}", value))


def test_lists_that_leave_no_address_show_those_there_are(muster, hosts):
    done = muster.run("-H", hosts(1), "--mca", "transport_tcp_if_include", "ib7", "true", status=2)
    assert "eth0 10.77.0.254" in done.stderr


def test_only_ssh_gets_through(muster, hosts, program):
    ssh = hosts.sshd(3)
    for host in ["head", *hosts.names(3)]:
        hosts.firewall(host, f"{NEW_CONNECTION} tcp dport != 22 drop")
    done = muster.run("-H", hosts(3), *ssh, *SHOW_LINKS, "--mca", "grpcomm", "ring",
                      program("pmix_fence", "pmix"), "-b", 100)
    assert done.stdout == "size 3\n"
    assert [transport for transport, _ in dialled(done)] == ["pipe"] * 3


def test_a_firewall_with_no_way_round_is_named(muster, hosts):
    hosts.firewall("head", f"{NEW_CONNECTION} reject with tcp reset")
    done = muster.run("-H", hosts(1), "--mca", "transport", "^pipe", "true", status=125)
    for part in ["n1", "tcp 10.77.0.254:", "Connection refused", "firewall"]:
        assert part in done.stderr


@pytest.mark.sanitize
def test_pipes_alone_carry_a_tree_past_a_chatty_login(muster, hosts):
    chatty = agent('echo "Welcome to $1"; head -c 100000 /dev/urandom')
    data = os.urandom(3_000_000)
    done = muster.run("-H", hosts(3), "--mca", "transport", "pipe", *SHOW_LINKS, *chatty,
                      "--mca", "runtime_fan_out", 1, "--stdin", 2, "cat", input=data, text=False)
    assert done.stdout == data
    assert done.stderr.count(b"link by pipe to") == 3


def test_verbs_declines_quietly_without_a_device(muster, hosts):
    hide = "[ ! -d /sys/class/infiniband ] || mount -t tmpfs none /sys/class/infiniband"
    hosts.change(hosts(1), hide)
    hosts(2)
    done = hosts.run("n1", f"LD_DEBUG=files {muster.path} run -H n2 true")
    assert "libc.so" in done.stderr and "verbs" not in done.stderr
    assert "no RDMA device" in hosts.run("n1", f"{muster.path} info --param transport verbs").stdout
    assert "no RDMA device" in hosts.run("n1", f"{muster.path} run -H n2 --mca transport verbs true", status=2).stderr


def test_the_benchmark_runs(stage, hosts):
    done = run(stage / "lib/muster/muster-transport-speed", "--seconds", 0, "--mca", "transport", "tcp",
               "ssh", hosts(1))
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["transport"], row["bytes"]) for row in rows] == [("tcp", size) for size in (8, 1024, 65536, 1 << 20)]
