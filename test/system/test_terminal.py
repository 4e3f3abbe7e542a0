"""Muster on a terminal: keys, ptys for the ranks, background jobs, progress, and ssh's questions."""
import shlex
from pathlib import Path

from harness import agent, until_exists
from testhosts import wait_until


def test_ranks_get_a_terminal_and_their_prompts_show(muster, hosts, terminal):
    script = 'exec 3>&1; echo "size $(stty size <&3)"; printf "name? "; read name; echo "hello $name"'
    user = terminal(muster.path, "run", "-H", hosts(1), "sh", "-c", script)
    user.expect("size 30 100\r\nname? ")
    user.type("world\n")
    user.expect("hello world\r\n")
    user.process.finish()


def test_a_new_size_reaches_the_ranks(muster, hosts, terminal):
    script = 'exec 3>&1; trap \'echo "size $(stty size <&3)"; exit\' WINCH; echo ready; while :; do sleep 0.02; done'
    user = terminal(muster.path, "run", "-H", f"{hosts(1)},head", "sh", "-c", script)
    user.expect("ready", count=2)
    user.resize(40, 120)
    user.expect("size 40 120", count=2)
    user.process.finish()


def test_unfinished_lines_of_two_ranks_do_not_run_together(muster, terminal):
    user = terminal(muster.path, "run", "-n", 2, "sh", "-c", "printf rank$MUSTER_RANK; exec sleep 600")
    user.expect("rank", count=2)
    assert sorted(user.screen.split()) == ["rank0", "rank1"]
    user.type("\x03")
    user.expect("\r\nmuster: ended by SIGINT")
    user.process.finish(130)


def test_job_control_in_a_shell(muster, baseline, terminal):
    shell = terminal("bash", "--norc", "--noediting", "-i", env={"PS1": "ready> ", "HISTFILE": ""})
    command = [str(muster.path), "run", "-n", "1", "sed", "-u", "s/^/rank got /"]

    def states():
        return [each.state for each in baseline.new_processes() if each.argv[0] == "sed"]
    shell.type(shlex.join(command) + "\n")
    wait_until(lambda: states() == ["S"], "the rank to start")
    shell.type("first\n")
    shell.expect("rank got first")
    shell.type("\x1a")
    shell.expect("Stopped")
    wait_until(lambda: states() == ["T"], "the rank to stop")

    shell.type("bg\n")
    wait_until(lambda: states() == ["S"], "the rank to go on")
    # The second line waits in the terminal while the shell is busy, where a careless client would take it.
    shell.type("sleep 0.2\necho shell got $((1 + 1)); jobs\n")
    shell.expect("shell got 2")
    shell.expect("Running")

    shell.type("fg; exit\n")
    shell.type("second\n\x04")
    shell.expect("rank got second")
    shell.process.finish()
    assert "rank got echo" not in shell.screen


def test_a_slow_launch_shows_the_hosts_that_it_waits_for(muster, hosts, terminal):
    slow = agent(f'[ "$1" != n2 ] || {until_exists("go")}')
    user = terminal(muster.path, "run", *slow, "-H", hosts(2), "true")
    user.expect("1 of 2 hosts are up; waiting for n2")
    Path("go").touch()
    user.process.finish()


def test_ssh_asks_at_the_terminal_one_question_at_a_time(muster, hosts, terminal):
    asking = agent('[ "$("$SSH_ASKPASS" "password: " </dev/null)" = "open sesame" ] || exit 255')
    user = terminal(muster.path, "run", *asking, "-H", hosts(2), "sh", "-c", 'read line; echo "$(hostname) has $line."')
    for count in 1, 2:
        user.expect("password: ", count)
        assert user.screen.count("password: ") == count and not user.echoes()
        user.type("open sesame\n")
    user.expect("n2 has .")
    user.type("input\n")
    user.expect("n1 has input.")
    user.process.finish()
    assert "sesame" not in user.screen and user.echoes()


def test_the_real_ssh_asks_about_a_new_host_key(muster, hosts, terminal):
    strict = f"-o StrictHostKeyChecking=ask -o UserKnownHostsFile={Path.cwd()}/known -o GlobalKnownHostsFile=/dev/null"
    user = terminal(muster.path, "run", *hosts.sshd(1), "--mca", "plm_ssh_args", strict, "-H", "n1", "hostname")
    user.expect("(yes/no")
    assert user.echoes()
    user.type("yes\n")
    user.expect("\nn1\r\n")
    user.process.finish()


def test_ctrl_c_at_a_question_gives_the_echo_back(muster, hosts, terminal):
    user = terminal(muster.path, "run", *agent('"$SSH_ASKPASS" "password: "'), "-H", hosts(1), "true")
    user.expect("password: ")
    user.type("\x03")
    user.process.finish(130)
    assert user.echoes()


def test_a_batch_shows_its_progress(muster, terminal):
    Path("jobs").write_text(f"true\nsh -c '{until_exists('go')}'\n")
    user = terminal(muster.path, "batch", "jobs")
    user.expect("[###############...............] 1/2")
    Path("go").touch()
    user.expect("2 succeeded")
    user.process.finish()
