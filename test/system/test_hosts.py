"""The test hosts themselves: other tests prove little unless these are separate, sealed and watched."""
import os
import signal
from pathlib import Path

import harness

CONNECT = "/usr/bin/python3 -c 'import socket; socket.create_connection((\"{}\", 22), {})'"


def test_hosts_have_their_own_name_and_scratch_space(hosts):
    hosts.run("n1", 'touch /dev/shm/mark "$TMPDIR/mark"')
    assert hosts.run("n2", "hostname; ls /dev/shm; ls $TMPDIR/..").stdout.split() == ["n2", "n2"]
    hosts.run("n1", 'rm /dev/shm/mark "$TMPDIR/mark"')


def test_there_is_no_route_out(hosts):
    for host in ("head", "n1"):
        assert [line.split()[0] for line in hosts.run(host, "ip route").stdout.splitlines()] == [
            "10.77.0.0/24", "224.0.0.0/4"]


def test_the_stand_in_takes_the_command_line_of_ssh():
    result = harness.run("ssh", "-T", "-o", "BatchMode=yes", "-p22", "me@n2", "-l", "me", "echo", "$(hostname)",
                         "x${SECRET}x", env={"SECRET": "1"})
    assert result.stdout == "n2 xx\n"
    assert "Could not resolve hostname nowhere" in harness.run("ssh", "--", "nowhere", "true", status=255).stderr


def test_real_ssh_reaches_a_host_and_from_there_another(hosts):
    hosts.sshd(2)
    assert harness.run("/usr/bin/ssh", "n1", "ssh n2-v6 'hostname; echo $TMPDIR'").stdout.split() == [
        "n2", str(hosts.tmpdir("n2"))]


def test_changes_to_a_host_are_undone(hosts):
    hosts.sshd(2)
    hosts.firewall("n1", "tcp dport 22 reject with tcp reset")
    hosts.change("n2", "ip address flush dev eth0")
    assert "refused" in hosts.run("head", CONNECT.format("n1", 60), status=1).stderr
    assert "unreachable" in hosts.run("n2", CONNECT.format("n1", 60), status=1).stderr
    hosts.restore()
    hosts.run("n2", CONNECT.format("n1", 60))


def test_under_nohup_a_command_has_the_default_signals_and_outlasts_a_hangup():
    body = f"grep -E '^Sig(Blk|Ign)' /proc/self/status; echo ready; {harness.until_exists('go')}; echo alive; sleep 600"
    cluster = harness.Started(["env", "--ignore-signal=HUP,INT,QUIT", "--block-signal=USR1",
                               harness.SOURCE / "test/hosts/cluster", "--hosts", 0, "sh", "-c", body])
    of_glibc = 0b11 << 31  # Signals 32 and 33, which it lets no program set.
    assert [int(mask, 16) & ~of_glibc for mask in cluster.wait_for("ready").split()[1::2]] == [0, 0]
    os.killpg(cluster.pid, signal.SIGHUP)
    Path("go").touch()
    cluster.wait_for("alive")
    os.killpg(cluster.pid, signal.SIGTERM)
    cluster.finish(128 + signal.SIGTERM)


def test_leftovers_are_seen(hosts, baseline):
    hosts.run("n3", "touch /dev/shm/segment; setsid sleep 1000 &")
    process, file = baseline.leftovers(seconds=0)
    assert process.startswith("n3: process") and file.endswith("n3/process/root/dev/shm/segment")
    baseline.restore()
