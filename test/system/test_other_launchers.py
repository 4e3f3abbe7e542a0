"""Each option, parameter and variable of the other launchers is honoured, accepted as needless, or named."""
import fnmatch
import json
import re
import shlex
from pathlib import Path

import pytest

import harness
import mpis
import peers
from harness import sorted_lines


def printed_by(program, *words):
    result = harness.run(peers.installed(program), *words, status=None)
    return result.stdout + result.stderr


def options_of(peer):
    if peer == "openmpi":
        text = printed_by(peers.ORTE, "--allow-run-as-root", "--help", "all")
        return re.findall(r"(?:^ *|\|)--?([a-zA-Z][\w-]*)", text, re.M)
    if peer == "openmpi5":
        # Its table folds long names.
        cells = "".join(row.split("|")[1].strip() for row in printed_by(peers.PRRTE.with_name("prterun"), "--help")
                        .replace('" | "', '" "').splitlines() if row.startswith("|"))
        return re.findall(r'"--?([a-zA-Z][a-zA-Z0-9-]*)', cells)
    return re.findall(r"(?:^ +|/)-([a-z][a-z-]*)", printed_by(peers.HYDRAS[peer], "--help"), re.M)


@pytest.mark.parametrize("peer", mpis.offered("openmpi", "openmpi5", *peers.HYDRAS))
def test_no_option_of_a_peer_is_unknown(muster, peer):
    options = set(options_of(peer))
    assert len(options) > 25
    assert {name for name in options if "unknown option" in muster.run(f"--{name}", status=None).stderr} == set()


OF_ORTE = "orte plm ras rmaps odls oob rml routed grpcomm ess errmgr state iof filem regx rtc schizo hwloc mca"


def settings_of(peer):
    if peer == "openmpi":
        text = printed_by(Path("/usr/bin/ompi_info"), "-a", "--parsable")
        rows = re.findall(r"^mca:(\w+):\w+:param:(\w+):value", text, re.M)
        return {name for framework, name in rows if framework in OF_ORTE.split()}
    if peer == "openmpi5":
        text = printed_by(peers.PRRTE.with_name("prte_info"), "--param", "all")
        return {name for name in re.findall(r'MCA [\w ]+:\s+"(\w+)"', text) if not name.startswith("pmix")}
    # Hydra has no listing of its variables but its own text.
    names = rb"(?<=\0)(?:HYDRA_|MPIEXEC_|I_MPI_(?:HYDRA_|JOB_|MPIEXEC_|PIN|PERHOST|PORT_RANGE))[A-Z_]*(?=\0)"
    return {name.decode() for name in re.findall(names, peers.installed(peers.HYDRAS[peer]).read_bytes())
            if b"__" not in name}


@pytest.mark.parametrize("peer", mpis.offered("openmpi", "openmpi5", *peers.HYDRAS))
def test_no_setting_of_a_peer_is_forgotten(muster, peer):
    """The pages come from the tables that Muster goes by."""
    rows = muster("describe", "launchers").stdout.partition("## Parameters")[2].splitlines()
    patterns = [name for row in rows if row.startswith("| `") for name in re.findall(r"`(.*?)`", row.split("|")[1])]
    reference = muster("describe", "parameters").stdout
    patterns += re.findall(r"^\| `(\w+)`", reference, re.M) + ["MPIEXEC_TIMEOUT"]
    patterns += [name for names in re.findall(r"Also: ([\w, ]+)", reference) for name in names.split(", ")]
    names = settings_of(peer)
    assert len(names) > 20
    assert {name for name in names if not any(fnmatch.fnmatchcase(name, one.strip()) for one in patterns)} == set()


def placed(muster, line, env=None):
    """As "HOST:PUS" for each rank."""
    result = muster.run("--dry-run", "--json", "--topology", "pack:2 core:4 pu:1", *shlex.split(line), env=env)
    assert result.stderr == ""
    return " ".join(f"{rank['host']}:{rank['pus'] or ''}" for rank in json.loads(result.stdout)["ranks"])


@pytest.mark.sanitize
@pytest.mark.parametrize("line, variables, expected", [
    ("-H a:2 --cpu-list 5,1 --bind-to cpulist:ordered true", "", "a:5 a:1"),
    ("--mca rmaps seq -f lines true", "", "b: a: b:"),
    ("-H a:9 -npernode 2 --map-by ppr:2:node true", "", "a: a:"),
    ("-hosts a,b -perhost 2 -n 4 true", "", "a: a: b: b:"),
    ("-H a:3 -bind-to user:0,4+6 true", "", "a:0 a:4,6 a:0-7"),
    ("-H a:3 -bind-to core:2 true", "", "a:0-1 a:2-3 a:4-5"),
    ("-H a:2 --ppr 1:socket --debug-daemons --novm -demux poll -r ssh --mca plm rsh true", "", "a:0-3 a:4-7"),
    ("-H a:4 --map-by socket --rank-by socket true", "", "a:0-3 a:4-7 a:0-3 a:4-7"),
    ("-f bound true", "", "a:3 a:1 b:"),
    ("-H a:2 -n 1 true : -n 1 true :", "", "a: a:"),
    ("--mca orte_rankfile ranks true", "", "b:2"),
    ("-H a:2,b:2 --mca rmaps_base_bynode 1 true", "", "a: b: a: b:"),
    ("-H a:2,b:2 --map-by slot --mca rmaps_base_bynode 1 true", "", "a: a: b: b:"),
    ("-H a:2,b:2 true", "OMPI_MCA_rmaps_base_n_pernode=1", "a: b:"),
    ("-n 3 true", "HYDRA_HOST_FILE=lines", "b: b: a:"),
    ("-H c true", "HYDRA_HOST_FILE=lines", "c:"),
    ("-n 2 true", "I_MPI_HYDRA_HOST_FILE=lines I_MPI_PERHOST=1", "b: a:"),
    ("-H a:3 true", "HYDRA_BINDING=socket", "a:0-3 a:4-7 a:0-3"),
    ("-H a:8 -N 2 --mca rmaps_base_cpus_per_proc 2 true", "", "a:0-1 a:2-3"),
    ("-H a:4,b:4 --map-by socket --mca rmaps_base_n_pernode 1 true", "", "a:0-3 b:0-3"),
    ("-H a:4,b:4 -n 2 --map-by socket true", "I_MPI_PERHOST=1", "a:0-3 b:0-3"),
    ("-H a:2,b:2 -n 2 --mca rmaps_base_mapping_policy ppr:2:node true", "I_MPI_PERHOST=1", "a: a:"),
    ("-H a:4,b:4 true", "OMPI_MCA_rmaps_base_mapping_policy=socket OMPI_MCA_rmaps_base_n_pernode=1", "a:0-3 b:0-3"),
    ("-H a:4,b:4 --map-by node true", "OMPI_MCA_rmaps_base_n_pernode=1", "a: b:"),
    ("-H a:2 true", "OMPI_MCA_rmaps_base_cpus_per_proc=2 OMPI_MCA_hwloc_base_cpu_list=4-7", "a:4-5 a:6-7"),
    ("-H a:1 --cpus-per-rank 2 true", "OMPI_MCA_hwloc_base_bind_to_socket=1", "a:0-3"),
    ("-H a:2 -n 1 true : -n 1 --cpus-per-rank 2 true", "HYDRA_BINDING=core", "a: a:0-1"),
    ("-H a:2 true", "OMPI_MCA_rmaps=seq", "a: a:"),
    ("-H a -n 2 -ppn 2 --mca runtime_dialect hydra true", "HYDRA_MAPPING=socket HYDRA_BINDING=core", "a:0 a:4"),
    ("--rankfile ranks true", "I_MPI_PIN=0", "b:2"),
    ("-H a:1 --mca rmaps_base_binding_policy core true", "I_MPI_PIN=0", "a:0"),
    ("-H a:2 --cpus-per-rank 2 true", "HYDRA_BINDING=core", "a:0-1 a:2-3"),
    ("-f lines true", "OMPI_MCA_rmaps=seq", "b: a: b:"),
    ("-f pe_hostfile true", "", "a: a: b:"),
    ("-H a:2 true", "HYDRA_FULL_ERROR=1 HYDRA_BOOTSTRAP=slurm HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher", "a: a:"),
])
def test_placement_as_other_launchers_are_told_it(muster, line, variables, expected):
    Path("lines").write_text("b\na\nb\n")
    Path("bound").write_text("a:2 binding=user:3,1\nb:1\n")
    Path("ranks").write_text("rank 0=b slot=2\n")
    Path("pe_hostfile").write_text("a 2 all.q@a UNDEFINED\nb 1 all.q@b <NULL>\n")
    assert placed(muster, line, dict(word.split("=") for word in variables.split())) == expected


@pytest.mark.parametrize("line, message", [
    ("run --rank-by socket true", "ranks by package only what is mapped by it"),
    ("run --map-by ppr:1:socket --rank-by socket true", "ranks by package only what is mapped by it"),
    ("run --rank-by node:fill true", "only after an object"),
    ("run -f bound --cpus-per-rank 2 true", "binding= does not go with PE"),
    ("run --mca ras_base_default_hostfile bound true", "bound:1: binding= holds only"),
    ("start -f bound", "bound:1: binding= holds only"),
])
def test_a_placement_that_would_not_be_followed_is_refused(muster, line, message):
    Path("bound").write_text("localhost:1 binding=user:0\n")
    assert message in muster(*line.split(), status=2).stderr


def test_a_parameter_gives_a_job_on_a_dvm_its_hosts_and_size(dvm):
    Path("ranks").write_text("rank 0=n2 slot=0\nrank 1=n1 slot=0\n")
    assert dvm("run", "--mca", "orte_default_dash_host", "n2", "hostname").stdout == "n2\n"
    assert dvm("batch", "-", input="--mca orte_default_dash_host n2 hostname").stdout == "n2\n"
    assert sorted_lines(dvm("batch", "-", input="--mca orte_rankfile ranks hostname")) == ["n1", "n2"]
    assert dvm("batch", "-", input="hostname", env={"I_MPI_PERHOST": 2}).stdout == "n1\n"


def test_a_batch_line_s_parameters_beat_the_batch_s(muster, hosts, dvm):
    on_n2 = "--mca", "orte_default_dash_host", "n2"
    assert "uses that DVM's hosts" in dvm("batch", *on_n2, "-", input="hostname", status=2).stderr
    line = f"{' '.join(on_n2)} --mca mca_base_env_list A=line sh -c 'echo $(hostname) $A'"
    assert muster("batch", "--mca", "orte_default_dash_host", hosts(2), "-", input=line,
                  env={"OMPI_MCA_mca_base_env_list": "A=login"}).stdout == "n2 line\n"


def test_a_variable_for_all_programs_beats_muster_s_own(muster):
    assert muster.run("-n", 1, "-genv", "PWD", "/x", "printenv", "PWD").stdout == "/x\n"


def test_start_names_a_parameter_that_is_for_jobs(muster):
    result = muster("start", "--dvm", "named", "--mca", "mca_base_env_list", "A=1")
    muster("stop", "--dvm", "named")
    assert "mca_base_env_list has no effect on the daemons" in result.stderr


def test_a_config_file_s_lines_may_end_with_colons(muster):
    Path("config").write_text("-n 1 echo a :\n-n 1 echo b :\n")
    assert sorted_lines(muster.run("-configfile", "config")) == ["a", "b"]


@pytest.mark.parametrize("options, variables", [
    (["--mca", "orte_tmpdir_base", "/tmp"], {}), ([], {"I_MPI_PIN_DOMAIN": "omp"}), ([], {"I_MPI_PERHOST": "allcores"}),
    ([], {"HYDRA_LAUNCHER": "pdsh"})])
def test_a_setting_that_is_not_followed_is_named(muster, options, variables):
    name = options[1] if options else next(iter(variables))
    assert name in harness.only_message(muster.run(*options, "-n", 1, "true", env=variables))


def test_a_list_of_variables_reaches_the_ranks(muster):
    result = muster.run("--env-none", "--mca", "mca_base_env_list", "A=1 2;B;C=3", "-x", "C=4", "-n", 1,
                        "--mca", "mca_base_component_show_load_errors", 0, "printenv", "A", "B", "C",
                        "OMPI_MCA_mca_base_component_show_load_errors", env={"B": "b"})
    assert (result.stdout, result.stderr) == ("1 2\nb\n4\n0\n", "")


@pytest.mark.parametrize("options, variables", [
    (["-bootstrap-exec-args", "-o Mark=1", "-launcher", "rsh"], {}), ([], {"HYDRA_LAUNCHER_EXTRA_ARGS": "-o Mark=1"}),
    ([], {"I_MPI_HYDRA_BOOTSTRAP": "ssh", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": "-o Mark=1"})])
def test_the_agent_gets_hydra_s_further_options(muster, hosts, options, variables):
    muster.run(*harness.agent('echo "$1 $2" >seen'), *options, "-H", hosts(1), "true", env=variables)
    assert Path("seen").read_text() == "-o Mark=1\n"


BOTH_STREAMS = "sh", "-c", "echo out $MUSTER_RANK; echo error >&2"


def test_patterns_name_files_and_start_lines(muster, hosts):
    result = muster.run("-H", hosts(2), "-outfile-pattern", "logs/%h.%r.100%%", "-prepend-pattern", "<%r %p %g>",
                        *BOTH_STREAMS)
    assert (result.stdout, sorted(result.stderr.splitlines())) == ("", ["<0 0 0>error", "<1 1 0>error"])
    assert {path.name: path.read_text() for path in Path("logs").iterdir()} == {"n1.0.100%": "<0 0 0>out 0\n",
                                                                                "n2.1.100%": "<1 1 0>out 1\n"}
    muster.run("-n", 2, "-errfile-pattern", "errors", *BOTH_STREAMS)
    assert Path("errors").read_text() == "error\n" * 2
    assert "'%t' stands for nothing" in muster.run("-outfile-pattern", "%t", "true", status=2).stderr


def test_lines_keep_their_labels_in_a_pattern_s_file(muster):
    muster.run("-n", 2, "-l", "-outfile-pattern", "all", "printf", "a\\nb\\n")
    assert sorted(Path("all").read_text().splitlines()) == ["[0] a", "[0] b", "[1] a", "[1] b"]


def test_open_mpi_5_s_output_to_files(muster):
    assert muster.run("-n", 1, "--output", "file=50%:nocopy", *BOTH_STREAMS).stdout == ""
    assert (Path("50%.1.0.out").read_text(), Path("50%.1.0.err").read_text()) == ("out 0\n", "error\n")


def test_raw_output_shows_an_unfinished_line(muster):
    job = muster.start("run", "--output", ":raw", "-n", 2, "sh", "-c", f"printf x; {harness.until_exists('go')}")
    job.wait_for("x", count=2)
    Path("go").touch()
    job.finish()


@pytest.mark.parametrize("options", ["--mca orte_abort_on_non_zero_status 0 --runtime-options timeout=600",
                                     "--mca runtime_dialect hydra",
                                     "--runtime-options error-nonzero-status=false"])
def test_ranks_outlive_another_s_status_but_not_its_crash(muster, options):
    waiter = ":", "-n", 1, "sh", "-c", f"{harness.until_exists('go')}; echo on"
    job = muster.start("run", *options.split(), "-n", 1, "sh", "-c", "exit 3", *waiter)
    job.wait_for("status 3", stream="stderr")
    Path("go").touch()
    assert job.finish(status=3).stdout == "on\n"
    muster.run(*options.split(), "-n", 1, "sh", "-c", "kill -9 $$", ":", "-n", 1, "sleep", 600, status=137)
