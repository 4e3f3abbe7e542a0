"""mpiexec.muster takes the command lines that people and tools write for other launchers."""
import shlex
import shutil
from pathlib import Path

import pytest

import harness
from harness import sorted_lines

WHERE = ["sh", "-c", "echo $MUSTER_RANK $(hostname) $A"]


@pytest.fixture
def mpiexec(stage, hosts):
    hosts(2)

    def launch(options, *program, **others):
        return harness.run(stage / "bin/mpiexec.muster", *shlex.split(options), *program, **others)
    return launch


@pytest.mark.parametrize("options, expected", [
    ("--allow-run-as-root -np 3 -machinefile hosts", "0 n1,1 n1,2 n2"),
    ("--np=2 --hostfile=hosts --bynode -q", "0 n1,1 n2"),
    ("-c 2 -host n1:2,n2:2 --npernode 1 -x A=x", "0 n1 x,1 n2 x"),
    ("--pernode --default-hostfile hosts --use-hwthread-cpus --bind-to none --", "0 n1,1 n2"),
    ("-n 2 --host n1:1 --map-by :OVERSUBSCRIBE --output rank", "[0] 0 n1,[1] 1 n1"),
    ("-hosts n1,n2 -ppn 2 -genv A x", "0 n1 x,1 n1 x,2 n2 x,3 n2 x"),
    ("-hosts n1,n2 -ppn 2 -n 5", "0 n1,1 n1,2 n2,3 n2,4 n1"),
    ("-f hosts -n 1 -env A x -l -launcher ssh -launcher-exec ssh -iface eth0", "[0] 0 n1 x"),
    ("-hosts n2 -genv A=x -genvlist PATH -wdir / -prepend-rank", "[0] 0 n2 x"),
])
def test_options_of_open_mpi_and_hydra(mpiexec, options, expected):
    Path("hosts").write_text("n1 slots=2\nn2:2\n")
    assert sorted_lines(mpiexec(options, *WHERE)) == expected.split(",")


@pytest.mark.parametrize("option", ["--app", "-configfile"])
def test_programs_come_from_a_file(mpiexec, option):
    where = shlex.join(WHERE)
    Path("programs").write_bytes(f"# two programs\r\n-np 1 -H n2 {where}\r\n\r\n-n 2 -H n1:2 -x A=own {where}".encode())
    assert sorted_lines(mpiexec(f"-x A=common {option} programs")) == ["0 n2 common", "1 n1 own", "2 n1 own"]


@pytest.mark.parametrize("text, expected", [("true\n-n x true", "programs:2: -n: 'x'"), ("# nothing", "no program"),
                                            ("--app programs", "programs:1: an app file cannot name another")])
def test_a_bad_app_file_is_refused_with_its_line(mpiexec, text, expected):
    Path("programs").write_text(text)
    assert expected in mpiexec("--app programs", status=2).stderr


def test_prefix_and_path_come_first_in_the_ranks_search_paths(mpiexec):
    result = mpiexec("--prefix /opt/mpi --path tools -H n1", "sh", "-c", "echo $PATH $LD_LIBRARY_PATH",
                     env={"LD_LIBRARY_PATH": None})
    assert result.stdout.startswith(f"{Path.cwd()}/tools:/opt/mpi/bin:")
    assert result.stdout.endswith(" /opt/mpi/lib\n")


def test_horovod_s_line(mpiexec, program):
    options = ("--allow-run-as-root --tag-output -np 4 -H n1:2,n2:2 -bind-to none -map-by slot -mca pml ob1 "
               "-mca btl ^openib --timestamp-output -mca plm_rsh_args '-p 22' -mca plm_rsh_no_tree_spawn true "
               "-mca plm_rsh_num_concurrent 2 --output-filename logs -x A")
    result = mpiexec(options, "sh", "-c", 'test "$A $OMPI_MCA_pml $OMPI_MCA_btl" = "x ob1 ^openib" && exec "$0"',
                     program("mpi_hello", "openmpi"), env={"A": "x", "OMPI_MCA_pml": None})
    assert result.stdout.endswith(" [1,0]<stdout>: size 4\n")
    assert Path("logs/1/rank.0/stdout").read_text() == "size 4\n"


def test_deepspeed_s_line(mpiexec):
    Path("hosts").write_text("n1 slots=2\nn2 slots=2\n")
    options = "-n 4 -hostfile hosts --mca btl ^openib --mca btl_tcp_if_include eth0 -x A=x"
    script = "echo $OMPI_COMM_WORLD_LOCAL_RANK $(hostname) $A $OMPI_MCA_btl_tcp_if_include"
    result = mpiexec(options, "sh", "-c", script)
    assert sorted_lines(result) == ["0 n1 x eth0", "0 n2 x eth0", "1 n1 x eth0", "1 n2 x eth0"]


def test_kubeflow_s_environment(mpiexec):
    Path("hosts").write_text("n1 slots=1\nn2 slots=2\n")
    env = {"OMPI_MCA_orte_default_hostfile": Path("hosts").resolve(), "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
           "OMPI_MCA_plm_rsh_args": "-o ConnectionAttempts=10"}
    result = mpiexec("", *WHERE, env=env)
    assert (sorted_lines(result), result.stderr) == (["0 n1", "1 n2", "2 n2"], "")


def test_torch_variables(mpiexec):
    script = "echo $RANK $WORLD_SIZE $LOCAL_RANK $MASTER_ADDR $MASTER_PORT"
    result = mpiexec("--torch-env -H n1:2,n2:1", "sh", "-c", script)
    port = int(result.stdout.split()[-1])
    assert sorted_lines(result) == [f"0 3 0 n1 {port}", f"1 3 1 n1 {port}", f"2 3 0 n1 {port}"]


def test_the_torch_master_is_never_localhost_for_another_host(muster, hosts):
    assert muster.run("--torch-env", "-H", f"localhost,{hosts(1)}", "printenv", "MASTER_ADDR").stdout == "head\nhead\n"


def test_ctest_runs_a_cmake_project_s_mpi_test(stage):
    if not shutil.which("cmake") or not shutil.which("mpicc.mpich"):
        pytest.skip("CMake or MPICH is not installed")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.12)
        project(hello C)
        find_package(MPI REQUIRED)
        add_executable(hello {harness.SOURCE}/test/programs/mpi_hello.c)
        target_link_libraries(hello MPI::MPI_C)
        enable_testing()
        add_test(NAME hello COMMAND ${{MPIEXEC_EXECUTABLE}} ${{MPIEXEC_NUMPROC_FLAG}} 4 ${{MPIEXEC_PREFLAGS}}
                 $<TARGET_FILE:hello> ${{MPIEXEC_POSTFLAGS}})
    """)
    harness.run("cmake", "-B", "build", f"-DMPIEXEC_EXECUTABLE={stage}/bin/mpiexec.muster",
                f"-DMPI_C_COMPILER={shutil.which('mpicc.mpich')}")
    harness.run("cmake", "--build", "build")
    output = harness.run("ctest", "--verbose", cwd="build").stdout
    assert "mpiexec.muster" in output and "1: size 4" in output
