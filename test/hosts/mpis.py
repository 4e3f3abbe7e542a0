"""The MPI libraries that the tests and benchmarks use, and programs built with them."""
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

CACHE = Path(os.environ.get("MUSTER_CACHE", Path.home() / ".cache/muster"))
CONDA_OPENMPI = CACHE / "conda/openmpi"
CONDA_MPICH = CACHE / "conda/mpich"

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

    @property
    def installed(self) -> bool:
        return self.compiler.exists()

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
        return subprocess.check_output(["pkg-config", "--cflags", "--libs", self.package], text=True).split()


TOOLCHAINS = {
    "openmpi": Toolchain(Path("/usr/bin/mpicc.openmpi")),
    "mpich": Toolchain(Path("/usr/bin/mpicc.mpich")),
    "openmpi5": Toolchain(CONDA_OPENMPI / "bin/mpicc", [f"-Wl,-rpath,{CONDA_OPENMPI}/lib"]),
    "mpich5": Toolchain(CONDA_MPICH / "bin/mpicc", [f"-Wl,-rpath,{CONDA_MPICH}/lib"]),
    "pmix": Toolchain(Path("/usr/bin/cc"), package="pmix"),
    "fuse": Toolchain(Path("/usr/bin/cc"), package="fuse3"),
    "plain": Toolchain(Path("/usr/bin/cc")),
}
MPIS = ["openmpi", "mpich", "openmpi5", "mpich5"]


def offered(*names: str) -> list[str]:
    """Those of these toolchains that are to be tested here: conda-forge's only where micromamba is present."""
    return [name for name in names
            if not name.endswith("5") or TOOLCHAINS[name].installed or shutil.which("micromamba")]
