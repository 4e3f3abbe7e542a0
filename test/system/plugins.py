"""Helpers for the tests that build components or ask `muster info` about them."""
import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Muster, run

FRAMEWORKS = ["ras", "plm", "rmaps", "odls", "jobhook", "pmi", "transport", "grpcomm"]
# Unoptimized, to be quick.
STRICT = "-O0 -Wall -Wextra -Werror"


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


def kit_environment(prefix):
    return {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "CXXFLAGS": STRICT, "MAKEFLAGS": None}


def kit_flags(prefix):
    return shlex.split(run("pkg-config", "--cflags", "muster-plugin", env=kit_environment(prefix)).stdout)


def build_template(prefix, framework, name="mine", folder=".", changes=()):
    """Builds a framework's template under that name, and returns the file. A change is a text and what replaces it."""
    file = Path(folder, f"muster_mca_{framework}_{name}.so").absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    source = (prefix / f"share/muster/templates/{framework}.cpp").read_text().replace("plugin_name", name)
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    run("c++", *STRICT.split(), *kit_flags(prefix), "-shared", "-fPIC", "-o", file, "-xc++", "-", input=source)
    return file


def own_site(prefix, system_file):
    """A copy of the installation, whose system file has that text."""
    shutil.copytree(prefix, "site", symlinks=True)
    Path("site/etc").mkdir(exist_ok=True)
    Path("site/etc/muster-mca-params.conf").write_text(system_file)
    return Muster(Path("site/bin/muster").absolute())


def on_path(*folders):
    return ["--mca", "mca_base_component_path", ":".join(map(str, folders))]


def components(muster, framework, *options, **more):
    """What `muster info` says of a framework's components, by name."""
    listed = json.loads(muster("info", "--json", "--param", framework, "all", *options, **more).stdout)
    return {component["name"]: component for component in listed["frameworks"][0]["components"]}


def parameters(muster, *options, **more):
    listed = json.loads(muster("info", "--json", *options, **more).stdout)
    return {parameter["name"]: parameter for parameter in listed["parameters"]}
