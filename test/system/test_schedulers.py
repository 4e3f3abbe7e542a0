"""Muster inside a real Slurm, and on the variables and files that Slurm and PBS provide."""
import json
import os
import re
import shlex
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

import harness
import mpis
import slurm
import testhosts
import training

NO_SSH = {"MUSTER_MCA_plm_ssh_agent": "/bin/false"}


@pytest.fixture(scope="module")
def slurm_cluster():
    """Three nodes of four CPUs and four GPUs."""
    if os.getuid() != 0 or not shutil.which("slurmctld", path=testhosts.SYSTEM_PATH):
        pytest.skip("Slurm needs root, and the packages of contrib/install-deps")
    slurm.start(testhosts.up(3), cpus=4, gpus=4)


@pytest.fixture
def scheduler(slurm_cluster, monkeypatch):
    for name, value in {"SLURM_CONF": str(slurm.CONFIGURATION), **NO_SSH}.items():
        monkeypatch.setenv(name, value)
    yield
    harness.run("scancel", "--user=root")
    testhosts.wait_until(slurm.all_idle, "Slurm's nodes to be idle")


@pytest.fixture
def salloc(scheduler, muster):
    def run_in_allocation(request, *arguments, **options):
        return harness.run("salloc", "--quiet", *request.split(), muster.path, "run", *arguments, **options)
    return run_in_allocation


class Batch:
    """A batch job whose script has `muster` in its PATH."""

    def __init__(self, muster, request, script):
        self.log = Path(f"log{len(list(Path().glob('log*')))}")
        self.log.touch()
        path = harness.script(f"{self.log}.sh".replace("log", "job"),
                              f"PATH={muster.path.parent}:$PATH\n{script}\necho status $?")
        self.id = harness.run("sbatch", "--parsable", f"--output={self.log}", *request.split(), path).stdout.strip()

    def wait_for(self, word, count=1):
        testhosts.wait_until(lambda: self.log.read_text().split().count(word) >= count, f"{word} in {self.log}")

    def finish(self, status=0):
        """Its sorted output."""
        testhosts.wait_until(lambda: re.search(r"^status \d+\n", self.log.read_text(), re.M), f"the end of {self.log}")
        *lines, last = self.log.read_text().splitlines()
        assert last == f"status {status}", "\n".join(lines)
        return sorted(lines)


@pytest.fixture
def sbatch(scheduler, muster):
    return lambda request, script: Batch(muster, request, script)


@pytest.mark.parametrize("allocation, ranks", [
    ("-N3 -n7", {"n1": 4, "n2": 2, "n3": 1}),
    ("-n5 -c2", {"n1": 2, "n2": 2, "n3": 1}),
    ("-N2 -n2 --exclusive", {"n1": 1, "n2": 1}),
    ("-w n1,n3 -n5", {"n1": 4, "n3": 1}),
])
def test_ranks_fill_the_allocation(salloc, allocation, ranks):
    assert Counter(salloc(allocation, "hostname").stdout.split()) == ranks


def test_ranks_see_their_own_slurm_variables_and_one_step(salloc):
    result = salloc("-N2 -n5", "sh", "-c", "echo $MUSTER_RANK $SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS; "
                    "squeue --steps --noheader --format=%j,%N >&2")
    assert sorted(result.stdout.splitlines()) == ["0 0 0 5", "1 1 1 5", "2 2 2 5", "3 3 3 5", "4 4 0 5"]
    assert result.stderr.split() == ["muster,n[1-2]"] * 5


def test_host_filters_the_allocation(salloc):
    assert Counter(salloc("-N3 -n7", "--host", "n2,n3", "-n", 3, "hostname").stdout.split()) == {"n2": 2, "n3": 1}
    assert "n4" in salloc("-N3 -n7", "--host", "n4", "hostname", status=2).stderr


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_mpi_in_an_allocation(salloc, program, library):
    assert salloc("-N3 -n6", program("mpi_hello", library)).stdout == "size 6\n"


@pytest.mark.parametrize("library", mpis.offered(*mpis.MPIS))
def test_mpi_in_a_batch_job(sbatch, program, library):
    job = sbatch("-N3 -n6", f"muster run --mca reachable weighted {program('mpi_hello', library)}")
    assert job.finish() == ["size 6"]


@pytest.mark.parametrize("request_, gpus", [
    ("-N2 --ntasks-per-node=4 --gpus=8", {"n1": "0,1,2,3", "n2": "0,1,2,3"}),
    ("-N2 --ntasks-per-node=4 --gpus-per-task=1", {"n1": "0,1,2,3", "n2": "0,1,2,3"}),
    ("-N2 -n5 --gpus-per-task=1", {"n1": "0,1,2,3", "n2": "0"}),
    ("-N2 --gpus-per-node=2 --cpus-per-gpu=2", {"n1": "0,1", "n2": "0,1"}),
    ("-N2 --gres=gpu:3", {"n1": "0,1,2", "n2": "0,1,2"}),
    ("-N2 --gpus=8 --ntasks-per-gpu=1", {"n1": "0,1,2,3", "n2": "0,1,2,3"}),
    ("-N1 -n2 --gpus-per-task=2", {"n1": "0,1,2,3"}),
])
def test_ranks_have_all_gpus_of_their_node(sbatch, request_, gpus):
    lines = sbatch(request_, "muster run sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES'").finish()
    assert set(lines) == {f"{node} {devices}" for node, devices in gpus.items()}


@pytest.mark.parametrize("request_, start, gpus", [
    ("-N2 --ntasks-per-node=4 --gres=gpu:2", "", ["n1 0", "n1 1", "n2 0", "n2 1"]),
    ("-N2 -n5 --gpus-per-task=1", "", ["n1 0", "n1 1", "n1 2", "n1 3", "n2 0"]),
    ("-N1 -n4 --gres=gpu:4", "CUDA_VISIBLE_DEVICES=2,3", ["n1 2", "n1 3"]),
    ("-N2 --ntasks-per-node=2 --gres=gpu:2", "CUDA_VISIBLE_DEVICES=1", ["n1 1", "n2 0", "n2 1"]),
])
def test_the_job_s_gpus_are_dealt_to_the_ranks(sbatch, request_, start, gpus):
    # These GPUs are not the machine's own, if it has any.
    job = sbatch(request_, f"env -u HWLOC_COMPONENTS HWLOC_SYNTHETIC='core:4 pu:1' {start} "
                 "muster run --gpus-per-rank 1 sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES'")
    assert job.finish() == gpus


@training.each_framework
def test_a_framework_runs_unchanged_in_a_batch_job(sbatch, framework, option):
    job = sbatch("-N2 -n2", f"muster run {option} {shlex.join(map(str, training.command(framework)))}")
    assert training.results(job.finish(), framework) == [f"{framework} 2"]


def test_a_spare_node_of_the_allocation_replaces_a_lost_one(sbatch):
    script = harness.script("rank", """[ $MUSTER_RESTART_COUNT = 1 ] && exec echo $MUSTER_RANK $(hostname)
[ $MUSTER_RANK = 1 ] && kill -9 $PPID; exec sleep 600""")
    lines = sbatch("-N3 -n3", f"muster run -n 2 --max-restarts 1 {script}").finish()
    assert lines[:2] == ["0 n1", "1 n3"] and any("n3 replaces n2" in line for line in lines)


def test_some_nodes_of_a_job_have_their_gpus_too(salloc):
    result = salloc("-N3 -n9 --gpus-per-task=1", "-H", "n3,n2", "printenv", "CUDA_VISIBLE_DEVICES")
    assert harness.sorted_lines(result) == ["0", "0,1,2,3"]


def counting_signals(name):
    """Ranks that print each such signal. They go on until told, and until a copy would have come."""
    return harness.script("rank", f"""exec python3 -uc 'import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIG{name}])
print("up")
while (got := signal.sigtimedwait([signal.SIG{name}], 0.5)) or not os.path.exists("go"):
    if got:
        print("got", os.environ["MUSTER_RANK"])'""")


def signals_got(job, ranks):
    job.wait_for("got", ranks)
    Path("go").touch()
    return [line for line in job.finish() if line.startswith("got")]


@pytest.mark.parametrize("nodes, name", [(1, "USR1"), (2, "USR1"), (2, "TERM"), (2, "ALRM")])
def test_a_signal_from_scancel_reaches_each_rank_once(sbatch, baseline, nodes, name):
    job = sbatch(f"-N{nodes} --ntasks-per-node=2", f"muster run --mca pmi_pmix_relay off {counting_signals(name)}")
    job.wait_for("up", 2 * nodes)
    testhosts.wait_until(lambda: len(tasks_of_step(baseline)) == nodes, "the step")
    harness.run("scancel", f"--signal={name}", job.id)
    assert signals_got(job, 2 * nodes) == [f"got {rank}" for rank in range(2 * nodes)]


def tasks_of_step(baseline):
    """Those that have begun to take signals, and so have a child."""
    all_new = baseline.new_processes()
    helpers = {each.pid: each for each in all_new if each.argv and each.argv[0].endswith("muster-slurm-task")}
    return {each.parent for each in helpers.values() if each.parent in helpers}


def test_a_signal_to_the_tasks_alone_reaches_each_rank_once(sbatch, baseline):
    """That is what proctrack/cgroup sends."""
    job = sbatch("-N2 --ntasks-per-node=2", f"muster run {counting_signals('USR2')}")
    job.wait_for("up", 4)
    for task in tasks_of_step(baseline):
        os.kill(task, signal.SIGUSR2)
    assert signals_got(job, 4) == [f"got {rank}" for rank in range(4)]


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_signal_to_the_client_and_the_tasks_reaches_each_rank_once(sbatch, baseline, nodes):
    job = sbatch(f"-N{nodes}", f"muster run {counting_signals('USR1')} & echo $! >client; wait $!")
    job.wait_for("up", nodes)
    testhosts.wait_until(lambda: len(tasks_of_step(baseline)) == nodes, "the step")
    for process in int(Path("client").read_text()), *tasks_of_step(baseline):
        os.kill(process, signal.SIGUSR1)
    assert signals_got(job, nodes) == [f"got {rank}" for rank in range(nodes)]


def test_a_dvm_outlives_a_sigterm_that_is_meant_for_its_ranks(sbatch):
    job = sbatch("-N2", "muster start; muster run --dvm default sh -c 'echo up; exec sleep 600' 2>&-; "
                        "muster run --dvm default echo saved && muster stop")
    job.wait_for("up", 2)
    harness.run("scancel", "--signal=TERM", job.id)
    assert job.finish() == ["saved", "saved", "up", "up"]


def test_a_rank_that_handles_no_signal_dies_of_it(sbatch):
    job = sbatch("-N2", "muster run sh -c 'echo up; exec sleep 600'")
    job.wait_for("up", 2)
    harness.run("scancel", "--signal=USR1", job.id)
    assert any("sh was killed by" in line for line in job.finish(status=128 + signal.SIGUSR1))


def test_ranks_have_their_own_node_s_variables(sbatch):
    names = ("FROM_PROLOG ONLY_ON_N1 SLURM_NODEID SLURM_TOPOLOGY_ADDR SLURM_GTIDS SLURM_STEP_ID SLURM_STEP_NODELIST "
             "SLURM_STEP_TASKS_PER_NODE SLURM_NTASKS_PER_NODE SLURM_CPUS_PER_TASK SLURM_JOB_NAME").split()
    echo = f"sh -c 'echo {' '.join('$' + name for name in names)}'"
    lines = sbatch("-N2 --ntasks-per-node=2 -c2 --job-name=mine", f"ONLY_ON_N1=x muster run {echo}").finish()
    assert set(lines) == {"n1 x 0 n1 0,1 0 n[1-2] 2(x2) 2 2 mine", "n2 1 n2 2,3 0 n[1-2] 2(x2) 2 2 mine"}


def test_ranks_keep_exported_functions_and_on_the_batch_host_the_script_s_gpus(sbatch):
    script = harness.script("inner", """exec bash -c 'gpus() { echo $SLURM_NODEID $CUDA_VISIBLE_DEVICES; }
export -f gpus; CUDA_VISIBLE_DEVICES=1 muster run -H n2,n1 bash -c gpus'""")
    assert sbatch("-N2 --gres=gpu:2", script).finish() == ["0 0,1", "1 1"]


def test_a_variable_that_is_set_for_one_job_beats_the_prolog(sbatch):
    show = "muster run --dvm default printenv FROM_PROLOG"
    assert sbatch("-N2", f"muster start; {show}; FROM_PROLOG=mine {show}; muster stop").finish() == [
        "mine", "mine", "n1", "n2"]


def test_a_heterogeneous_job_is_one_world(sbatch, program):
    job = sbatch("-N1 -n1 --gpus=2 : -N2 --ntasks-per-node=2",
                 f"muster run {program('mpi_hello', 'openmpi')}; "
                 "muster run sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES'")
    assert job.finish() == ["n1 0,1", "n2", "n2", "n3", "n3", "size 5"]


def test_a_newer_srun_is_told_of_the_external_launcher(salloc):
    """The option is taken out again, since Debian's srun lacks it."""
    newer = harness.script("newer", 'echo "$@" >>calls\n'
                           'for word; do shift; [ "$word" = --external-launcher ] || set -- "$@" "$word"; done\n'
                           'exec srun "$@"')
    result = salloc("-N2", "--mca", "plm_slurm_srun", newer, "--mca", "plm_slurm_args", "--comment=x", "hostname")
    assert harness.sorted_lines(result) == ["n1", "n2"]
    assert {"--external-launcher", "--comment=x"} < set(Path("calls").read_text().splitlines()[-1].split())


def test_a_job_on_one_node_runs_on_without_srun_and_says_what_it_lacks(sbatch):
    job = sbatch("-n1", f"muster run --mca plm_slurm_srun /nowhere sh -c '{harness.until_exists('go')}'")
    job.wait_for("signals")
    Path("go").touch()
    assert "the scheduler's signals will not reach the ranks" in job.finish()[0]


def test_an_unnamed_dvm_belongs_to_its_allocation(sbatch):
    first = sbatch("-w n1 -n1", f"muster start; echo up; {harness.until_exists('go')}; "
                   "muster run --dvm default echo alive && muster stop")
    first.wait_for("up")
    assert "no DVM is running in this allocation" in sbatch("-w n1 -n1", "muster stop").finish(status=2)[-1]
    assert sbatch("-w n1 -n1", "muster start && muster stop").finish() == []
    Path("go").touch()
    assert first.finish() == ["alive", "up"]


def test_a_dvm_grows_and_drains_within_its_allocation(scheduler, muster, program):
    hello = f"{muster.path} run --dvm default {program('mpi_hello', 'mpich')}"
    steps = ["start -H n1,n2", "grow -H n3", "drain -H n2", "grow -H n2"]
    code = "".join(f"{muster.path} {step}; {hello}; " for step in steps) + f"{muster.path} stop"
    sizes = harness.run("salloc", "--quiet", "-N3", "sh", "-ec", code).stdout.split()[1::2]
    assert sizes == ["2", "3", "2", "3"]


def test_a_dvm_ends_with_its_allocation(scheduler, muster, baseline):
    harness.run("salloc", "--quiet", "-N2", muster.path, "start")
    testhosts.wait_until(lambda: not baseline.new_processes(), "the DVM's end")
    muster("ps", status=2)


@pytest.mark.parametrize("fan_out, children", [(1, ["n1"]), (2, ["n1", "n2"])])
def test_daemons_that_srun_has_started_form_a_tree(scheduler, muster, hosts, baseline, program, fan_out, children):
    script = f"{program('mpi_hello', 'mpich')}; echo ready; {harness.until_exists('go')}"
    job = harness.Started(["salloc", "--quiet", "-N3", muster.path, "run", "--mca", "runtime_fan_out", fan_out,
                           "sh", "-c", script])
    assert "size 3" in job.wait_for("ready", count=3)
    [client] = [each.pid for each in baseline.new_processes() if each.parent == job.pid]
    [head] = [each.pid for each in baseline.new_processes() if each.parent == client]
    assert hosts.links(head) == children
    Path("go").touch()
    job.finish()


def test_scancel_leaves_nothing(scheduler, muster, baseline):
    Path("log").touch()
    job = harness.run("sbatch", "--parsable", "-N3", "-n3", "--output=log", "--wrap",
                      f"{muster.path} run sh -c 'setsid sleep 1000 & echo up; sleep 1000'").stdout.strip()
    testhosts.wait_until(lambda: Path("log").read_text().split().count("up") == 3, "the ranks")
    harness.run("scancel", job)
    assert baseline.leftovers(seconds=60) == []


def test_a_refusal_by_srun_is_quoted(salloc):
    result = salloc("-N2", "--mca", "plm_slurm_args", "--no-such-option", "true", status=125)
    assert "unrecognized option" in result.stderr


def test_a_node_without_muster_is_named(salloc, hosts, muster):
    hosts.run("n2", f"mount -t tmpfs none {muster.path.parent}")
    try:
        result = salloc("-N3", "true", status=125)
    finally:
        hosts.run("n2", f"umount {muster.path.parent}")
    assert "n2" in result.stderr and "No such file" in result.stderr


def plan(muster, env, status=0):
    result = muster.run("--dry-run", "--json", "--topology", "core:8 pu:1", "true", env=env, status=status)
    return [rank["host"] for rank in json.loads(result.stdout)["ranks"]] if status == 0 else result.stderr


def slurm_job(nodes, tasks, **more):
    return {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": nodes, "SLURM_TASKS_PER_NODE": tasks, **more}


@pytest.mark.sanitize
def test_slurm_lists_are_expanded(muster):
    assert plan(muster, slurm_job("r[1-2]n[09-10]x,login,a[7,003]", "1(x4),2,0,1")) == [
        "r1n09x", "r1n10x", "r2n09x", "r2n10x", "login", "login", "a003"]


def test_inside_a_step_slots_come_from_the_cpus_of_the_job(muster):
    assert plan(muster, slurm_job("a,b", "1", SLURM_JOB_CPUS_PER_NODE="4,2", SLURM_CPUS_PER_TASK="2")) == list("aab")


@pytest.mark.parametrize("nodes, tasks, message", [
    ("n[1-3", "1(x3)", "SLURM_JOB_NODELIST: expected a closing ]"),
    ("n[3-1]", "1(x3)", "rising range"),
    ("a,,b", "1(x3)", "expected a host name"),
    ("n[0-4000000000]", "1", "more than"),
    ("n[1-9999]m[1-9999]", "1", "more than"),
    ("n[1-3]", "1(x3", "SLURM_TASKS_PER_NODE: expected COUNT or"),
    ("n[1-3]", "1(x2)", "each of the 3 nodes"),
])
def test_bad_slurm_lists_are_refused(muster, nodes, tasks, message):
    assert message in plan(muster, slurm_job(nodes, tasks), status=2)


def test_pbs_node_file_gives_hosts_and_slots(muster):
    Path("nodes").write_bytes(b"\xef\xbb\xbfn2\r\nn1\n\n n2")
    result = muster.run("sh", "-c", "echo $MUSTER_RANK $(hostname)", env={"PBS_NODEFILE": "nodes"})
    assert sorted(result.stdout.splitlines()) == ["0 n2", "1 n2", "2 n1"]


def test_bad_pbs_node_files_are_refused(muster):
    assert "cannot read the PBS_NODEFILE 'nodes'" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)
    Path("nodes").write_text("\n")
    assert "names no host" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)
    Path("nodes").write_text("n1\n-oProxyCommand=x\n")
    assert "nodes:2: expected a host name" in plan(muster, {"PBS_NODEFILE": "nodes"}, status=2)


def test_plm_slurm_keeps_the_contract(scheduler, stage):
    folder = stage / "lib/muster"
    harness.run("salloc", "--quiet", "-N2", folder / "muster-contract", folder / "muster_mca_plm_slurm.so")


def test_libmuster_under_srun(scheduler, application):
    result = harness.run("srun", "--mpi=pmix", "-N2", "--ntasks-per-node=2", application("resource_plan"))
    assert result.stdout == "host n1: 0 1\nhost n2: 2 3\ngreeter correct on 4 ranks\n"
