"""Launch agents that pass no input on, or that return at once, as those of schedulers do."""
import base64
import contextlib
import os
import re
from pathlib import Path

import pytest

import testhosts
from harness import only_message, run, script, until_exists
from plugins import build_template, on_path

CLOSED = 'exec ssh "$@" <&- >&-'
BACKGROUND = 'ssh "$@" </dev/null >/dev/null 2>&1 &\necho submitted'
# As pbs_tmrsh, which hands its words to execve.
NO_SHELL = 'host=$1; shift; exec ssh -n "$host" exec "$(printf "\'%s\' " "$@")"'


def streamless(body):
    return ["--mca", "plm_ssh_no_stdin", 1, "--mca", "plm_ssh_agent", script("agent", body)]


def briefings(folder=testhosts.HOME):
    return list(Path(folder).glob(".muster-briefing-*"))


@pytest.fixture(autouse=True)
def no_briefing_is_left():
    yield
    left = briefings()
    for file in left:
        file.unlink()
    assert not left


def command_lines_and_environments():
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # It has just ended.
            found += [Path(f"/proc/{pid}/{name}").read_bytes() for name in ("cmdline", "environ")]
    return b"\0".join(found)


@pytest.mark.sanitize
@pytest.mark.parametrize("body", [CLOSED, BACKGROUND, NO_SHELL], ids=["closed", "background", "no_shell"])
def test_a_tree_of_daemons_carries_an_mpi_job(muster, hosts, program, body):
    done = muster.run("-H", hosts(5), "--mca", "runtime_fan_out", 2, *streamless(f"hostname >>launchers\n{body}"),
                      program("mpi_hello", "mpich"))
    assert (done.stdout, done.stderr) == ("size 5\n", "")
    launchers = Path("launchers").read_text().split()
    assert len(launchers) == 5 and launchers.count("head") == 2


@pytest.mark.parametrize("body", [CLOSED, BACKGROUND], ids=["closed", "background"])
def test_the_key_is_only_in_a_private_file_and_only_until_all_have_reported(muster, hosts, body):
    noting = f'cp -p "$4" briefing.$1\necho "$@" >>words\n{body}'
    job = muster.start("run", "-H", hosts(2), *streamless(noting), "sh", "-c",
                       f"echo size $MUSTER_SIZE; {until_exists('over')}", umask=0)
    job.wait_for("size 2\n", count=2)
    testhosts.wait_until(lambda: not briefings(), "the briefing to go while the job runs")
    assert Path("briefing.n1").stat().st_mode & 0o777 == 0o600
    after_banner = Path("briefing.n1").read_bytes()[64:]
    assert after_banner[0] == 32
    key = after_banner[1:33]
    visible = command_lines_and_environments() + Path("words").read_bytes()
    assert b"\0daemon\0" in visible
    assert not any(form in visible for form in (key, key.hex().encode(), base64.b64encode(key)))
    Path("over").touch()
    job.finish()


def test_standing_daemons_outlive_their_agents(muster, hosts):
    muster("start", "--dvm", "d", "-H", hosts(2), *streamless(BACKGROUND))
    try:
        assert sorted(muster.run("--dvm", "d", "-N", 1, "hostname").stdout.split()) == ["n1", "n2"]
    finally:
        muster("stop", "--dvm", "d")


def test_the_death_of_a_detached_daemon_is_noticed(muster, hosts, baseline):
    job = muster.start("run", "-H", hosts(2), *streamless(BACKGROUND), "sh", "-c", "echo up; exec sleep 600")
    job.wait_for("up", count=2)
    [rank] = [each for each in baseline.new_processes() if each.host == "n2" and each.argv[-1].split()[-1:] == ["600"]]
    os.kill(rank.parent, 9)
    assert "n2" in only_message(job.finish(125))


@pytest.mark.parametrize("stream", [1, 2])
def test_a_failing_agent_is_quoted(muster, hosts, stream):
    done = muster.run("-H", hosts(1), *streamless(f"echo not in this job >&{stream}; exit 1"), "true", status=125)
    assert re.search("host n1: .*not in this job", only_message(done))


def test_a_daemon_that_never_reports_times_out(muster, hosts):
    done = muster.run("-H", hosts(1), *streamless("echo task 7 queued"), "--mca", "plm_base_timeout", 2, "true",
                      status=125)
    assert "n1: its agent has returned, but its daemon did not report within 2 s: task 7 queued" in only_message(done)


def test_such_an_agent_without_the_parameter_gets_the_remedy(muster, hosts):
    done = muster.run("-H", hosts(1), "--mca", "plm_ssh_agent", script("agent", CLOSED), "true", status=125)
    assert "set plm_ssh_no_stdin" in done.stderr


def test_a_folder_that_a_host_does_not_share(muster, hosts):
    folder = Path("shared").absolute()
    folder.mkdir()
    names = hosts(2)
    hosts.change("n2", f"mount -t tmpfs none {folder}")
    done = muster.run("-H", names, *streamless(CLOSED), "--mca", "plm_base_briefing_dir", folder, "sleep", 600,
                      status=125)
    assert re.search("host n2: .*cannot read the briefing .*plm_base_briefing_dir", only_message(done))
    assert not briefings(folder)


@pytest.mark.parametrize("option, cause", [
    (["plm_base_briefing_dir", "/no/such/folder"], "cannot write the briefing /no/such/folder/"),
    (["plm_base_briefing_dir", "relative"], "cannot go into 'relative'"),
    (["transport", "pipe"], "no streams to carry a link")])
def test_a_launch_that_cannot_work_starts_no_agent(muster, hosts, option, cause):
    done = muster.run("-H", hosts(1), *streamless("touch ran"), "--mca", *option, "true", status=None)
    assert done.returncode != 0 and cause in only_message(done) and not Path("ran").exists()


@pytest.mark.parametrize("change", ["chmod 640", "chown 1", "ln -sf /dev/null"])
def test_a_daemon_trusts_only_a_file_that_is_the_users_alone(muster, hosts, change):
    Path("probe").touch()
    if run("sh", "-c", f"{change} probe", status=None).returncode != 0:
        pytest.skip("only root can give a file away")
    done = muster.run("-H", hosts(1), *streamless(f'{change} "$4"\n{CLOSED}'), "true", status=125)
    assert re.search("cannot (trust|read) the briefing", only_message(done))


def test_the_briefing_goes_when_the_head_is_killed(muster, hosts, baseline):
    job = muster.start("run", "-H", hosts(1), *streamless("echo $PPID >head.new; mv head.new head; exec sleep 600"),
                       "true")
    testhosts.wait_until(Path("head").exists, "the agent")
    assert briefings()
    os.kill(int(Path("head").read_text()), 9)
    job.finish(125)
    testhosts.wait_until(lambda: not briefings(), "the briefing to go")


@pytest.mark.parametrize("limit, status, cause", [(["--timeout", 1], 124, "n1"),
                                                  (["--mca", "plm_base_timeout", 1], 125, "was not written within")])
def test_a_dead_file_server_does_not_block_the_head(muster, hosts, file_server, limit, status, cause):
    names = hosts(1)
    file_server.freeze()
    done = muster.run("-H", names, *streamless(CLOSED), "--mca", "plm_base_briefing_dir", file_server.path, *limit,
                      "true", status=status)
    assert cause in only_message(done)
    testhosts.wait_until(lambda: not file_server.waiting(), "the writer to end", 20)


def test_ssh_keeps_the_contract_without_input(stage):
    folder = stage / "lib/muster"
    run(folder / "muster-contract", folder / "muster_mca_plm_ssh.so", "--mca", "plm_ssh_no_stdin", 1)


def test_a_plugin_whose_agent_returns_at_once(muster, stage, hosts, program):
    module = build_template(stage, "plm", changes=[
        ("public muster::Plm", "public muster::StreamlessPlm"),
        ("muster::LaunchStep::login", "exit.code + exit.signal == 0 ? muster::LaunchStep::detached "
                                      ": muster::LaunchStep::login"),
        ('{"ssh", "-o"', '{"sh", "-c", "ssh \\"$@\\" <&- >&- &", "sh", "-o"')])
    run(stage / "lib/muster/muster-contract", module)
    done = muster.run(*on_path("."), "--mca", "plm", "mine", "-H", hosts(3), program("mpi_hello", "mpich"))
    assert (done.stdout, done.stderr) == ("size 3\n", "")
