"""The objects behind the fixtures of conftest.py, and the helpers that many tests share."""
import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import testhosts

DEADLINE = 90  # Seconds. Only a hang reaches it.
SOURCE = Path(__file__).resolve().parents[2]
WORK = testhosts.ROOT / "work"  # All hosts see it.


def _environment(changes):
    return {name: str(value) for name, value in {**os.environ, **(changes or {})}.items() if value is not None}


class Started(subprocess.Popen):
    """A command in a session of its own. Its output goes to files unless `stdout` or `stderr` says otherwise.

    `env` adds to the environment; a value of None removes a name. Other options are Popen's.
    """

    def __init__(self, argv, env=None, text=True, **options):
        self._text = text
        self._files = {name: tempfile.TemporaryFile("a+b", dir=WORK) for name in ("stdout", "stderr")}
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **self._files, **options}
        words = [word if isinstance(word, bytes) else str(word) for word in argv]
        super().__init__(words, env=_environment(env), **options)

    def output(self, stream="stdout"):
        """What it has written so far."""
        descriptor = self._files[stream].fileno()
        data = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return data.decode(errors="replace") if self._text else data

    def wait_for(self, text, count=1, stream="stdout", timeout=DEADLINE):
        """Waits until it has written `text` `count` times, and returns the output so far."""
        def seen():
            return self.output(stream).count(text) >= count
        try:
            testhosts.wait_until(lambda: seen() or self.poll() is not None, repr(text), timeout)
        finally:
            assert seen(), f"{text!r} did not appear {count} times\n{self._describe()}"
        return self.output(stream)

    def finish(self, status=0, timeout=DEADLINE, input=None):
        """Waits for its end, checks its status unless that is None, and returns a CompletedProcess."""
        try:
            self.communicate(input.encode() if isinstance(input, str) else input, timeout)
        except subprocess.TimeoutExpired:
            os.kill(self.pid, signal.SIGKILL)
            raise AssertionError(f"still running after {timeout} s\n{self._describe()}") from None
        assert status in (None, self.returncode), f"expected status {status}\n{self._describe()}"
        return subprocess.CompletedProcess(self.args, self.returncode, self.output(), self.output("stderr"))

    def _describe(self):
        return (f"$ {shlex.join(map(os.fsdecode, self.args))}\nstatus: {self.returncode}\n"
                f"stdout: {self.output()[-3000:]}\nstderr: {self.output('stderr')[-3000:]}")


def run(*argv, status=0, timeout=DEADLINE, input=None, **options):
    """Runs a command to its end; see Started and Started.finish."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    return Started(argv, **options).finish(status, timeout, input)


def script(name, body):
    """Writes a shell script that runs in the test's folder on any host, and returns its path."""
    path = Path(name).absolute()
    path.write_text(f"#!/bin/sh\ncd {shlex.quote(str(path.parent))}\n{body}\n")
    path.chmod(0o755)
    return path


def agent(body):
    """The options for a launch agent that runs some shell code, with the host in $1, and then logs in."""
    return ["--mca", "plm_ssh_agent", script("agent", f'{body}\nexec ssh "$@"')]


def logins_with(**variables):
    """The options for a launch agent whose logins have variables, as in `logins_with(n1="A=1 B=2")`."""
    cases = "".join(f"{host}) shift; set -- {host} export {words} \\; \"$@\";;\n" for host, words in variables.items())
    return agent(f"case $1 in\n{cases}esac")


def until_exists(name):
    """Shell code that waits for a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def sorted_lines(result):
    return sorted(result.stdout.splitlines())


def messages(result):
    """The first line of each of Muster's own messages."""
    return [line for line in result.stderr.splitlines() if line.startswith("muster: ")]


def only_message(result):
    [message] = messages(result)
    return message


class Muster:
    """The staged program: `muster("info")`, `muster.run("-n", 2, "true")`, `muster.start("run", ...)`."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, **options):
        return run(self.path, *arguments, **options)

    def run(self, *arguments, **options):
        return self("run", *arguments, **options)

    def start(self, *arguments, **options):
        return Started([self.path, *arguments], **options)


class Hosts:
    """The test hosts. What a test changes through this object is undone after it."""

    ipv4 = staticmethod(testhosts.ipv4)
    ipv6 = staticmethod(testhosts.ipv6)
    tmpdir = staticmethod(testhosts.tmpdir)
    path_on = staticmethod(testhosts.path_on)

    def __init__(self):
        self._changed = set()
        self._filtered = set()

    def __call__(self, count, slots=None):
        """Starts n1..nCOUNT and returns them as the value of -H: "n1,n2" or "n1:2,n2:2"."""
        return ",".join(f"{host}:{slots}" if slots else host for host in self.names(count))

    def names(self, count):
        return testhosts.up(count)

    def sshd(self, count):
        """Gives n1..nCOUNT real OpenSSH servers, and returns the options that make muster use them."""
        testhosts.start_sshd(self.names(count))
        # The default key exchange costs ten times as much.
        (testhosts.HOME / ".ssh/config").write_text("KexAlgorithms curve25519-sha256\n")
        return ["--mca", "plm_ssh_agent", str(testhosts.OPENSSH)]

    def run(self, host, script, **options):
        return run(*testhosts.command_on(host, script), **options)

    def start(self, host, script, **options):
        return Started(testhosts.command_on(host, script), **options)

    def change(self, host, script):
        """Runs a script that alters a host (`ip`, `mount`, `hostname`...). The host is rebuilt after the test."""
        assert host != testhosts.HEAD, "the head cannot be rebuilt"
        self._changed.add(host)
        return self.run(host, script)

    def firewall(self, host, *rules, hook="input"):
        """Adds nftables rules, such as "tcp dport != 22 drop", to a host or the head."""
        self._filtered.add(host)
        chain = f"chain on_{hook} {{\ntype filter hook {hook} priority 0\n" + "\n".join(rules) + "\n}"
        self.run(host, "nft -f -", input=f"table inet test {{\n{chain}\n}}\n")

    def links(self, pid, host=testhosts.HEAD):
        """The hosts with which a process has a TCP connection, one entry for each."""
        names = {address(name): name for name in testhosts.running() for address in (self.ipv4, self.ipv6)}
        rows = [row.split() for row in self.run(host, "ss -tnpH state established").stdout.splitlines()]
        peers = [row[3].rpartition(":")[0].strip("[]").removeprefix("::ffff:") for row in rows
                 if f"pid={pid}," in row[-1]]
        return sorted(names[peer] for peer in peers if peer in names)

    def reset(self, host, peer):
        """Resets all TCP connections between the two."""
        self.run(host, f"ss -K dst {self.ipv4(peer)} or dst [{self.ipv6(peer)}]")

    def cut_off(self, host):
        """Silently drops all that a host sends to or gets from the others."""
        self.firewall(host, "iifname != lo drop")
        self.firewall(host, "oifname != lo drop", hook="output")

    def restore(self):
        while self._filtered:
            self.run(self._filtered.pop(), "nft flush ruleset")
        while self._changed:
            testhosts.rebuild(self._changed.pop())
