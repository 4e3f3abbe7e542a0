"""Workers that come into a DVM by `muster join`."""
import functools
from pathlib import Path

import pytest

from standing import Dvm, directory, start_worker, write_key
from testhosts import wait_until


@pytest.fixture
def join(muster, hosts):
    hosts(3)
    return functools.partial(start_worker, muster, hosts)


@pytest.mark.sanitize
def test_workers_join_by_address_early_or_late(muster, join, program):
    dvm = Dvm(muster, "test")
    write_key("key")
    early = join("n1", "--head", "head", "--slots", 2)
    dvm("start", "--key-file", "key", "--workers", 1)
    assert dvm("run", "hostname").stdout == "n1\nn1\n"

    late = join("n2", "--head", "head-v6:7477", "--slots", 1)
    wait_until(lambda: dvm.hosts().get("n2", {}).get("state") == "up", "the late worker")
    assert dvm("run", program("mpi_hello", "mpich")).stdout == "size 3\n"
    dvm("stop")
    early.finish()
    late.finish()


@pytest.mark.parametrize("group", [["239.77.0.1"], ["[ff12::77]:7000", "--interface", "eth0"]])
def test_two_dvms_on_one_group_do_not_mix(muster, join, group):
    dvms = [Dvm(muster, write_key(name)) for name in "ab"]
    keys = {"n1": "a", "n2": "b", "n3": "a"}
    workers = [join(host, "--multicast", *group, "--slots", 1, key=key) for host, key in keys.items()]
    for dvm, count in zip(dvms, (2, 1)):
        dvm("start", "--key-file", dvm.name, "--multicast", group[0], "--workers", count)
    assert [sorted(dvm("run", "hostname").stdout.split()) for dvm in dvms] == [["n1", "n3"], ["n2"]]
    for dvm in dvms:
        dvm("stop")
    for worker in workers:
        worker.finish()


def test_a_wrong_key_is_refused_and_logged(muster, hosts, join):
    muster("start", "--key-file", "key", "--port", 7001)
    assert Path("key").stat().st_mode & 0o777 == 0o600 and len(bytes.fromhex(Path("key").read_text())) == 32
    assert "another key" in join("n1", "--head", "head:7001", key=write_key("other")).finish(125).stderr
    log = directory() / "default.log"
    wait_until(lambda: f"refused a worker at {hosts.ipv4('n1')}" in log.read_text(), "the log's writer")
    assert "n1" not in muster("hosts").stdout
    muster("stop")


def test_in_the_foreground_the_log_goes_to_standard_error(muster, join):
    server = muster.start("start", "--foreground", "--key-file", write_key("key"))
    join("n1", "--head", "head", key=write_key("other")).finish(125)
    muster("stop")
    assert server.finish().stderr.count("refused a worker") == 1


def test_each_side_gives_up_at_its_time_limit(muster, join):
    assert "not ready" in muster("start", "--key-file", "key", "--workers", 1, "--timeout", "0.1", status=124).stderr
    assert "no head has answered" in join("n1", "--multicast", "239.77.0.1", "--timeout", "0.1").finish(124).stderr


@pytest.mark.parametrize("key, options, cause", [
    ({"mode": 0o644}, ["--head", "head"], "chmod 600"),
    ({"text": "abcd"}, ["--head", "head"], "64 hexadecimal digits"),
    ({}, [], "either --head or --multicast"),
    ({}, ["--multicast", "10.77.0.1"], "not a multicast group"),
    ({}, ["--multicast", "239.77.0.1", "--interface", "eth9"], "no interface 'eth9'"),
])
def test_bad_ways_to_join(muster, key, options, cause):
    assert cause in muster("join", "--key-file", write_key("key", **key), *options, status=2).stderr


def test_a_batch_waits_for_the_first_worker_but_a_dry_run_does_not(muster, join):
    dvm = Dvm(muster, "late")
    dvm("start", "--key-file", "key")
    assert "no host has joined" in dvm("run", "--dry-run", "true", status=2).stderr
    Path("jobs").write_text("hostname\n")
    batch = dvm.start("batch", "jobs")
    wait_until(dvm.jobs, "the batch's job to be queued")
    worker = join("n1", "--head", "head")
    assert batch.finish().stdout == "n1\n"
    dvm("stop")
    worker.finish()


def test_the_time_limit_covers_a_name_server_that_is_dead(hosts, join):
    hosts.cut_off("n2")
    Path("resolv.conf").write_text(f"nameserver {hosts.ipv4('n2')}\noptions timeout:30 attempts:5\n")
    Path("nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    for name in "resolv.conf", "nsswitch.conf":
        hosts.change("n1", f"mount --bind {Path(name).absolute()} /etc/{name}")
    write_key("key")
    worker = join("n1", "--head", "elsewhere", "--timeout", 1)
    assert "cannot look up 'elsewhere' within 1 s" in worker.finish(124).stderr


def test_a_worker_takes_the_parameters_of_the_dvm(muster, hosts, join):
    dvm = Dvm(muster, "test")
    dvm("start", "--key-file", "key", "--mca", "runtime_host_timeout", 2, "--mca", "transport_tcp_port_range", "7600")
    worker = join("n1", "--head", "head", "--slots", 1)
    dvm("run", "-n", 1, "sleep", 3)  # Longer than the DVM bears silence.
    assert ":7600 " in hosts.run("n1", "ss -tlnH").stdout
    dvm("stop")
    worker.finish()


def test_workers_form_a_tree_and_outlive_their_parent(muster, hosts, join, baseline, program):
    dvm = Dvm(muster, "test")
    dvm("start", "--key-file", "key", "--mca", "runtime_fan_out", 2)
    workers = []
    for host in hosts.names(5):
        workers.append(join(host, "--head", "head", "--slots", 1))
        wait_until(lambda: dvm.hosts().get(host, {}).get("state") == "up", f"{host} to join")
    assert hosts.links(dvm.head(baseline)) == ["n1", "n2"]
    assert dvm("run", program("mpi_hello", "mpich")).stdout == "size 5\n"

    workers[0].terminate()
    workers.pop(0).finish(143)
    workers.append(join("n1", "--head", "head", "--slots", 1))
    assert dvm("run", "-H", "n3,n4", program("mpi_hello", "mpich")).stdout == "size 2\n"
    wait_until(lambda: dvm.hosts()["n1"]["state"] == "up", "n1 to join again")
    assert dvm("run", "-H", "n1", "hostname").stdout == "n1\n"
    dvm("stop")
    for worker in workers:
        worker.finish()
