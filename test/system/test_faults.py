"""Daemons, hosts and ranks that fail. After each test, the `baseline` fixture checks that nothing is left."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from harness import agent, only_message, until_exists
from testhosts import wait_until

# With a fan-out of 2 over four hosts, n1 starts n2 and n3 starts n4.
TREE = ["--mca", "runtime_fan_out", 2]
QUICK_TIMEOUT = ["--mca", "runtime_host_timeout", 4]
STRAY = "setsid sleep 600 </dev/null >/dev/null 2>&1 &"


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Idle:
    """A job whose ranks have made scratch folders by a PMIx fence, have left a stray behind, and now sleep."""

    def __init__(self, muster, program, hosts, *options):
        script = f"{program('pmix_fence', 'pmix')} >/dev/null; {STRAY} echo ready $(hostname) $PPID; exec sleep 600"
        self.client = muster.start("run", "-H", f"{hosts(4)},head", *TREE, *options, "sh", "-c", script)
        lines = self.client.wait_for("\n", count=5).splitlines()
        self.daemons = {host: int(pid) for _, host, pid in map(str.split, lines)}

    def fails(self, *parts, status=125):
        message = only_message(self.client.finish(status))
        for part in parts:
            assert part in message


@pytest.fixture
def idle(muster, program, hosts):
    return lambda *options: Idle(muster, program, hosts, *options)


# ---- Muster's own processes


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_signal_to_the_client_ends_everything(idle, number, kill):
    job = idle()
    kill(job.client.pid, number)
    assert job.client.finish(None).returncode in (128 + number, -number)


@pytest.mark.sanitize
@pytest.mark.parametrize("host, rank", [("n2", 1), ("n3", 2)], ids=["leaf", "inner"])
def test_a_killed_daemon_is_named(idle, host, rank):
    job = idle()
    os.kill(job.daemons[host], signal.SIGKILL)
    job.fails(f"host {host} (rank {rank})", "its daemon has died")


def test_a_killed_daemon_leaves_no_shared_memory_of_an_mpi(muster, hosts, program, mpi):
    script = f"echo $PPID >daemon$MUSTER_RANK; exec {program('mpi_fail', mpi)} abort -1 0"  # No rank aborts: all wait.
    job = muster.start("run", "-H", hosts(1, slots=2), "sh", "-c", script)
    wait_until(lambda: len(list(Path().glob("mpi_fail.*"))) == 2, "both ranks to pass MPI_Init")
    os.kill(int(Path("daemon0").read_text()), signal.SIGKILL)
    job.finish(125)


def test_a_killed_keeper_takes_its_daemon_along(idle):
    job = idle()
    os.kill(parent_of(job.daemons["n1"]), signal.SIGKILL)
    job.fails("host n1 (rank 0)")


def test_a_killed_head_is_named(idle):
    job = idle()
    os.kill(job.daemons["head"], signal.SIGKILL)
    job.fails("head")


def test_a_killed_daemon_behind_real_ssh(idle, hosts):
    job = idle(*hosts.sshd(4))
    os.kill(job.daemons["n1"], signal.SIGKILL)
    job.fails("host n1 (rank 0)")


@pytest.mark.parametrize("victim", ["client", "head"])
@pytest.mark.parametrize("slow_host", ["n1", "n2"])
def test_a_kill_in_the_middle_of_a_launch(muster, hosts, baseline, victim, slow_host):
    job = muster.start("run", "-H", hosts(4), *TREE, *agent(f'[ "$1" = {slow_host} ] && sleep 601'),
                       "sh", "-c", f"{STRAY} echo ready; exec sleep 600")
    job.wait_for("ready", count=2)
    wait_until(lambda: any(each.argv == ("sleep", "601") for each in baseline.new_processes()), "the slow login")
    [head] = [each.pid for each in baseline.new_processes() if each.parent == job.pid]
    os.kill(job.pid if victim == "client" else head, signal.SIGKILL)
    job.finish(-signal.SIGKILL if victim == "client" else 125)


# ---- Silence


@pytest.mark.parametrize("host", ["n2", "n3", "head"])
def test_a_frozen_daemon_is_found(idle, host):
    job = idle(*QUICK_TIMEOUT)
    os.kill(job.daemons[host], signal.SIGSTOP)
    job.fails(host)


def test_a_host_whose_link_goes_down_is_found_and_cleans_itself_up(idle, hosts):
    job = idle(*QUICK_TIMEOUT, *hosts.sshd(4))
    hosts.cut_off("n4")
    wait_until(lambda: not Path(f"/proc/{job.daemons['n4']}").exists(), "the cut-off daemon to end")
    job.fails("host n4 (rank 3)", "no sign of life for 4 s")
    hosts.restore()


def test_a_partition_between_two_daemons(idle, hosts):
    job = idle(*QUICK_TIMEOUT)
    for hook, side in (("input", "saddr"), ("output", "daddr")):
        hosts.firewall("n3", f"ip {side} {hosts.ipv4('head')} drop", f"ip6 {side} {hosts.ipv6('head')} drop", hook=hook)
    job.fails("host n3 (rank 2)", "no sign of life")


def test_no_false_alarm_under_load_and_heavy_output(muster, hosts):
    script = "timeout 5 sh -c 'while :; do :; done' & timeout 5 yes 0123456789; wait"
    muster.run("-H", hosts(4, slots=2), *TREE, *QUICK_TIMEOUT, "sh", "-c", script, stdout=subprocess.DEVNULL)


def test_keep_going_outlives_a_host(muster, hosts):
    script = f"echo ready $(hostname) $PPID; {until_exists('go')}; echo done $MUSTER_RANK"
    job = muster.start("run", "-H", hosts(4), *TREE, "--keep-going", "sh", "-c", script)
    daemons = {line.split()[1]: int(line.split()[2]) for line in job.wait_for("\n", count=4).splitlines()}
    os.kill(daemons["n1"], signal.SIGKILL)
    job.wait_for("host n1 (rank 0)", stream="stderr")
    Path("go").touch()
    assert sorted(job.finish(125).stdout.splitlines()[4:]) == ["done 1", "done 2", "done 3"]


# ---- Ranks


@pytest.mark.parametrize("action, status, cause", [("exit 7", 7, "exited with status 7"),
                                                   ("kill -SEGV $$", 139, "killed by signal 11 (SIGSEGV")])
def test_the_first_failure_ends_the_job_with_its_last_words(muster, hosts, action, status, cause):
    script = f'{STRAY} [ $MUSTER_RANK = 5 ] || exec sleep 600; printf "last words"; {action}'
    result = muster.run("-H", hosts(4, slots=2), *TREE, "sh", "-c", script, status=status)
    message = only_message(result)
    assert "rank 5 on n3" in message and cause in message
    assert result.stdout == "last words"


def second_fails(first_ranks_script):
    return ["sh", "-c", first_ranks_script, ":", "-n", 1, "sh", "-c", f"{until_exists('up')}; exit 3"]


def test_a_rank_that_ignores_sigterm_is_killed(muster, hosts):
    muster.run("-H", hosts(2), "--mca", "runtime_grace_period", "200ms", "-n", 1,
               *second_fails("trap '' TERM; touch up; sleep 600"), status=3)


@pytest.mark.parametrize("wrapper", ["exec ./handler", "./handler; true", "./handler >/dev/null 2>&1; true"])
def test_a_rank_that_handles_sigterm_gets_its_time_and_no_more(muster, hosts, wrapper):
    harness.script("handler", f"trap 'sleep 0.5; echo saved | tee saved; exit' TERM\n{STRAY}\n"
                              "setsid sleep 600 &\ntouch up\nwhile :; do sleep 0.05; done")
    result = muster.run("-H", hosts(2), "--mca", "runtime_grace_period", 600, "-n", 1, *second_fails(wrapper), status=3)
    assert Path("saved").read_text() == "saved\n"
    assert result.stdout == ("" if "null" in wrapper else "saved\n")


def test_a_relay_of_the_ranks_own_is_not_cut_off_by_a_slow_reader(muster, hosts):
    size = 1_250_000  # More than the credit, and less than that and the pipes.
    job = muster.start("run", "-H", hosts(1), "bash", "-c", f"exec > >(cat); head -c {size} /dev/zero; touch done",
                       stdout=subprocess.PIPE)
    # The reader's delay is the fault under test: it outlasts the time that Muster gives a rank's children.
    subprocess.run(f"timeout 3 sh -c '{until_exists('done')}'; sleep 0.6", shell=True)
    assert len(job.stdout.read()) == size
    job.finish()


@pytest.mark.sanitize
def test_a_grandchild_that_holds_the_output_holds_nothing_up(muster, hosts):
    script = "env -i setsid sh -c 'sleep 600 & sleep 600' & echo bye"
    assert muster.run("-H", f"{hosts(1)},head", "sh", "-c", script).stdout == "bye\nbye\n"


def test_descendants_can_be_spared(muster, hosts, baseline):
    script = f"{STRAY} until grep -qs sleep /proc/$!/comm; do :; done"
    muster.run("-H", f"{hosts(1)},head", "--spare-descendants", "sh", "-c", script)
    left = sorted((each.host, each.argv[0]) for each in baseline.new_processes())
    assert left == [("head", "sleep"), ("n1", "sleep")]
    baseline.restore()


def test_an_ssh_control_master_is_spared(muster, hosts, baseline):
    sharing = "-o ControlMaster=auto -o ControlPersist=600 -o ControlPath=/run/cluster/work/master-%h"
    muster.run("-H", hosts(1), *hosts.sshd(1), "--mca", "plm_ssh_args", sharing, "true")
    assert any(each.host == "head" and "[mux]" in " ".join(each.argv) for each in baseline.new_processes())
    baseline.restore()
    Path("/run/cluster/work/master-n1").unlink(missing_ok=True)


def test_kept_logins_serve_later_launches(muster, hosts, baseline):
    options = ["-H", hosts(2, slots=1), *hosts.sshd(2), "--mca", "plm_ssh_persist", "10m"]

    def clients_ports():
        # A daemon has the variables of its login, and so the port from which that came.
        result = muster.run(*options, "sh", "-c", "echo $MUSTER_RANK/$MUSTER_SIZE $SSH_CLIENT")
        return sorted(result.stdout.splitlines())

    first = clients_ports()
    assert [line.split()[0] for line in first] == ["0/2", "1/2"] and all(len(line.split()) == 4 for line in first)
    assert clients_ports() == first
    baseline.restore()
    assert len(clients_ports()) == 2, "the socket of a master that was killed is no hindrance"
    baseline.restore()
    no_folder = muster.run(*options, "--mca", "plm_ssh_args", "-o ControlPath=/nowhere/%C", "true", status=125)
    assert "ssh cannot keep the login" in no_folder.stderr and "make the socket's folder" in no_folder.stderr
    other_agent = ["--mca", "plm_ssh_agent", "env", "--mca", "plm_ssh_persist", 5]
    refusal = muster.run("-H", hosts(1), *other_agent, "true", status=125)
    assert "plm_ssh_persist needs ssh" in refusal.stderr


def test_timeout_names_who_runs_and_who_has_not_joined(muster, hosts, program):
    script = f"[ $MUSTER_RANK = 2 ] && exec sleep 600; exec {program('pmix_fence', 'pmix')}"
    message = only_message(muster.run("-H", hosts(2, slots=2), "--timeout", 4, "sh", "-c", script, status=124))
    assert "still running: ranks 0-3 on n[1-2]; had not joined the open fence: rank 2 on n2" in message
