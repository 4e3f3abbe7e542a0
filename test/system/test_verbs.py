"""The verbs transport on real libibverbs and Soft-RoCE, in one boot of test/hosts/guest."""
import json
import re
import shlex
from dataclasses import dataclass

import pytest

from guest import AS_USER, Guest, until

COUNTERS = "/sys/class/infiniband/rxe0/ports/1/hw_counters"

# A host of the guest is a name, since Soft-RoCE does not cross network namespaces. One named plain* has no device.
# The usual `mount` is setuid, and belongs to nobody where the tests run in a user namespace.
AGENT = """#!/bin/sh
case $1 in plain*) hide='busybox mount -t tmpfs none /sys/class/infiniband &&' ;; esac
exec unshare --uts --mount sh -c "echo $1 >/proc/sys/kernel/hostname; $hide $2"
"""

SETTINGS = {"plm_ssh_agent": "/mnt/agent", "transport_base_verbose": 10, "transport_base_fallback_delay": 300,
            "transport_verbs_connect_timeout": 300}


@dataclass
class Outcome:
    output: str
    links: list[str]  # The transport of each.
    packets: int  # Sent by the device meanwhile. A device that is made anew counts from 0.


class VerbsGuest(Guest):
    def __init__(self, folder, stage):
        super().__init__(folder, stage, SETTINGS)
        (folder / "agent").write_text(AGENT)
        (folder / "agent").chmod(0o755)
        self.run(f"echo 0 >{COUNTERS}/lifespan")

    def __call__(self, commands, status=0):
        output = self.run(f"""read -r before <{COUNTERS}/sent_pkts
            trap 'read -r after <{COUNTERS}/sent_pkts; echo $((after - before)) >/mnt/packets' EXIT
            {commands}""", status)
        return Outcome(output, re.findall(r"link by (\w+) to", output), int((self.folder / "packets").read_text()))


@pytest.fixture(scope="module")
def guest(stage, tmp_path_factory):
    if not (stage / "lib/muster/muster_support_verbs.so").exists():
        pytest.skip("Muster was built without verbs")
    with VerbsGuest(tmp_path_factory.mktemp("guest"), stage) as machine:
        yield machine


# What breaks every verbs link, and what undoes that once the job has ended. The removal waits for the job's end.
FAULTS = {
    "queue pair error": ("ip address delete 10.88.0.1/24 dev rdma0", "ip address add 10.88.0.1/24 dev rdma0"),
    "device removal": ("rdma link delete rxe0", f"""rdma link add rxe0 type rxe netdev rdma0
                       chmod a+rw /dev/infiniband/*
                       echo 0 >{COUNTERS}/lifespan""")}


def in_mid_run(fault, job):
    """The job says "ready", and runs until there is a file "over"."""
    cause, repair = FAULTS[fault]
    return f"""rm -f over; : >out
        muster run --oversubscribe {job} >>out 2>&1 & job=$!
        {until("grep -q ready out")}
        {cause} &
        {until("grep -q 'link by tcp' out")}
        touch over; wait $job || status=$?; wait; cat out
        {repair}
        exit $status"""


def test_the_contract_as_a_user_under_the_usual_limit(guest):
    done = guest(f"""cd /muster/lib/muster
        prlimit --memlock={8 << 20} {AS_USER} ./muster-contract ./muster_mca_transport_verbs.so
        rdma statistic show""")
    assert re.search(r"PASSED  \] [1-9]", done.output)
    assert " send_rnr_err 0 " in done.output, "a receiver was overrun"


def test_large_messages_to_a_peer_that_cannot_register_them(guest):
    done = guest(f"/muster/lib/muster/muster-transport-speed --seconds 0 prlimit --memlock={1 << 20} {AS_USER}")
    rows = [json.loads(line) for line in done.output.splitlines() if line.startswith("{")]
    assert (rows[-1]["transport"], rows[-1]["bytes"]) == ("verbs", 1 << 20)


def test_pmix_wires_up_over_verbs_with_each_algorithm(guest, program):
    fence = guest.bring(program("pmix_fence", "pmix"))
    size = 40_000
    assert guest("muster start --dvm standing -H guest,a,b,c").packets > 0
    try:
        for algorithm in ["direct", "rcd", "ring", "bruck"]:
            done = guest(f"muster run --dvm standing --mca grpcomm {algorithm} --mca grpcomm_base_verbose 10 "
                         f"{fence} -b {size}")
            assert "size 4\n" in done.output and f"allgather by {algorithm}" in done.output
            # Each host needs the other three's data, and a packet holds 1 KiB.
            assert done.packets > 4 * 3 * size // 1024
    finally:
        guest("muster stop --dvm standing")


def test_an_mpi_job_on_hosts_with_and_without_rdma(guest, program):
    done = guest(f"muster run -H a,plain {guest.bring(program('mpi_hello', 'mpich'))}")
    assert "size 2\n" in done.output
    assert sorted(done.links[:2]) == ["tcp", "verbs"]


@pytest.mark.parametrize("example", ["fragmented_sum", "resource_plan", "trace_server"])
def test_the_librarys_examples(guest, application, example):
    done = guest(f"muster run -H guest,a --mca runtime_library_answer_timeout 600 {guest.bring(application(example))}")
    assert "correct on 2 ranks\n" in done.output
    # One between the daemons, and at least one between the ranks.
    assert len(done.links) >= 2 and set(done.links) == {"verbs"}


def test_the_library_keeps_its_links_to_ranks_that_compute(guest, application):
    """The timeout is short, so that many probes pass."""
    done = guest(f"""rm -f begun over; : >out
        muster run -n 5 --oversubscribe -x MUSTER_MCA_runtime_host_timeout=1 \\
            {guest.bring(application("library_outages"))} links_in_all_states >>out & job=$!
        {until("grep -q ready out")}
        touch begun; sleep 4; touch over; wait $job; cat out""")
    assert done.output.count("has answered") == 4 and set(done.links) == {"verbs"}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_librarys_links_fall_back(guest, application, fault):
    done = guest(in_mid_run(fault, f"-n 2 {guest.bring(application('library_outages'))} traffic"))
    assert "done 0 of 2\n" in done.output and "done 1 of 2\n" in done.output
    assert (done.links[0], done.links[-1]) == ("verbs", "tcp")


ROUNDS_OF_BARRIERS = """
ask() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
ask init pmi_version=1 pmi_subversion=1
for ((round = 0; ; round++)); do
  [ $PMI_RANK = 0 ] && [ -e over ] && ask put kvsname=k key=last-$round value=yes
  ask barrier_in
  echo "rank $PMI_RANK round $round $reply"
  [ $PMI_RANK$round = 03 ] && echo ready
  ask get kvsname=k key=last-$round
  [[ $reply = *value=yes ]] && break
done
ask finalize
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_the_daemons_links_fall_back(guest, fault):
    output = guest(in_mid_run(fault, f"-H a,b bash -c {shlex.quote(ROUNDS_OF_BARRIERS)}")).output
    first, second = (re.findall(rf"^rank {rank} round (\d+) cmd=barrier_out$", output, re.MULTILINE) for rank in (0, 1))
    assert first == second == [str(number) for number in range(len(first))] and len(first) > 3
    links = re.findall(r"link by (\w+) to", output)
    assert (links[0], links[-1]) == ("verbs", "tcp")


def test_it_declines_with_the_reason(guest):
    small = f"prlimit --memlock=65536 {AS_USER}"
    done = guest(f"""{small} muster info --param transport verbs
        muster info --param transport verbs --mca transport_verbs_device mlx5_0
        muster info --param transport verbs --mca transport_verbs_if_include plain0
        unshare --mount sh -c 'mount --bind /dev/null /usr/lib/*/librdmacm.so.1
                               muster info --param transport verbs'""")
    for reason in ["locked-memory limit is 64 KiB", "no active RDMA port on mlx5_0", "no interface in plain0",
                   "librdmacm.so.1"]:
        assert reason in " ".join(done.output.split())

    guest("""printf '#!/bin/sh\\nexec sh -c "$2"\\n' >/tmp/same-name; chmod a+rx /tmp/same-name""")
    job = f"HOME=/tmp {small} muster run --mca plm_ssh_agent /tmp/same-name -H a"
    assert guest(f"{job} --mca transport_base_verbose 0 echo ran").output == "ran\n"
    assert "locked-memory limit" in guest(f"{job} --mca transport verbs true", status=2).output


def test_an_address_that_nobody_has(guest):
    # The head listens on an address, which is gone by the time that the daemon dials it.
    job = """ip address add 10.87.0.1/24 dev rdma0
        muster run -H a --mca plm_ssh_agent /tmp/mover --mca transport_verbs_if_include 10.87.0.0/24 \\
            --mca transport_verbs_connect_timeout 1 {} || status=$?
        ip address flush dev rdma0 to 10.87.0.0/24; exit $status"""
    guest("""cat >/tmp/mover <<'END'
#!/bin/sh
ip address delete 10.87.0.1/24 dev rdma0; ip address add 10.87.0.2/24 dev rdma0; exec /mnt/agent "$@"
END
        chmod +x /tmp/mover""")
    assert "verbs 10.87.0.1:" in guest(job.format("--mca transport verbs true"), status=125).output
    assert guest(job.format("--mca transport ^pipe true")).links == ["tcp"]


@pytest.mark.parametrize("signal, options", [("KILL", ""), ("STOP", "--mca runtime_host_timeout 8")])
def test_a_lost_peer_ends_the_job(guest, signal, options):
    done = guest(f"muster run -H a {options} --mca transport_verbs_device rxe0 --mca transport_verbs_port 1 "
                 f"sh -c 'kill -{signal} $PPID; exec sleep 1000'", status=125)
    assert "link by verbs" in done.output
    assert re.search(r"host a\b.*lost", done.output)
