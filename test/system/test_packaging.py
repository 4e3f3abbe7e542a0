"""Each way to install gives a Muster that runs an MPI job across hosts with its sources and the checkout gone.

These build Muster three times, so they run only on request: `test/system/run -m packaging`. CI passes its own configure
options in CONFIGURE_FLAGS and builds two folders below the sources, as distcheck does, so that ccache serves them all.
"""
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import harness
import testhosts

pytestmark = pytest.mark.packaging

BUILD_SECONDS = 1800
PACKAGES = {"muster": "bin/muster", "libmuster0": "lib/libmuster.so.0", "libmuster-dev": "include/muster"}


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


def shared_libraries(program):
    return set(re.findall(r"NEEDED +([^.]+)", harness.run("objdump", "-p", program).stdout))


def test_the_tarball_has_what_packagers_need(tarball):
    shell(f"tar -xf {tarball} --strip-components=1; ls LICENSE contrib/debian/copyright contrib/modulefile")
    assert Path(tarball).name in Path("contrib/spack/spack_repo/muster/packages/muster/package.py").read_text()


@pytest.mark.parametrize("archive", ["missing", "of another version"])
def test_a_static_start_takes_only_the_archive_of_the_headers(tmp_path, archive):
    """A libsodium outside the system's folders, as under Spack or conda."""
    shell('system=$(pkg-config --variable=libdir libsodium); mkdir other; cp "$system/libsodium.so" other\n' +
          ("" if archive == "missing" else 'cp "$system/libsodium.a" other'))
    Path("other/sodium.h").write_text("#include_next <sodium.h>\n#undef SODIUM_VERSION_STRING\n"
                                      '#define SODIUM_VERSION_STRING "0"\n')
    result = harness.run(harness.SOURCE / "configure", "--enable-static-start", f"SODIUM_CFLAGS=-I{tmp_path}/other",
                         f"SODIUM_LIBS=-L{tmp_path}/other -lsodium", status=1)
    assert f"{tmp_path}/other/libsodium.a" in result.stderr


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
    needed = shell("dpkg-deb --field muster_*.deb Depends").stdout
    assert "libevent-core" in needed and "libsodium" in needed and "cmocka" not in needed
    # A root of its own, with a copy of the machine's records, against which dpkg checks dependencies and files.
    shell("mkdir -p root/var/lib/dpkg/info root/var/lib/dpkg/updates; cd /var/lib/dpkg; "
          'cp status "$OLDPWD/root/var/lib/dpkg"; cp info/format info/*.list "$OLDPWD/root/var/lib/dpkg/info"')
    dpkg = f"PATH={testhosts.SYSTEM_PATH} dpkg --root={tmp_path}/root --log=dpkg.log --force-not-root"
    # Each package adds its own part, and the first is enough for a job.
    for package, part in PACKAGES.items():
        assert not Path("root/usr", part).exists()
        shell(f"{dpkg} --path-include='*' --install {package}_*.deb")
        assert "Status: install ok installed" in shell(f"{dpkg} --status {package}").stdout
        assert shell(f"{dpkg} --verify {package}").stdout == ""
        assert Path("root/usr", part).exists() and Path("root/usr/share/doc", package, "copyright").exists()
        if package == "muster":
            runs_mpi(tmp_path / "root/usr")
    assert {"libstdc++", "libevent_core-2", "libsodium", "libltdl"} <= shared_libraries("root/usr/bin/muster")
    assert {"libstdc++", "libgcc_s"} <= shared_libraries("root/usr/lib/muster/muster-pmix")
    shell("root/usr/bin/muster new jobhook mine; make -C mine check")
    shell(f"{dpkg} --purge {' '.join(PACKAGES)}")
    assert [path for path in Path("root/usr").rglob("*") if not path.is_dir()] == []
