import os

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import conflicts, depends_on, license, requires, variant, version


class Muster(AutotoolsPackage):
    """A parallel runtime and MPI launcher made of plugins. It runs programs built with Open MPI or MPICH unchanged."""

    # The tarball of `make dist`, in the folder where Spack is called.
    url = f"file://{os.getcwd()}/muster-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    variant("cmocka", default=True, description="Build the contract suites, which test plugins")
    variant("static-start", default=False, description="Link libraries into the programs, which then start sooner")
    variant("verbs", default=False, description="Build the RDMA transport")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="Muster needs the C++20 of GCC 12")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("fmt@8:", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("elfutils")
    depends_on("hwloc@2.1:")
    depends_on("libevent@2.1:")
    depends_on("libsodium")
    depends_on("libtool", type="link")  # for libltdl
    depends_on("pmix@4.2:")
    depends_on("cmocka", when="+cmocka")
    depends_on("rdma-core", when="+verbs")

    def configure_args(self):
        return [
            *self.with_or_without("cmocka"),
            *self.with_or_without("verbs"),
            *self.enable_or_disable("static-start"),
        ]
