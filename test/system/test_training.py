"""--torch-env and --jax-env. test_schedulers.py runs the same frameworks inside Slurm."""
import os
import socket
from pathlib import Path

import pytest

import harness
import machines
import training
from harness import only_message, sorted_lines, until_exists
from testhosts import wait_until


def variables_in(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


@training.each_framework
def test_a_framework_runs_unchanged_over_ssh(muster, hosts, framework, option):
    result = muster.run(*hosts.sshd(2), "-H", "n1,n2", option, *training.command(framework),
                        env={"MASTER_ADDR": "localhost"})
    assert training.results(result.stdout.splitlines(), framework) == [f"{framework} 2"]


def test_training_resumes_on_a_spare_when_the_master_s_host_is_lost(muster, hosts):
    result = muster.run("-H", hosts(3), "-n", 2, "--torch-env", "--max-restarts", 1, *training.command("resume"),
                        env={"MASTER_ADDR": "n1"})
    assert training.results(result.stdout.splitlines(), "resume") == ["resume 2 from step 3"]
    assert "n3 replaces n1" in only_message(result)
    for host in ("n1", "n2"):
        hosts.run(host, "rm -f /dev/shm/__KMP_REGISTERED_LIB_*")  # OpenMP leaves it when it is killed.


def test_a_rank_has_all_that_torchrun_gives(muster):
    script = ["sh", "-c", '[ $RANK = 0 ] || env']
    theirs = variables_in(harness.run(training.tool("torchrun"), "--standalone", "--nproc-per-node=2",
                                      "--max-restarts=2", "--no-python", *script, env={"TMPDIR": Path.cwd()}).stdout)
    ours = variables_in(muster.run("--torch-env", "-n", 2, "--max-restarts", 2, *script).stdout)
    # The rest is for torchrun itself, or is left by its libraries.
    given = {name: value for name, value in theirs.items() if name not in os.environ
             and not name.startswith(("KMP_", "__KMP_", "TORCHELASTIC_SIGNALS", "TORCHINDUCTOR"))}
    assert len(given) > 15 and given.keys() <= ours.keys()
    assert {name for name in given if given[name] != ours[name]} <= {
        "MASTER_ADDR", "MASTER_PORT", "OMP_NUM_THREADS", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_ERROR_FILE",
        "TORCHELASTIC_USE_AGENT_STORE"}


def test_a_lone_rank_computes_with_all_cores(muster):
    script = [training.tool("python"), "-c", "import torch; print(torch.get_num_threads())"]
    assert muster.run("--torch-env", "-n", 1, *script).stdout == harness.run(*script).stdout


@pytest.mark.parametrize("options, threads", [
    ("-n 1", 2), ("-n 2", 1), ("-n 5", 1), ("-n 1 --bind-to core", 1), ("-n 2 --bind-to package", 1),
    ("-n 1 -x OMP_NUM_THREADS=7", 7)])
def test_threads_fit_the_rank_s_share(muster, options, threads):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("it needs CPUs 0 and 1")
    result = muster.run("--torch-env", *options.split(), "printenv", "OMP_NUM_THREADS",
                        env={"HWLOC_SYNTHETIC": "pack:1 core:2 pu:1", "HWLOC_COMPONENTS": None})
    assert set(result.stdout.split()) == {str(threads)}


def test_among_other_jobs_an_unbound_rank_has_one_thread(muster):
    Path("jobs").write_text("printenv OMP_NUM_THREADS\n")
    assert muster("batch", "--torch-env", "jobs").stdout == "1\n"


@pytest.mark.sanitize
def test_node_ranks_follow_the_ranks_and_not_the_daemons(muster, hosts):
    script = "echo $RANK $LOCAL_RANK $GROUP_RANK $NODE_RANK $GROUP_WORLD_SIZE $MASTER_ADDR"
    result = muster.run("--torch-env", "-H", f"{hosts(1, slots=2)},head:1", "sh", "-c", script)
    assert sorted_lines(result) == ["0 0 0 0 2 n1", "1 1 0 0 2 n1", "2 0 1 1 2 n1"]


def test_the_option_may_stand_before_any_program(muster):
    assert sorted_lines(muster.run("-n", 1, "printenv", "RANK", ":", "--torch-env", "-n", 1, "printenv", "RANK")) == [
        "0", "1"]


@pytest.mark.parametrize("options, inherited, address", [
    ("-H n1,n2", "localhost", "n1"), ("-H n1,n2", "127.0.1.1", "n1"), ("-H n1,n2", "chosen", "chosen"),
    ("-H n1:2", "localhost", "localhost"), ("-H n1,n2 -x MASTER_ADDR=localhost", None, "localhost")])
def test_an_address_of_the_user_s_wins_unless_it_is_a_leftover(muster, hosts, options, inherited, address):
    hosts(2)
    result = muster.run("--torch-env", *options.split(), "printenv", "MASTER_ADDR", env={"MASTER_ADDR": inherited})
    assert result.stdout.split() == [address] * 2


@pytest.mark.sanitize
def test_the_address_is_one_that_all_hosts_reach(muster, hosts):
    hosts(3)
    Path("names").write_text("127.0.0.1 localhost\n")
    for host in ("n1", "n2", "n3"):
        # Docker's bridge has the same address everywhere.
        hosts.change(host, "ip link add docker0 type bridge && ip address add 172.17.0.1/16 dev docker0 && "
                     "ip link set docker0 up")
    hosts.change("n3", f"mount --bind {Path('names').absolute()} /etc/hosts")
    ask = ["--torch-env", "-H", "n1,n2,n3", "printenv", "MASTER_ADDR"]
    assert muster.run(*ask).stdout.split() == [hosts.ipv4("n1")] * 3

    hosts.firewall("n1", f"ip saddr {hosts.ipv4('n2')} reject")
    assert muster.run(*ask).stdout.split() == [hosts.ipv6("n1")] * 3

    hosts.firewall("n1", f"ip6 saddr {hosts.ipv6('n2')} drop")
    assert "but host n2 could not connect" in only_message(muster.run(*ask))
    assert muster.run(*ask, env={"MASTER_ADDR": "chosen", "MASTER_PORT": 1234}).stderr == ""


def test_the_port_is_free_again_after_the_hosts_have_tried_it(muster, hosts):
    script = "import os, socket; socket.socket().bind(('', int(os.environ['MASTER_PORT'])))"
    assert muster.run("--torch-env", "-H", hosts(2), "/usr/bin/python3", "-c", script).stderr == ""


def test_jobs_of_separate_launchers_get_ports_of_their_own(muster):
    Path("jobs").write_text(f"sh -c 'echo $MASTER_PORT >>ports; {until_exists('go').replace('0.02', '0.5')}'\n" * 50)
    batches = [muster.start("batch", "-H", "head:50", "--torch-env", "jobs") for _ in range(5)]
    wait_until(lambda: Path("ports").exists() and len(Path("ports").read_text().split()) == 250, "all jobs to start")
    ports = set(map(int, Path("ports").read_text().split()))
    for port in ports:
        with socket.socket() as server:
            server.bind(("", port))
    Path("go").touch()
    for batch in batches:
        batch.finish()
    assert len(ports) == 250


def test_a_port_that_is_in_use_is_passed_over(muster, hosts):
    """All but every 16th port of Muster's range have a listener."""
    holder = """import os, socket, sys, time
servers = [socket.create_server(("", port)) for port in range(int(sys.argv[1]), int(sys.argv[1]) + 1000) if port % 16]
print("ready", flush=True)
time.sleep(600)"""
    holders = [harness.Started(["/usr/bin/python3", "-c", holder, first]) for first in range(20000, 32000, 1000)]
    for each in holders:
        each.wait_for("ready")
    ports = [int(muster.run("--torch-env", "-n", 1, "printenv", "MASTER_PORT").stdout) for _ in range(5)]
    for each in holders:
        each.kill()
        each.wait()
    assert [port % 16 for port in ports] == [0] * 5


def test_jax_is_told_all_of_a_rank_s_gpus_and_has_its_own_port(muster):
    script = "echo $JAX_LOCAL_DEVICE_IDS $CUDA_VISIBLE_DEVICES; [ $JAX_COORDINATOR_ADDRESS != 127.0.0.1:$MASTER_PORT ]"
    result = muster.run("--jax-env", "--torch-env", "-g", 2, "sh", "-c", script,
                        env=machines.variables_for("nvidia"))
    assert sorted_lines(result) == ["0,2 0,2,1,3", "1,3 0,2,1,3"]


def test_jax_s_variables_do_not_mislead_an_mpi(muster, hosts, program, mpi):
    assert muster.run("--jax-env", "-H", hosts(2), program("mpi_hello", mpi)).stdout == "size 2\n"
