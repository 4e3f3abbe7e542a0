"""What must not stall a daemon or the head, nor end one: a dead file server, a bad file, a job that asks too much."""
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import agent, only_message, until_exists
from standing import Dvm
from testhosts import wait_until


@pytest.fixture
def watchful(muster, hosts):
    """A DVM on the head's host and n1 that soon loses a stalled host, with a job on both that must not be harmed."""
    dvm = Dvm(muster, "test")
    dvm("start", "-H", f"head:4,{hosts(1)}:4", "--mca", "runtime_host_timeout", 3)
    bystander = dvm.start("run", "-H", "head,n1", "sh", "-c", f"echo ready; {until_exists('end')}")
    bystander.wait_for("ready", count=2)
    yield dvm
    assert dvm("run", "-H", "head,n1", "echo", "alive").stdout == "alive\n" * 2
    Path("end").touch()
    bystander.finish()
    dvm("stop")


# ---- File servers


@pytest.mark.parametrize("words", [
    ["{}/program"],
    ["--wdir", "{}", "/bin/true"],
    ["-x", "PATH={}:/bin", "true"],
    ["-n", 2, "/bin/true", ":", "-n", 2, "--wdir", "{}", "/bin/true"],
    ["./script"],
], ids=["program", "directory", "search", "later directory", "interpreter"])
def test_a_path_on_a_dead_server_stalls_only_its_job(watchful, file_server, words):
    Path("script").write_text(f"#!{file_server.path}/sh\n")
    Path("script").chmod(0o755)
    file_server.freeze()
    job = watchful.start("run", "-H", "head:2,n1:2", "--map-by", "node", "--timeout", 4,
                         *(str(word).format(file_server.path) for word in words))
    wait_until(lambda: len(file_server.waiting()) >= 2, "both hosts to wait for the server")
    assert {rank["state"] for rank in watchful.jobs()[2]["ranks"]} == {"starting"}
    assert watchful("run", "-H", "head,n1", "echo", "other").stdout == "other\n" * 2
    named = "./script" if words == ["./script"] else str(file_server.path)
    assert f"still waits for '{named}" in only_message(job.finish(124))
    wait_until(lambda: not file_server.waiting(), "the waiting processes to end")


def test_an_interrupt_and_a_stop_need_no_answer_from_the_server(muster, dvm, hosts, file_server):
    file_server.freeze()
    alone = muster.start("run", "-H", "head,n1", f"{file_server.path}/program")
    dvm.detach("-H", "n2", f"{file_server.path}/program")
    wait_until(lambda: len(file_server.waiting()) == 3, "all ranks to wait for the server")
    alone.terminate()
    alone.finish(143)


def test_a_job_goes_on_when_its_server_answers_again(watchful, file_server):
    shutil.copy("/bin/echo", file_server.backing)
    file_server.freeze()
    good = watchful.start("run", "-H", "head:2,n1:2", f"{file_server.path}/echo", "late")
    missing = watchful.start("run", "-H", "n1", f"{file_server.path}/nothing")
    good.wait_for(f"for '{file_server.path}/echo' to start its ranks", count=2, stream="stderr")
    file_server.thaw()
    assert good.finish().stdout == "late\n" * 4
    assert "was not found" in missing.finish(127).stderr


def test_a_signal_waits_for_a_rank_that_is_late(watchful, file_server):
    shutil.copy("/bin/sleep", file_server.backing)
    file_server.freeze()
    job = watchful.start("run", "-H", "n1", f"{file_server.path}/sleep", 600)
    wait_until(file_server.waiting, "the rank to wait for the server")
    watchful("signal", 2, "USR1")
    assert watchful.jobs()[2]["ranks"][0]["state"] == "starting"
    file_server.thaw()
    job.finish(128 + signal.SIGUSR1)


def test_control_commands_need_no_home_directory(muster, hosts, file_server):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(1))
    job = dvm.detach("sleep", 600)
    file_server.freeze()
    home = {"HOME": file_server.path, "MUSTER_MCA_mca_base_component_path": file_server.path}
    assert "sleep" in dvm("ps", env=home).stdout
    assert "n1" in dvm("hosts", env=home).stdout
    dvm("kill", job, env=home)
    dvm("stop", env=home)


def test_a_host_goes_on_without_a_component_folder_that_does_not_answer(muster, hosts, file_server):
    login = harness.script("login", f'host=$1; shift; exec ssh "$host" "export HOME={file_server.path}; $*"')
    file_server.freeze()
    result = muster.run("-H", hosts(1), "--mca", "plm_ssh_agent", login, "hostname")
    assert result.stdout == "n1\n"
    assert "n1" in result.stderr and f"'{file_server.path}/.muster/components' does not answer" in result.stderr


def test_the_time_limit_names_the_path_that_the_launch_agent_waits_for(muster, hosts, file_server):
    file_server.freeze()
    result = muster.run("--timeout", 2, "-H", hosts(2), "/bin/true", status=124,
                        env={"PATH": f"{file_server.path}:{os.environ['PATH']}"})
    assert f"the launch agent still waits for '{file_server.path}/ssh'" in only_message(result)


def test_a_slow_server_loses_no_host(watchful, file_server):
    file_server.slow(1)
    assert watchful("run", "-H", "head:3,n1:3", "--wdir", file_server.path, "/bin/echo", "slow").stdout == "slow\n" * 6


def test_check_names_a_directory_that_does_not_answer(muster, hosts, file_server):
    file_server.freeze()
    report = muster("check", "-H", hosts(2), "--wdir", file_server.path, status=125).stdout
    assert "n[1-2]" in report and f"'{file_server.path}' does not answer" in report


def test_the_files_of_a_spawn_are_read_beside_the_loop(watchful, file_server, program):
    def spawn(mapping, **options):
        return watchful("run", "-H", "n1", "--mca", "runtime_spawn_timeout", 4, program("pmix_calls", "pmix"),
                        "spawn-by", mapping, "hostname", **options)
    Path("elsewhere").mkdir()
    Path("elsewhere/hosts").write_text("n1\n")
    assert sorted(spawn("seq:file=hosts", cwd="elsewhere").stdout.splitlines()) == ["n1", "spawn ok"]
    file_server.freeze()
    result = spawn(f"seq:file={file_server.path}/hosts")
    assert result.stdout == "spawn failed\n"
    assert f"'{file_server.path}/hosts' does not answer" in only_message(result)


@pytest.mark.parametrize("through_link", [False, True])
def test_scratch_folders_stay_off_a_file_server(muster, hosts, file_server, program, through_link):
    Path("link").symlink_to(file_server.path)
    folder = Path("link").absolute() if through_link else file_server.path
    login = harness.script("login", f'host=$1; shift; exec ssh "$host" "export TMPDIR={folder}; $*"')
    file_server.freeze()
    result = muster.run("-H", f"{hosts(1)},head", "--mca", "plm_ssh_agent", login, program("pmix_fence", "pmix"),
                        env={"TMPDIR": folder})
    assert result.stdout == "size 2\n"


def test_a_dvm_lets_go_of_its_directory_unless_a_parameter_needs_it(muster, hosts, baseline):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(2))
    assert not [each for each in baseline.new_processes() if Path(f"/proc/{each.pid}/cwd").resolve() == Path.cwd()]
    dvm("stop")
    harness.script("login", 'exec ssh "$@"')
    dvm("start", "-H", hosts(2), "--mca", "plm_ssh_agent", "./login")
    dvm("stop")


# ---- Mistakes on one host


@pytest.mark.parametrize("line", ["grpcomm = ring,", "runtime_grace_period = soon", "odls = absent", "= 3"])
@pytest.mark.parametrize("command", ["check", "start", "run"])
def test_a_mistake_in_one_hosts_file_is_named(stage, hosts, line, command):
    shutil.copytree(stage, "copy", symlinks=True)
    file = Path("copy/etc/muster-mca-params.conf").absolute()
    file.parent.mkdir(exist_ok=True)
    hosts(2)
    hosts.change("n2", f"mount -t tmpfs none {file.parent} && printf '# site\\n{line}\\n' >{file}")
    result = harness.run("copy/bin/muster", command, "-H", "n1,n2", *["true"] * (command == "run"), status=125)
    [said] = [row for row in (result.stdout + result.stderr).splitlines() if f"{file}:2" in row]
    assert "n2" in said


def test_a_failed_launch_says_where_ranks_have_run(muster, hosts):
    result = muster.run("-H", hosts(2), *agent(f'[ "$1" = n2 ] && {{ {until_exists("ran")}; exit 127; }}'),
                        "touch", "ran", status=125)
    assert only_message(result).endswith("ranks had already started on n1")


def test_control_characters_of_a_path_are_spelled_out(muster):
    assert "'/no\\x1b[2J'" in muster.run("-n", 1, "--wdir", "/no\033[2J", "true", status=2).stderr
    assert "'/no\\x1b[2J'" in muster.run("-n", 1, "/no\033[2J", status=127).stderr


# ---- Jobs that ask too much


def test_a_job_cannot_publish_more_than_the_head_may_hold(muster, hosts, program):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(1), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, -1)))
    for _ in range(2):  # The first job's names go with it.
        result = dvm("run", program("pmix_calls", "pmix"), "hoard", 150, 1 << 20)
        assert result.stdout == "published 15\n"
        assert "a publish failed: a job may keep 16 MiB" in only_message(result)
    dvm("stop")


def test_output_for_which_no_thread_can_be_had_fails_its_job(muster):
    # A thread's stack is as large as the stack limit, which here is more than all the memory allowed.
    result = harness.run("prlimit", f"--stack={2 << 30}", f"--as={1 << 30}", muster.path, "run", "-n", 2,
                         "seq", 1000000, status=125)
    assert "cannot start a thread" in result.stderr and "`ulimit -v` is 1048576" in result.stderr


def test_a_lack_of_descriptors_fails_only_the_job_that_meets_it(muster, hosts):
    dvm = Dvm(muster, "test")
    dvm("start", "-H", hosts(1, slots=100), *agent("ulimit -n 128"))
    first = dvm.start("run", "-n", 25, "sh", "-c", f"echo ready; {until_exists('go')}")
    first.wait_for("ready", count=25)
    assert "`ulimit -n` is 128" in only_message(dvm("run", "-n", 25, "sleep", 600, status=125))
    Path("go").touch()
    first.finish()
    dvm("run", "-n", 25, "true")
    dvm("stop")
