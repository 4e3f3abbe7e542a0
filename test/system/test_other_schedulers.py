"""Muster inside a real Grid Engine, and with stand-ins for the agents of LSF and PBS."""
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

import gridengine
import testhosts
from harness import only_message, run, script, until_exists


def without_ssh():
    """A PATH whose ssh fails, and which has the test's own agents. Setting plm_ssh_agent would choose ssh."""
    script("ssh", "echo ssh was used >&2; exit 255")
    return f"{Path.cwd()}:{testhosts.SYSTEM_PATH}"


# ---- The real Grid Engine

@pytest.fixture(scope="module")
def grid():
    """Three nodes of two slots."""
    if os.getuid() != 0 or not gridengine.PROGRAMS.exists():
        pytest.skip("Grid Engine needs root, and the packages that contrib/install-deps unpacks")
    gridengine.start(testhosts.up(3), slots=2)


class Job:
    """A batch job whose output goes to the file "log"."""

    def __init__(self, request, body):
        Path("log").touch()
        variables = "".join(f"export {name}='{value}'\n" for name, value in os.environ.items()
                            if name.startswith("UCX_") or name.endswith("SAN_OPTIONS"))
        path = script("job", f"{variables}export PATH={without_ssh()} TMPDIR={testhosts.tmpdir('$(hostname)')}\n"
                             f"{body}\necho result: $?")
        self.id = gridengine.client("qsub", "-terse", "-j", "y", "-o", Path("log").absolute(), *request.split(),
                                    path).strip()

    def wait_for(self, text, count=1):
        try:
            testhosts.wait_until(lambda: Path("log").read_text().count(text) >= count, repr(text), 30)
        finally:
            print(Path("log").read_text())
        return Path("log").read_text()

    def finish(self):
        return self.wait_for("result: ")


@pytest.fixture
def qsub(grid):
    yield Job
    gridengine.client("qdel", "-u", "root", check=False)


def test_mpi_jobs_run_one_after_another_as_tasks_of_a_grid_engine_job(qsub, muster, program):
    job = qsub("-pe tight 3", f"{muster.path} run {program('mpi_hello', 'openmpi')} &&\n"
                              f"{muster.path} run {program('mpi_hello', 'mpich')}")
    assert job.finish() == "size 3\nsize 3\nresult: 0\n"

    def accounted():
        return Counter(re.findall(r"^hostname +(\w+)", gridengine.client("qacct", "-j", job.id, check=False), re.M))
    testhosts.wait_until(lambda: sorted(accounted().values()) == [1, 2, 2], "records of the script and four tasks", 30)


def test_the_warning_of_qsub_notify_reaches_each_rank_once_and_harms_no_daemon(qsub, muster):
    rank = script("rank", f"trap 'echo warned $MUSTER_RANK' USR2\necho up $(hostname)\n{until_exists('go')} 2>&-")
    job = qsub("-notify -pe tight 6", f"trap : USR2\n{muster.path} run {rank}")
    assert Counter(re.findall(r"up (\w+)", job.wait_for("up", count=6))) == {"n1": 2, "n2": 2, "n3": 2}
    gridengine.client("qdel", job.id)
    job.wait_for("warned", count=6)
    Path("go").touch()
    assert sorted(re.findall(r"warned (\d)", job.wait_for("result: 0"))) == list("012345")


def test_qdel_leaves_nothing(qsub, muster, baseline):
    job = qsub("-pe tight 3", f"{muster.path} run sh -c 'setsid sleep 1000 & echo up; sleep 1000'")
    job.wait_for("up", count=3)
    gridengine.client("qdel", job.id)
    assert baseline.leftovers() == []


def test_a_parallel_environment_that_allows_no_tasks_gets_the_remedy(qsub, muster):
    output = qsub("-pe loose 2", f"{muster.path} run true").finish()
    assert "control_slaves TRUE" in output and "--mca plm ssh" in output and output.endswith("result: 125\n")


def test_a_serial_grid_engine_job_has_no_allocation(qsub, muster):
    assert qsub("", f"{muster.path} run -n 3 echo ran").finish() == "ran\n" * 3 + "result: 0\n"


# ---- Stand-ins

# Each takes only the real one's command line. blaunch gives its words to a shell, and the others do not.
EXECUTE = f'host=$1; shift; exec {testhosts.AGENT} -n "$host" exec "$(python3 -c "$quote" "$@")"'
QUOTE = "quote='import shlex, sys; print(shlex.join(sys.argv[1:]))'"
AGENTS = {
    "gridengine": ("qrsh", f'[ "$1 $2 $3" = "-inherit -nostdin -noshell" ] || exit 1; shift 3\n{QUOTE}\n{EXECUTE}'),
    "lsf": ("blaunch", f'[ "$1" = -n ] || exit 1; exec {testhosts.AGENT} "$@"'),
    "pbs": ("pbs_tmrsh", f'exec >/dev/null 2>&1; grep -qx "$1" "$PBS_NODEFILE" || exit 255\n{QUOTE}\n{EXECUTE}'),
}


@pytest.fixture
def job_of(hosts):
    """The variables of a job with two slots on n1 and one on n2. Its agent notes its words in the file "used"."""
    def variables(scheduler):
        hosts(2)
        name, body = AGENTS[scheduler]
        script(name, f'echo "$@" >>used\n{body}')
        nodes = Path("nodes").absolute()
        nodes.write_text("n1 2 q@n1\nn2 1 q@n2\n" if scheduler == "gridengine" else "n1\nn1\nn2\n")
        return {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", **{
            "gridengine": {"JOB_ID": 7, "PE_HOSTFILE": nodes},
            "lsf": {"LSB_JOBID": 7, "LSB_MCPU_HOSTS": "n1 2 n2 1"},
            "pbs": {"PBS_JOBID": "7.server", "PBS_ENVIRONMENT": "PBS_BATCH", "PBS_NODEFILE": nodes}}[scheduler]}
    return variables


def assert_ssh_is_used_without_a_word(muster, env, *options):
    done = muster.run(*options, "hostname", env=env)
    assert (sorted(done.stdout.split()), done.stderr) == (["n1", "n1", "n2"], "")
    assert not Path("used").exists()


@pytest.mark.sanitize
@pytest.mark.parametrize("scheduler", ["lsf", "pbs"])
def test_the_schedulers_agent_carries_an_mpi_job(muster, job_of, program, scheduler):
    done = muster.run(program("mpi_hello", "mpich"), env={**job_of(scheduler), "PATH": without_ssh()})
    assert (done.stdout, done.stderr) == ("size 3\n", "")


@pytest.mark.parametrize("scheduler", AGENTS)
def test_plm_keeps_the_contract(stage, job_of, scheduler):
    folder = stage / "lib/muster"
    run(folder / "muster-contract", folder / f"muster_mca_plm_{scheduler}.so", env=job_of(scheduler))


@pytest.mark.parametrize("scheduler, folder, variables", [
    ("gridengine", "ge/bin/lx", {"SGE_ROOT": "ge", "ARC": "lx"}),
    ("lsf", "lsf", {"LSF_BINDIR": "lsf"}),
    ("pbs", "pbs/bin", {"PBS_EXEC": "pbs"})])
def test_an_agent_outside_the_path_is_found_and_its_refusal_quoted(muster, job_of, scheduler, folder, variables):
    env, name = job_of(scheduler), AGENTS[scheduler][0]
    Path(folder).mkdir(parents=True)
    script(f"{folder}/{name}", "echo no such job >&2; exit 1")
    done = muster.run("-H", "n2", "true", env={**env, **variables}, status=125)
    assert f"host n2: {name} failed: no such job" in only_message(done) and "--mca plm ssh" in done.stderr


def test_pbs_tmrsh_gets_the_whole_node_file_when_the_script_uses_a_part(muster, job_of):
    env = job_of("pbs")
    script("pbs_tmrsh", 'echo "$1 in $PBS_NODEFILE"; exit 255')
    Path("aux").mkdir()
    Path("nodes").rename("aux/7.server")
    Path("nodes").write_text("n2\n")
    assert f"n2 in {Path.cwd()}/aux/7.server" in muster.run("true", env={**env, "PBS_HOME": Path.cwd()},
                                                            status=125).stderr


def test_a_job_without_the_agent_uses_ssh(muster, job_of):
    env = job_of("pbs")
    Path("pbs_tmrsh").unlink()
    assert_ssh_is_used_without_a_word(muster, env)


@pytest.mark.parametrize("scheduler, options, variables", [
    ("pbs", "--mca plm ssh", {}),
    ("pbs", "--mca plm_ssh_agent ssh", {}),
    ("pbs", "--mca ras ^pbs -H n1:2,n2:1", {}),
    ("pbs", "--mca transport pipe", {}),
    ("lsf", "--mca plm_rsh_args -x", {}),
    ("lsf", "", {"MUSTER_MCA_plm_ssh_agent": "ssh"}),
    ("gridengine", "", {"OMPI_MCA_plm_rsh_agent": "ssh"}),
    ("gridengine", "--mca plm_rsh_disable_qrsh 1", {}),
    ("gridengine", "", {"OMPI_MCA_plm_rsh_disable_qrsh": "true"})])
def test_who_asks_for_ssh_gets_it(muster, job_of, scheduler, options, variables):
    assert_ssh_is_used_without_a_word(muster, {**job_of(scheduler), **variables}, *options.split())


def test_an_agent_in_a_file_is_used_unless_the_schedulers_is_named(muster, job_of):
    env = job_of("lsf")
    (testhosts.HOME / ".muster").mkdir(exist_ok=True)
    (testhosts.HOME / ".muster/mca-params.conf").write_text("plm_rsh_agent = ssh\n")
    assert_ssh_is_used_without_a_word(muster, env)
    muster.run("--mca", "plm", "lsf", "true", env=env)
    assert Path("used").exists()


def test_disable_qrsh_can_be_false(muster, job_of):
    assert muster.run("--mca", "plm_rsh_disable_qrsh", 0, "true", env=job_of("gridengine")).stderr == ""
    assert Path("used").exists()


def test_every_parameter_of_ssh_asks_for_ssh(muster, job_of):
    env = job_of("lsf")
    listing = muster("info", "--param", "plm", "ssh", "--level", 9, "--parsable").stdout
    names = set(re.findall(r":(?:param|synonym:name):(\w+_(?:ssh|rsh)_\w+)", listing))
    names -= {"plm_ssh_priority", "plm_ssh_persist"}  # These two only tune ssh where it is used anyway.
    assert {"plm_ssh_retry_period", "orte_rsh_agent"} <= names
    for name in names:
        assert "which asks for plm/ssh" in muster("info", "--mca", name, 1, env=env).stdout, name


# ---- Allocations

def plan(muster, env, status=0):
    result = muster.run("--dry-run", "--json", "--topology", "core:8 pu:1", "true", env=env, status=status)
    return [rank["host"] for rank in json.loads(result.stdout)["ranks"]] if status == 0 else result.stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("start, ending, end", [("", "\n", "\n"), ("\ufeff", "\r\n", "")], ids=["unix", "windows"])
@pytest.mark.parametrize("variable, lines", [
    ("PE_HOSTFILE", ["b.example 2 all.q@b.example UNDEFINED", "", "a\t1  all.q@a 0,0", "b.example 1 x.q@b <NULL>"]),
    ("LSB_DJOB_HOSTFILE", ["b.example", "b.example", "", "a", "b.example"])])
def test_a_host_that_stands_several_times_adds_up(muster, variable, lines, start, ending, end):
    Path("nodes").write_bytes((start + ending.join(lines) + end).encode())
    assert plan(muster, {variable: "nodes"}) == ["b.example"] * 3 + ["a"]


def test_lsfs_list_of_hosts_comes_before_its_file(muster):
    assert plan(muster, {"LSB_MCPU_HOSTS": "b 1 a 2  b 1 ", "LSB_DJOB_HOSTFILE": "missing"}) == list("bbaa")


@pytest.mark.sanitize
@pytest.mark.parametrize("variable, text, message", [
    ("PE_HOSTFILE", "a 1\nb\n", "nodes:2: expected a host and its slots, but found 'b'"),
    ("PE_HOSTFILE", "a all.q@a\n", "nodes:1: expected a number from 1 to"),
    ("PE_HOSTFILE", "a 1\n\na 99999999999\n", "nodes:3: expected a number from 1 to"),
    ("PE_HOSTFILE", "-V 1\n", "nodes:1: expected a host name"),
    ("PE_HOSTFILE", "\n", "nodes: PE_HOSTFILE names no host"),
    ("PE_HOSTFILE", None, "cannot read the PE_HOSTFILE 'nodes'"),
    ("LSB_DJOB_HOSTFILE", "a\nb 2\n", "nodes:2: expected a host name"),
    ("LSB_MCPU_HOSTS", "a 2 b", "LSB_MCPU_HOSTS: expected pairs of a host and its slots"),
    ("LSB_MCPU_HOSTS", "a -1", "LSB_MCPU_HOSTS: expected a number from 1 to")])
def test_a_bad_allocation_is_refused(muster, variable, text, message):
    if text:
        Path("nodes").write_text(text)
    said = plan(muster, {variable: "nodes" if variable.endswith("FILE") else text}, status=2)
    assert message in said and "--mca ras ^" in said
