"""Every installed component passes its framework's contract suite, loaded from its file as a plugin is."""
import re
from pathlib import Path

import pytest

from harness import SOURCE, run

# These need what other tests set up: test_schedulers.py has a Slurm, and the verbs tests a device.
ELSEWHERE = {"plm_slurm", "transport_verbs"}
COMPONENTS = sorted({f"{folder.parent.name}_{folder.name}" for folder in SOURCE.glob("components/*/*")
                     if folder.is_dir()} - ELSEWHERE)
ALLOCATIONS = {
    "ras_slurm": {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n[1-3]", "SLURM_TASKS_PER_NODE": "2(x2),1"},
    "ras_pbs": {"PBS_NODEFILE": "nodes"},
}


@pytest.mark.sanitize
@pytest.mark.parametrize("component", COMPONENTS)
def test_contract(stage, component):
    Path("nodes").write_text("n1\nn2\nn1\n")
    folder = stage / "lib/muster"
    done = run(folder / "muster-contract", folder / f"muster_mca_{component}.so", env=ALLOCATIONS.get(component))
    assert re.search(r"PASSED  \] [1-9]", done.stderr)


def test_a_component_that_declines_is_not_passed(stage):
    folder = stage / "lib/muster"
    assert "nothing was tested" in run(folder / "muster-contract", folder / "muster_mca_ras_pbs.so", status=77).stderr
