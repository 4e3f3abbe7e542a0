"""The MPI libraries that the tests and benchmarks use, and programs built with them."""
import hashlib
import os
import platform
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

CACHE = Path(os.environ.get("MUSTER_CACHE", Path.home() / ".cache/muster"))
CONDA = CACHE / "conda"
CONDA_OPENMPI = CONDA / "openmpi"
CONDA_MPICH = CONDA / "mpich"
TRAINING = CONDA / "training/bin"  # Python with PyTorch, Lightning, accelerate and JAX

# Test hosts have only TCP and shared memory, so spare each rank the search for other networks.
# Over UCX's tcp, MPICH 4.0 hangs in one MPI_Finalize of five under any launcher: a rank waits in a PMI barrier while
# its peer needs it to acknowledge a disconnect. System V memory, which the hosts share, needs no acknowledgement.
QUICK_START = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^ofi,openib,uct", "OMPI_MCA_osc": "^ucx",
               "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_TLS": "sysv,self", "FI_PROVIDER": "tcp",
               "HWLOC_COMPONENTS": "-gl,-opencl"}


@dataclass(frozen=True)
class Toolchain:
    compiler: Path
    flags: list[str] = field(default_factory=list)
    package: str = ""  # for pkg-config
    library: Path | None = None  # linked in place of the package's own, which then gives only the headers

    @property
    def installed(self) -> bool:
        return self.compiler.exists() and (self.library is None or self.library.exists())

    @property
    def from_conda(self) -> bool:
        return (self.library or self.compiler).is_relative_to(CONDA)

    def build(self, source: Path, *flags: str) -> Path:
        """Compiles a C file once for each content of it and of the headers beside it; returns the program."""
        digest = hashlib.sha256(repr((self, flags, self.compiler.stat().st_mtime)).encode())
        for file in [source, *sorted(source.parent.glob("*.h"))]:
            digest.update(file.read_bytes())
        program = CACHE / "programs" / digest.hexdigest()[:16] / source.stem
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            draft = program.with_suffix("." + os.urandom(4).hex())  # Another run may be building it too.
            subprocess.run([str(self.compiler), "-O1", "-o", str(draft), str(source), *self._flags(), *flags],
                           env={**os.environ, "OMPI_CC": "gcc", "MPICH_CC": "gcc"}, check=True)
            draft.rename(program)
        return program

    def _flags(self) -> list[str]:
        if not self.package:
            return self.flags
        if self.library:
            return [*self._package_flags("--cflags"), str(self.library), f"-Wl,-rpath,{self.library.parent}"]
        return self._package_flags("--cflags", "--libs")

    def _package_flags(self, *kinds: str) -> list[str]:
        return subprocess.check_output(["pkg-config", *kinds, self.package], text=True).split()


def _conda_mpi(prefix: Path) -> Toolchain:
    return Toolchain(prefix / "bin/mpicc", [f"-Wl,-rpath,{prefix}/lib"])


TOOLCHAINS = {
    "openmpi": Toolchain(Path("/usr/bin/mpicc.openmpi")),
    "mpich": Toolchain(Path("/usr/bin/mpicc.mpich")),
    "openmpi5": _conda_mpi(CONDA_OPENMPI),
    "mpich5": _conda_mpi(CONDA_MPICH),
    "openmpi4": _conda_mpi(CONDA / "openmpi4"),  # with its own PMIx 3.2
    "mvapich": _conda_mpi(CONDA / "mvapich"),
    # conda-forge has no headers for Intel MPI, which has MPICH's ABI, or for libpmix.
    "impi": Toolchain(Path("/usr/bin/cc"), package="mpich", library=CONDA / "impi/lib/libmpi.so"),
    "pmix": Toolchain(Path("/usr/bin/cc"), package="pmix"),
    "pmix5": Toolchain(Path("/usr/bin/cc"), package="pmix", library=CONDA_OPENMPI / "lib/libpmix.so"),
    "pmix6": Toolchain(Path("/usr/bin/cc"), package="pmix", library=CONDA / "pmix6/lib/libpmix.so"),
    "pmi2": Toolchain(Path("/usr/bin/cc"), ["-lpmi2"]),
    "fuse": Toolchain(Path("/usr/bin/cc"), package="fuse3"),
    "plain": Toolchain(Path("/usr/bin/cc")),
}
MPIS = ["openmpi", "mpich", "openmpi5", "mpich5"]
X86_ONLY = ["impi", "mvapich"]


def offered(*names: str) -> list[str]:
    """Those of these toolchains that are to be tested here: conda-forge's only where micromamba is present."""
    def can_be_had(name: str) -> bool:
        return bool(shutil.which("micromamba")) and (name not in X86_ONLY or platform.machine() == "x86_64")
    return [name for name in names if not TOOLCHAINS[name].from_conda or TOOLCHAINS[name].installed or can_be_had(name)]
