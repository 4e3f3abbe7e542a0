"""Bad input on the head's own port and socket, inside the test hosts, leaves a job undisturbed."""
import contextlib
import json
import os
import re
import resource
import socket
import struct
import subprocess
from pathlib import Path

import pytest

import testhosts
from harness import DEADLINE, agent, run, script, until_exists

PORT = 5000
ON_PORT = ["--mca", "transport_tcp_port_range", PORT]


def call(data=b""):
    connection = socket.create_connection(("127.0.0.1", PORT), DEADLINE)
    connection.sendall(data)
    return connection


def answer_to(data):
    """All that the head says before it hangs up."""
    answer = b""
    with call(data) as connection, contextlib.suppress(ConnectionResetError):
        while part := connection.recv(4096):
            answer += part
    return answer


def frame(message):
    return struct.pack("<I", len(message)) + message


def frames(stream):
    while len(stream) >= 4:
        end = 4 + struct.unpack_from("<I", stream)[0]
        yield stream[4:end]
        stream = stream[end:]


def start_held_back(muster, hosts, *options):
    """Returns a job whose daemon waits for the file `go`, and the process id of its head."""
    held_back = agent(f"touch waiting; {until_exists('go')}")
    job = muster.start("run", "-H", hosts(1), *ON_PORT, *options, *held_back, "echo", "ran")
    testhosts.wait_until(Path("waiting").exists, "the launch agent")
    return job, int(re.search(r"pid=(\d+)", run("ss", "-Hltnp", f"sport = {PORT}").stdout)[1])


def force_pipes(hosts):
    hosts.firewall(hosts(1), f"tcp dport {PORT} reject with tcp reset", hook="output")


def resident_kib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.sanitize
def test_garbage_false_keys_and_oversized_lengths_are_dropped(muster, hosts):
    job, _ = start_held_back(muster, hosts)
    assert answer_to(b"GET / HTTP/1.1\r\n\r\n") == b""
    assert answer_to(struct.pack("<I", 1 << 30)) == b""
    assert answer_to(frame(b"")) == frame(b"wrong key")
    assert answer_to(frame(b"MUSTER" + os.urandom(60))) == frame(b"wrong key")
    Path("go").touch()
    done = job.finish()
    assert (done.stdout, done.stderr) == ("ran\n", "")


def test_silent_callers_hold_little_and_lock_no_daemon_out(muster, hosts):
    job, head = start_held_back(muster, hosts, "--mca", "transport", "tcp",
                                "--mca", "transport_base_handshake_timeout", 600)
    memory, descriptors = resident_kib(head), len(os.listdir(f"/proc/{head}/fd"))
    with contextlib.ExitStack() as stack:
        # Some announce a message, and never finish it.
        callers = [stack.enter_context(call(struct.pack("<I", 200) * (index % 2))) for index in range(600)]
        assert answer_to(frame(b"")) == frame(b"wrong key")
        assert callers[0].recv(100) == frame(b"busy")
        assert len(os.listdir(f"/proc/{head}/fd")) <= descriptors + 260
        assert resident_kib(head) < memory + 2048
        Path("go").touch()
        assert job.finish().stdout == "ran\n"


def test_a_silent_caller_is_dropped_in_time(muster, hosts):
    force_pipes(hosts)  # They have no such deadline.
    job, _ = start_held_back(muster, hosts, "--mca", "transport_base_handshake_timeout", "100ms")
    assert answer_to(b"") == frame(b"busy")
    Path("go").touch()
    assert job.finish().stdout == "ran\n"


def test_the_head_outlasts_a_lack_of_descriptors(muster, hosts):
    job, head = start_held_back(muster, hosts, "--mca", "transport", "tcp")
    usual = resource.prlimit(head, resource.RLIMIT_NOFILE)
    resource.prlimit(head, resource.RLIMIT_NOFILE, (3, usual[1]))
    with call():
        job.wait_for("Too many open files", stream="stderr")
    resource.prlimit(head, resource.RLIMIT_NOFILE, usual)
    Path("go").touch()
    assert job.finish().stdout == "ran\n"


def test_a_recorded_link_hides_its_secrets_and_cannot_be_replayed(muster, hosts):
    force_pipes(hosts)
    recorder = script("agent", """exec bash -c 'exec ssh "$@" < <(tee down) > >(tee up)' - "$@" """)
    job = muster.start("run", "-H", "n1", *ON_PORT, "--mca", "plm_ssh_agent", recorder,
                       "-x", "TOKEN=secret-variable",
                       "sh", "-c", "read line; echo public-output; cat # secret-argument", stdin=subprocess.PIPE)
    job.stdin.write(b"secret-input\n")
    job.stdin.flush()
    job.wait_for("public-output")
    testhosts.wait_until(lambda: b"public-output" in Path("up").read_bytes(), "the recording")

    _marker, hello, greeting, *_ = frames(Path("up").read_bytes())
    reply, = frames(answer_to(frame(hello) + frame(greeting)))
    assert reply.startswith(b"MUSTER") and reply not in Path("down").read_bytes()

    done = job.finish(input="still here\n")
    assert (done.stdout, done.stderr) == ("public-output\nstill here\n", "")
    assert b"MUSTER" in Path("down").read_bytes() and b"secret-" not in Path("down").read_bytes()


@pytest.mark.parametrize("name", ["-oProxyCommand=touch${IFS}ran", "n1;touch ran", "$(touch ran)", "n1`>ran`"])
def test_a_host_name_is_never_an_option_or_a_command(muster, name):
    done = muster.run("-H", name, *agent("touch ran"), "true", status=2)
    assert "host" in done.stderr
    assert not Path("ran").exists()


def test_the_reported_launch_message_is_the_one_that_crosses_a_link(muster, hosts, baseline):
    recorder = script("agent", """exec bash -c 'exec ssh "$@" < <(tee "down-$1")' - "$@" """)
    job = ["-H", hosts(3, slots=4), "--env-none", "--map-by", "node", "true", "x" * 1000]
    plan = json.loads(muster.run("--dry-run", "--json", "--topology", "core:4 pu:1", *job).stdout)
    muster.run("--mca", "transport", "pipe", "--mca", "plm_ssh_agent", recorder, *job)
    assert not baseline.leftovers(), "the recorders have ended"

    recording = Path("down-n2").read_bytes()
    briefing = 64 + int(recording[:64].split()[2])
    sizes = [len(each) for each in frames(recording[briefing:])]
    sealing = sizes[-1] - 1  # The last message, the order to shut down, has one byte.
    assert max(sizes) - sealing == plan["launch_message_bytes"]
