"""Helpers for the tests that build components or ask `muster info` about them."""
import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

from harness import run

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


def on_path(*folders):
    return ["--mca", "mca_base_component_path", ":".join(map(str, folders))]


def components(muster, framework, *options, **more):
    """What `muster info` says of a framework's components, by name."""
    listed = json.loads(muster("info", "--json", "--param", framework, "all", *options, **more).stdout)
    return {component["name"]: component for component in listed["frameworks"][0]["components"]}


def parameters(muster, *options, **more):
    listed = json.loads(muster("info", "--json", *options, **more).stdout)
    return {parameter["name"]: parameter for parameter in listed["parameters"]}
