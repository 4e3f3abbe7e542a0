"""Each way to install gives a Muster that runs an MPI job across hosts with its sources and the checkout gone.

These build Muster three times, so they run only on request: `test/system/run -m packaging`. CI passes its own configure
options in CONFIGURE_FLAGS and builds two folders below the sources, as distcheck does, so that ccache serves them all.
"""
import os
import shlex
import shutil
from pathlib import Path

import pytest

import harness
import testhosts

pytestmark = pytest.mark.packaging

BUILD_SECONDS = 1800


def shell(script, **options):
    return harness.run("sh", "-ec", script, timeout=BUILD_SECONDS, **options)


@pytest.fixture(scope="module")
def tarball(build, tmp_path_factory):
    shell("make dist", cwd=build)
    newest = max(build.glob("muster-*.tar.gz"), key=os.path.getmtime)
    return shutil.move(newest, tmp_path_factory.mktemp("dist"))


@pytest.fixture
def runs_mpi(hosts, program, build):
    def check(prefix):
        hello = shutil.copy(program("mpi_hello", "openmpi"), Path.cwd())
        for host in hosts.names(2):
            hosts.change(host, f"mount -t tmpfs none {shlex.quote(str(build))}; "
                               f"mount -t tmpfs none {shlex.quote(str(harness.SOURCE))}")
        result = hosts.run("n1", f"OMPI_MCA_pml=ob1 {prefix}/bin/mpiexec.muster -H n1:2,n2:2 {hello}")
        assert result.stdout == "size 4\n"
    return check


def install(source, prefix):
    (source / "build/release").mkdir(parents=True)
    shell(f"../../configure --prefix={prefix} {os.environ.get('CONFIGURE_FLAGS', '')}; make -j$(nproc); make install",
          cwd=source / "build/release")
    shutil.rmtree(source)


def test_from_the_tarball(tarball, tmp_path, runs_mpi):
    shell(f"mkdir source; tar -xf {tarball} -C source --strip-components=1")
    install(tmp_path / "source", tmp_path / "prefix")
    runs_mpi(tmp_path / "prefix")


def test_from_a_clone(tmp_path, runs_mpi):
    harness.run("git", "config", "--global", "safe.directory", "*")  # in the cluster's private HOME
    harness.run("git", "clone", harness.SOURCE.as_uri(), "source")
    shell("./autogen.sh", cwd="source")
    install(tmp_path / "source", tmp_path / "prefix")
    runs_mpi(tmp_path / "prefix")


def test_from_the_debian_package(tarball, tmp_path, runs_mpi):
    harness.run(harness.SOURCE / "contrib/build-deb", tarball, env={"DEB_BUILD_OPTIONS": "nocheck"},
                timeout=BUILD_SECONDS)
    assert "libevent-core" in shell("dpkg-deb --field muster_*.deb Depends").stdout
    # A root of its own, with a copy of the machine's records, against which dpkg checks dependencies and files.
    shell("mkdir -p root/var/lib/dpkg/info root/var/lib/dpkg/updates; cd /var/lib/dpkg; "
          'cp status "$OLDPWD/root/var/lib/dpkg"; cp info/format info/*.list "$OLDPWD/root/var/lib/dpkg/info"')
    dpkg = f"PATH={testhosts.SYSTEM_PATH} dpkg --root={tmp_path}/root --log=dpkg.log --force-not-root"
    shell(f"{dpkg} --path-include='*' --install muster_*.deb")
    assert "Status: install ok installed" in shell(f"{dpkg} --status muster").stdout
    assert shell(f"{dpkg} --verify muster").stdout == ""
    runs_mpi(tmp_path / "root/usr")
    shell(f"{dpkg} --purge muster")
    assert [path for path in Path("root/usr").rglob("*") if not path.is_dir()] == []
