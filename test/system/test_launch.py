"""Logins that fail, hang or misbehave."""
import os
import shlex
import shutil
from pathlib import Path

import pytest

import testhosts
from harness import Muster, agent, only_message

RANKS = ["sh", "-c", "echo $MUSTER_RANK/$MUSTER_SIZE $(hostname)"]


def ran_on(result, count):
    return sorted(result.stdout.splitlines()) == sorted(f"{rank}/{count} n{rank + 1}" for rank in range(count))


@pytest.mark.sanitize
def test_daemons_start_their_own_children(muster, hosts):
    result = muster.run("-H", hosts(7), "--mca", "runtime_fan_out", 2, *agent("echo $(hostname) $1 >>logins"), *RANKS)
    assert ran_on(result, 7)
    logins = Path("logins").read_text().splitlines()
    assert sorted(logins) == ["head n1", "head n4", "n1 n2", "n1 n3", "n4 n5", "n4 n6", "n6 n7"]


def test_an_unknown_host(muster, hosts):
    message = only_message(muster.run("-H", f"{hosts(1)},nowhere", *hosts.sshd(1), "sleep", 600, status=125))
    assert "host nowhere: the name is unknown" in message and "Could not resolve hostname nowhere" in message


def test_an_unknown_host_fails_the_run_even_without_a_rank(muster, hosts):
    assert "host nowhere" in only_message(muster.run("-H", f"{hosts(1)},nowhere", "-n", 1, "true", status=125))


def test_a_failed_login_quotes_ssh(muster, hosts):
    message = only_message(muster.run("-H", "nobody@n1", *hosts.sshd(1), "true", status=125))
    assert "host n1: cannot log in" in message and "Permission denied" in message


def test_a_refused_connection(muster, hosts):
    Path("hostfile").write_text("n1 port=2\n")
    result = muster.run("-f", "hostfile", *hosts.sshd(1), "--mca", "plm_ssh_retry_period", 0, "true", status=125)
    assert "port 2: Connection refused" in only_message(result)


def test_a_server_that_comes_up_late(muster, hosts):
    options = hosts.sshd(2)
    hosts.firewall("n2", "tcp dport 22 reject with tcp reset")
    job = muster.start("run", "-H", hosts(2), *options, "--mca", "plm_base_verbose", 10, "--mca",
                       "plm_ssh_retry_period", 60, *RANKS)
    job.wait_for(" n2 exec ", count=3, stream="stderr")
    hosts.restore()
    assert ran_on(job.finish(), 2)


@pytest.mark.parametrize("before, status", [
    ("", 0),
    ("Permission denied, please try again.", 125),
    ("me@gateway: Permission denied (publickey).", 125)])
def test_a_closed_connection_is_retried_unless_authentication_failed(muster, hosts, before, status):
    closing_once = agent(f"[ -e tried ] || {{ touch tried; printf '%s\\r\\n' '{before}' "
                         "'Connection closed by 10.77.0.1 port 22' >&2; exit 255; }")
    muster.run("-H", hosts(1), *closing_once, "--mca", "plm_ssh_retry_period", 60, "true", status=status)


def test_a_login_that_hangs(muster, hosts):
    hanging = agent('[ "$1" = n2 ] && echo "waiting for a token" >&2 && sleep 600')
    result = muster.run("-H", "n2", *hanging, "--mca", "plm_base_timeout", 2, "true", status=125)
    assert "host n2: its daemon did not report within 2 s: waiting for a token" in only_message(result)


def test_timeout_counts_a_login_that_hangs(muster, hosts):
    result = muster.run("-H", "n2", *agent("sleep 600"), "--timeout", "200ms", "true", status=124)
    assert "no answer from n2" in only_message(result)


def test_no_daemon_on_the_far_side(muster, hosts):
    hosts.change("n2", f"mount -t tmpfs none {shlex.quote(str(muster.path.parent))}")
    message = only_message(muster.run("-H", hosts(2), "sleep", 600, status=125))
    assert f"host n2: cannot run {muster.path} there" in message and "not found" in message


def test_another_version_on_the_far_side(muster, hosts):
    release = muster("--version").stdout.split()[-1].encode()
    other = b"9" + release[1:]
    Path("other").write_bytes(muster.path.read_bytes().replace(release + b"\0", other + b"\0"))
    os.chmod("other", 0o755)
    hosts.change("n2", shlex.join(["mount", "--bind", str(Path("other").resolve()), str(muster.path)]))
    message = only_message(muster.run("-H", hosts(2), "sleep", 600, status=125))
    assert "host n2" in message
    assert f"has muster {other.decode()}, but the launcher is muster {release.decode()}" in message


@pytest.mark.parametrize("transport", ["tcp", "pipe"])
def test_a_login_script_that_prints(muster, hosts, transport):
    chatty = agent("echo Welcome; echo warning >&2")
    result = muster.run("-H", hosts(2), *chatty, "--mca", "transport", transport, *RANKS)
    assert ran_on(result, 2) and result.stderr == ""


def test_workers_that_cannot_log_in_to_each_other(muster, hosts, program):
    only_from_head = agent('[ $(hostname) = head ] || { echo "Permission denied" >&2; exit 255; }')
    result = muster.run("-H", hosts(7), "--mca", "runtime_fan_out", 2, *only_from_head, program("mpi_hello", "mpich"))
    assert (result.stdout, result.stderr) == ("size 7\n", "")


def test_a_missing_agent(muster, hosts):
    result = muster.run("-H", hosts(2), "--mca", "plm_ssh_agent", "no-such-ssh", "true", status=125)
    assert "cannot run the launch agent: program 'no-such-ssh' was not found" in only_message(result)


def test_an_installation_whose_path_a_shell_would_misread(stage, hosts):
    moved = Path("it's $(here) *").resolve()
    shutil.copytree(stage, moved, symlinks=True)
    assert ran_on(Muster(moved / "bin/muster").run("-H", hosts(2), *hosts.sshd(2), *RANKS), 2)


def test_the_key_is_on_no_command_line_and_ssh_never_prompts(muster, hosts):
    result = muster.run("-H", hosts(1), "--mca", "plm_base_verbose", 10, *hosts.sshd(1), "true")
    assert f"{testhosts.OPENSSH} -x -T -o BatchMode=yes n1 exec {muster.path} daemon 0\n" in result.stderr


def test_open_mpis_name_for_the_ssh_launcher(muster, hosts):
    assert ran_on(muster.run("-H", hosts(2), "--mca", "plm", "rsh", *RANKS), 2)


def test_a_launch_that_cannot_listen_says_so_once(muster, hosts):
    result = muster.run("-H", hosts(2), "--mca", "transport_tcp_port_range", "abc", "true", status=2)
    assert "abc" in only_message(result)
