"""conda-forge's PyTorch, Lightning, accelerate and JAX."""
import pytest

from harness import SOURCE
from mpis import TRAINING

_OPTIONS = {"ddp": "--torch-env", "lightning": "--torch-env", "accelerate": "--torch-env", "jax": "--jax-env"}

each_framework = pytest.mark.parametrize("framework, option", _OPTIONS.items())


def tool(name):
    if not (TRAINING / name).exists():
        pytest.skip("PyTorch and JAX are not installed; contrib/install-deps installs them with micromamba")
    return TRAINING / name


def command(name):
    return [tool("python"), SOURCE / "test/programs/train.py", name]


def results(lines, name):
    """Gloo prints too."""
    return [line for line in lines if line.startswith(name)]
