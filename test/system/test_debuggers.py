"""The MPIR interface as gdb sees it, and --interactive."""
import os
import re
import shutil
import signal
import termios
from pathlib import Path

import pytest

from harness import agent, run, script, until_exists
from testhosts import wait_until

# A stripped launcher has no types, so this lays the table out by itself, as a debugger then does.
READ_TABLE = """
set $table = *(char ***) &MPIR_proctable
set $rank = 0
printf "state %d\\n", *(int *) &MPIR_debug_state
while $rank < *(int *) &MPIR_proctable_size
  printf "entry %s %s %d\\n", $table[3 * $rank], $table[3 * $rank + 1], *(int *) &$table[3 * $rank + 2]
  set $rank = $rank + 1
end
"""


@pytest.fixture
def gdb():
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed; contrib/install-deps installs it")
    return ["gdb", "-q", "-nx", "-iex", "set debuginfod enabled off", "-iex", "set confirm off"]


@pytest.fixture
def stripped(stage, tmp_path):
    """An installation whose `muster` has only its dynamic symbols."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(stage / "lib")
    run("strip", "-o", tmp_path / "bin/muster", stage / "bin/muster")
    return tmp_path / "bin/muster"


def entries(output):
    return [(host, program, int(pid)) for host, program, pid in re.findall(r"^entry (\S+) (\S+) (\d+)$", output, re.M)]


# ---- MPIR


def test_a_debugger_starts_a_job_whose_ranks_wait_for_it(gdb, stripped, hosts, program):
    hello = program("mpi_hello", "openmpi")
    inspect = script("inspect", f"""for pid in $(awk '/^entry/ {{ print $4 }}' table); do
            until grep -q 'T (stopped)' /proc/$pid/status; do sleep 0.02; done
            echo "held with $(grep -c libmpi /proc/$pid/maps) libraries"
        done
        sleep 1.5  # The wait for a debugger is no stall.
        {' '.join(gdb[:3])} -batch -p $pid -ex 'print $_inferior' -ex 'info symbol $pc'""")
    Path("commands").write_text(f"""starti
        set var *(int *) &MPIR_being_debugged = 1
        break MPIR_Breakpoint
        continue
        set logging file table
        set logging enabled on
        {READ_TABLE}
        set logging enabled off
        shell {inspect}
        continue""")
    result = run(*gdb, "-batch", "-x", "commands", "--args", stripped, "run",
                 "-H", hosts(2, slots=2), "--map-by", "node", "--stall-timeout", 1, hello)
    before, _, after = result.stdout.partition("_start in section .text of ")
    assert [entry[:2] for entry in entries(before)] == [(host, str(hello)) for host in ("n1", "n2", "n1", "n2")]
    assert "state 1\n" in before and before.count("held with 0 libraries") == 4
    assert "size 4\n" in after and "exited normally" in after


def test_a_debugger_attaches_to_a_running_job(gdb, muster, dvm):
    job = dvm.start("run", "-n", 3, "sh", "-c", "echo $MUSTER_RANK $$; exec sleep 1000",
                    ":", "-n", 1, "tail", "-f", "/dev/null")
    pids = [int(line.split()[1]) for line in sorted(job.wait_for("\n", 3).splitlines())]
    Path("commands").write_text(READ_TABLE)
    tables = []

    def attach():
        tables.append(entries(run(*gdb, "-batch", "-x", "commands", "-p", job.pid).stdout))
        return tables[-1]
    wait_until(attach, "the table")
    assert [(host, pid) for host, _, pid in tables[-1][:3]] == list(zip(["n1", "n1", "n2"], pids))
    assert tables[-1][3][:2] == ("n2", os.path.realpath(shutil.which("tail")))
    dvm("kill", 1)
    job.finish(143)


# ---- --interactive


def is_raw(user):
    return not user.modes()[3] & (termios.ICANON | termios.ISIG | termios.ECHO)


def test_gdb_debugs_one_rank_on_another_host(gdb, muster, hosts, program, terminal):
    user = terminal(muster.path, "run", "-H", hosts(2), "--interactive", "--stdin", 1, "--wrap-ranks", 1,
                    "--wrap", "gdb -q -nx -iex 'set style enabled off' --args",
                    program("mpi_hang", "openmpi", "-g", "-pthread"), "sleep")
    user.expect("(gdb) ")
    wait_until(lambda: is_raw(user), "raw mode")
    user.type("run\r")
    user.expect("ready 1 of 2")
    user.type("\x03")
    user.expect("received signal SIGINT")
    assert re.search(r"rank 1 on n2, pid \d+, is stopped in .*main \(mpi_hang.c", muster("stacks").stdout)
    user.type("print 6 * 7\r")
    user.expect("= 42")
    user.type("kill\ry\rquit 5\r")
    user.process.finish(5)
    assert user.modes() == user.first_modes


def test_the_rank_has_a_controlling_terminal_that_follows_the_users(muster, hosts, terminal):
    rank = script("rank", f"""[ $MUSTER_RANK = 1 ] || {{ {until_exists('never')}; }}
        trap 'echo "now $(stty size)"' WINCH; trap 'echo interrupted; exit' INT
        [ -t 0 -a -t 1 -a -t 2 ] && echo "size $(stty size </dev/tty)"
        while :; do sleep 0.02; done""")
    user = terminal(muster.path, "run", "-H", hosts(2), "--interactive", "--stdin", 1, rank)
    user.expect("size 30 100")
    wait_until(lambda: is_raw(user), "raw mode")
    user.resize(40, 120)
    user.expect("now 40 120")
    user.type("\x03")
    user.expect("interrupted")
    # The other rank runs on, and the key is Muster's again.
    wait_until(lambda: user.modes() == user.first_modes, "the terminal to be restored")
    user.type("\x03")
    user.process.finish(130)


@pytest.mark.parametrize("victim, number", [("client", signal.SIGTERM), ("client", signal.SIGKILL),
                                            ("head", signal.SIGKILL), ("daemon", signal.SIGKILL)])
def test_the_terminal_is_restored_however_the_job_ends(muster, hosts, baseline, terminal, victim, number):
    # The shell keeps the terminal alive, and is none that would restore it.
    user = terminal("sh", "-c", f'"$@"; echo over; {until_exists("go")}', "-", muster.path, "run", "-H", hosts(1),
                    "--interactive", "sh", "-c", 'echo "daemon $PPID."; exec sleep 1000')
    user.expect(".")
    wait_until(lambda: is_raw(user), "raw mode")
    parents = {each.pid: each.parent for each in baseline.new_processes() if each.argv[1:2] == ("run",)}
    client = next(pid for pid, parent in parents.items() if parent == user.process.pid)
    pids = {"client": client, "head": min(pid for pid, parent in parents.items() if parent == client),
            "daemon": int(re.search(r"daemon (\d+)", user.screen)[1])}
    os.kill(pids[victim], number)
    user.expect("over")
    wait_until(lambda: user.modes() == user.first_modes, "the terminal to be restored")
    Path("go").touch()
    user.process.finish()
    wait_until(lambda: not baseline.new_processes(), "the job to end")


def test_in_the_background_the_terminal_is_left_alone(muster, terminal):
    user = terminal("sh", "-mc", '"$@" & wait $!; echo "status $?"', "-",
                    muster.path, "run", "-n", 1, "--timeout", 1, "--interactive", "sleep", 1000)
    user.expect("status 124")
    user.process.finish()
    assert user.modes() == user.first_modes


def test_ssh_can_ask_for_a_password_while_the_rank_has_the_terminal(muster, hosts, terminal):
    asks = agent(f"""if [ $1 = n2 ]; then
        {until_exists('ask')}; [ "$("$SSH_ASKPASS" 'Password: ')" = sesame ] || exit 255
        fi""")
    user = terminal(muster.path, "run", "-H", hosts(2), *asks, "--interactive", "sh", "-c",
                    f"[ $MUSTER_RANK = 0 ] && {until_exists('go')}; echo rank $MUSTER_RANK ends")
    wait_until(lambda: is_raw(user), "raw mode")
    Path("ask").touch()
    user.expect("Password: ")
    user.type("sesame\r")
    user.expect("rank 1 ends")
    wait_until(lambda: is_raw(user), "raw mode again")
    Path("go").touch()
    user.process.finish()
    assert user.modes() == user.first_modes and "sesame" not in user.screen


def test_input_that_is_no_terminal_ends_too(muster):
    result = muster.run("-n", 1, "--interactive", "sh", "-c", "tty; tr a-z A-Z; cat", input="one\ntwo")
    assert "/dev/pts/" in result.stdout and "ONE\r\n" in result.stdout and "TWO" in result.stdout


@pytest.mark.parametrize("options", [["--stdin", "all"], ["--stdin", "none"], ["--detach"]])
def test_interactive_needs_one_rank_and_a_user(muster, options):
    assert "--interactive" in muster.run("--interactive", *options, "true", status=2).stderr
