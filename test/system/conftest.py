"""Fixtures of the system tests, which run on the head of one sealed cluster. docs/testing.md describes them."""
import os
import shutil
from pathlib import Path

import pytest

import leftovers
import mpis
import testhosts
from file_server import FileServer
from harness import SOURCE, Hosts, Muster, run
from standing import Dvm
from terminals import Terminal


def pytest_configure(config):
    if not testhosts.inside():
        raise pytest.UsageError("start the system tests with test/system/run")
    for name in list(os.environ):
        if name.startswith(("MUSTER_MCA_", "HYDRA_", "I_MPI_", "OMPI_", "PRTE_", "PMI_", "PMIX_", "SLURM_", "PBS_",
                            "LSB_", "PE_HOSTFILE", "MAKEFLAGS")):
            del os.environ[name]
    os.environ.update(mpis.QUICK_START)
    # The machine's own cgroups are left alone. The guest has some to test with.
    os.environ["MUSTER_MCA_runtime_cgroups"] = "false"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"with CI=true no test may be skipped: {report.longrepr}"
    item.has_failed = getattr(item, "has_failed", False) or report.failed


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return Path(os.environ["MUSTER_BUILD"])


@pytest.fixture(scope="session")
def stage(build):
    """The prefix of the installation under test."""
    return Path(os.environ.get("MUSTER_STAGE", build / "stage"))


@pytest.fixture(scope="session")
def muster(stage):
    assert (stage / "bin/muster").exists(), f"{stage} holds no muster; run `make stage`"
    return Muster(stage / "bin/muster")


@pytest.fixture(autouse=True)
def baseline(request, hosts, tmp_path, monkeypatch):
    """Runs each test in its own folder, and fails it if a process, scratch folder or shared-memory file is left."""
    monkeypatch.chdir(tmp_path)
    before = leftovers.Baseline()
    yield before
    left = [] if getattr(request.node, "has_failed", False) else before.leftovers()
    before.restore()
    shutil.rmtree(tmp_path, ignore_errors=True)
    shutil.rmtree(testhosts.HOME / ".muster", ignore_errors=True)
    assert not left, "left behind:\n" + "\n".join(left)


@pytest.fixture
def hosts():
    cluster = Hosts()
    yield cluster
    cluster.restore()


@pytest.fixture
def dvm(muster, hosts):
    """Standing daemons on n1 and n2, with two slots each."""
    standing = Dvm(muster, "test")
    standing("start", "-H", hosts(2, slots=2))
    yield standing
    standing("stop")


@pytest.fixture
def terminal():
    opened = []

    def open_terminal(*argv, **options):
        opened.append(Terminal(*argv, **options))
        return opened[-1]
    yield open_terminal
    for each in opened:
        each.close()


@pytest.fixture
def file_server(program):
    """A FUSE mount on every host; see FileServer."""
    server = FileServer(program("file_server", "fuse"))
    try:
        if refusal := server.refusal():
            pytest.skip(f"this machine allows no FUSE mount: {refusal}")
        yield server
    finally:
        server.remove()


@pytest.fixture(scope="session")
def program():
    """`program("hello", "mpich")` builds test/programs/hello.c with a toolchain of mpis.py and returns its path."""
    def build_program(name, toolchain="plain", *flags):
        if not mpis.TOOLCHAINS[toolchain].installed:
            pytest.skip(f"{toolchain} is not installed; contrib/install-deps installs it")
        return mpis.TOOLCHAINS[toolchain].build(SOURCE / "test/programs" / f"{name}.c", *flags)
    return build_program


@pytest.fixture(scope="session")
def application(stage, tmp_path_factory):
    """`application("trace_server")` builds an example, or a C++ file of test/programs, against the staged libmuster."""
    folder = tmp_path_factory.mktemp("applications")

    def build_application(name, *packages):
        path = folder / name
        if not path.exists():
            ours = (SOURCE / "test/programs" / f"{name}.cpp").exists()
            rules = [f"EXAMPLES={name}", f"VPATH={SOURCE}/test/programs", f"PACKAGES=muster {' '.join(packages)}"]
            run("make", "-f", SOURCE / "contrib/examples/Makefile", name, *(rules if ours else []),
                cwd=folder, timeout=600,
                env={"PKG_CONFIG_PATH": stage / "lib/pkgconfig", "MAKEFLAGS": None,
                     "CXXFLAGS": f"-O{int(name == 'fragmented_sum')} -Wall -Wextra -Werror"})
        return path
    return build_application


@pytest.fixture(params=mpis.offered(*mpis.MPIS))
def mpi(request):
    """Repeats a test for each MPI, whose name it gives."""
    return request.param


@pytest.fixture(params=["auto", "off"], ids=["relayed", "plain"])
def pmix_path(request, monkeypatch):
    """Repeats a test with the PMIx relay and without it. Gives pmi_pmix_relay's value."""
    monkeypatch.setenv("MUSTER_MCA_pmi_pmix_relay", request.param)
    return request.param


@pytest.fixture
def fence(program):
    return program("pmix_fence", "pmix")


@pytest.fixture
def calls(program):
    return program("pmix_calls", "pmix")


@pytest.fixture(scope="session")
def libpmix_major(stage):
    """The major version of the libpmix that serves the jobs."""
    return run(stage / "lib/muster/muster-pmix", "--major-version", status=None).returncode
