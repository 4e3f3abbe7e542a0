"""No file that the client uses holds it beyond --timeout or Ctrl-C."""
import os
import signal
from pathlib import Path

import pytest

from harness import until_exists
from testhosts import wait_until


def commands_on(mount):
    """For each path on the mount, the words and the environment of a command that needs it."""
    Path("jobs").write_text("true\n")
    Path("jobs-with-hosts").write_text(f"--hostfile {mount}/line true\n")
    # A file that is made has a folder of its own, since the kernel locks that against all others meanwhile.
    options = ["--wdir", "--hostfile", "--rankfile", "--tune", "--events", "--output-filename"]
    return {
        **{option.strip("-"): (["run", option, f"{mount}/{option.strip('-')}/x", "true"], {}) for option in options},
        "app": (["run", "--app", f"{mount}/app"], {}),
        "plugins": (["run", "--mca", "mca_base_component_path", f"{mount}/plugins", "true"], {}),
        "home": (["run", "true"], {"HOME": f"{mount}/home"}),
        "dvms": (["run", "--dvm", "a", "true"], {"TMPDIR": f"{mount}/dvms"}),
        "detached": (["run", "--detach", "--hostfile", f"{mount}/detached", "true"], {}),
        "nodes": (["run", "true"], {"PBS_NODEFILE": f"{mount}/nodes", "PBS_JOBID": 1, "PBS_ENVIRONMENT": "PBS_BATCH"}),
        "batch": (["batch", f"{mount}/batch"], {}),
        "line": (["batch", "jobs-with-hosts"], {}),
        "log": (["batch", "--log", f"{mount}/log/x", "jobs"], {}),
        "start": (["start", "--hostfile", f"{mount}/start"], {}),
        "key": (["start", "--key-file", f"{mount}/key"], {}),
        "join": (["join", "--head", "head", "--key-file", f"{mount}/join"], {}),
    }


def test_the_time_limit_ends_the_wait_for_any_file_and_names_it(muster, file_server, baseline):
    file_server.freeze()
    clients = {name: muster.start(words[0], "--timeout", 2, *words[1:], env=env)
               for name, (words, env) in commands_on(file_server.path).items()}
    for name, client in clients.items():
        assert f"{file_server.path}/{name}" in client.finish(124).stderr
    assert baseline.leftovers() == []


def test_a_signal_ends_the_wait_for_any_file(muster, file_server, baseline):
    file_server.freeze()
    clients = [muster.start(*words, env=env) for words, env in commands_on(file_server.path).values()]
    wait_until(lambda: len(file_server.waiting()) == len(clients), "all to wait for the server")
    for client in clients:
        client.terminate()
    for client in clients:
        assert client.finish(None).returncode in (143, -signal.SIGTERM)
    assert baseline.leftovers() == []


def test_the_time_limit_covers_the_search_for_the_program(muster, file_server, baseline):
    file_server.freeze()
    clients = [muster.start("run", "--timeout", 2, "-n", 1, f"{file_server.path}/program"),
               muster.start("run", "--timeout", 2, "-n", 1, "true",
                            env={"PATH": f"{file_server.path}:{os.environ['PATH']}"})]
    for client in clients:
        said = client.finish(124).stderr
        assert "timed out after 2 s" in said and str(file_server.path) in said
    assert baseline.leftovers() == []


def test_a_server_that_dies_under_the_output(muster, dvm, file_server):
    rank = ["-n", 1, "sh", "-c", f"touch ready$0; {until_exists('go')}; echo late"]
    Path("jobs").write_text(f"sh -c 'touch ready$0; {until_exists('go')}; echo late' $$\n")
    limit = ["--timeout", 4]
    with open(file_server.path / "redirected", "w") as redirected:
        clients = {
            "private": muster.start("run", *limit, "--output-filename", file_server.path / "private", *rank, 1),
            "standing": dvm.start("run", *limit, "--output-filename", file_server.path / "standing", *rank, 2),
            "redirected": muster.start("run", *limit, *rank, 3, stdout=redirected),
            "batch": muster.start("batch", *limit, "--output-filename", file_server.path / "batch", "jobs")}
    wait_until(lambda: len(list(Path().glob("ready*"))) == 4, "the jobs to start")
    file_server.freeze()
    Path("go").touch()
    for name, client in clients.items():
        assert f"{file_server.path}/{name}" in client.finish(124).stderr


@pytest.mark.parametrize("options, status", [(["--timeout", 4], 124), ([], 143)])
def test_a_server_that_dies_under_a_batch_s_log(muster, file_server, baseline, options, status):
    Path("jobs").write_text(f"sh -c 'echo ready; {until_exists('go')}'\nsleep 600\n")
    batch = muster.start("batch", *options, "-H", "head:2", "--log", file_server.path / "log", "jobs")
    batch.wait_for("ready")
    file_server.freeze()
    Path("go").touch()
    if not options:
        wait_until(lambda: batch.pid in file_server.waiting(), "the write to the log")
        batch.terminate()
    assert f"{file_server.path}/log" in batch.finish(status).stderr
    assert baseline.leftovers() == []


def test_input_on_a_dead_server_stalls_only_its_reader(muster, file_server):
    (file_server.backing / "input").write_text("text\n")
    with open(file_server.path / "input") as file:
        file_server.freeze()
        assert muster.run("-n", 1, "echo", "ran", stdin=file).stdout == "ran\n"
        assert f"{file_server.path}/input" in muster.run("--timeout", 2, "-n", 1, "cat", stdin=file, status=124).stderr
        interrupted = muster.start("run", "-n", 1, "cat", stdin=file)
        wait_until(lambda: interrupted.pid in file_server.waiting(), "the read")
        interrupted.terminate()
        interrupted.finish(143)


@pytest.mark.parametrize("named", [False, True])
def test_clients_that_share_their_input_do_not_stall(muster, named):
    if named:
        os.mkfifo("fifo")
        write = os.open("fifo", os.O_RDWR)
        read = os.open("fifo", os.O_RDONLY)
    else:
        read, write = os.pipe()
    clients = [muster.start("run", "-n", 1, "sh", "-c", "echo ready; exec cat", stdin=read) for _ in range(4)]
    for client in clients:
        client.wait_for("ready")
    # Each line wakes all clients, and only one gets it.
    for count in range(1, 201):
        os.write(write, b"x\n")
        wait_until(lambda: sum(client.output().count("x") for client in clients) == count, "the line")
    for client in clients:
        client.terminate()
        client.finish(143)
    os.close(read)
    os.close(write)
